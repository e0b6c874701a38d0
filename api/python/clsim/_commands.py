"""The public commands. Each command-line option is a keyword: `--sub-group-size 8` is `sub_group_size=8`."""

import os
from collections.abc import Mapping, Sequence

from ._arguments import Argument, ObservedValues, Option
from ._invocation import Invocation, StrPath
from ._reports import CheckReport, ExplainReport, ExploreReport, RunReport

Size = int | Sequence[int] | None


def run(
    file: StrPath,
    *,
    kernel: str | None = None,
    global_size: Size = None,
    local_size: Size = None,
    args: Mapping[str, Argument] | None = None,
    replay: Sequence[str] = (),
    **options: Option,
) -> RunReport:
    """Runs one launch under one schedule, and checks it.

    `file` is OpenCL source, a saved run or a .sim file. `args` maps parameter names to values; arrays are
    copied, not modified. `replay` comes from a report of `explore`, `explain` or `check`. Raises
    `clsim.Error` if the launch is invalid or unsupported.
    """
    all_options = _merge_options(kernel, global_size, local_size, options)
    return RunReport(Invocation("run", [file], all_options, args, replay=replay))


def explore(
    file: StrPath,
    *,
    kernel: str | None = None,
    global_size: Size = None,
    local_size: Size = None,
    args: Mapping[str, Argument] | None = None,
    **options: Option,
) -> ExploreReport:
    """Runs a launch under many schedules, up to `runs` or `time`, and returns the distinct outcomes."""
    all_options = _merge_options(kernel, global_size, local_size, options)
    return ExploreReport(Invocation("explore", [file], all_options, args))


def explain(
    file: StrPath,
    *,
    saw: Mapping[str, ObservedValues],
    kernel: str | None = None,
    global_size: Size = None,
    local_size: Size = None,
    args: Mapping[str, Argument] | None = None,
    **options: Option,
) -> ExplainReport:
    """Finds the simplest run that reproduces the buffer contents observed on a device.

    `saw` maps buffer names to their observed values, or to a prefix of them. A masked entry, or None in a
    list, matches any value.
    """
    all_options = _merge_options(kernel, global_size, local_size, options)
    return ExplainReport(Invocation("explain", [file], all_options, args, saw=saw))


def check(
    file: StrPath | Sequence[StrPath],
    *,
    kernel: str | None = None,
    global_size: Size = None,
    local_size: Size = None,
    args: Mapping[str, Argument] | None = None,
    **options: Option,
) -> CheckReport:
    """Searches for the smallest launch with a finding, for each kernel of one or more files.

    Provided values are fixed, except that an argument such as "any:1:100" varies subject to `require`.
    """
    files = [file] if isinstance(file, (str, os.PathLike)) else file
    all_options = _merge_options(kernel, global_size, local_size, options)
    return CheckReport(Invocation("check", files, all_options, args))


def _merge_options(
    kernel: str | None, global_size: Size, local_size: Size, options: Mapping[str, Option]
) -> Mapping[str, Option]:
    return {"kernel": kernel, "global": global_size, "local": local_size, **options}
