"""`pytest --clsim` runs a suite with clsim as its only OpenCL platform, and fails the tests with errors.

pytest loads this module for every suite, so without `--clsim` it only declares its options.
"""

import shlex

import pytest

# These options have their own flag, `--clsim-NAME`. `--clsim-options` accepts any option of `clsim exec`.
_SHORTCUTS = {
    "like": ("DEVICE", "simulate a device's limits and behavior, such as nvidia or amd-rdna"),
    "warp": ("N", "lanes that run in lock-step"),
    "baseline": ("FILE", "fail only for the findings that are not in this file"),
    "write-baseline": ("FILE", "write the findings to this file, for --clsim-baseline"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("clsim", "checking OpenCL kernels with clsim (each option implies --clsim)")
    group.addoption("--clsim", action="store_true", help="run with clsim as the only OpenCL platform")
    for name, (metavar, help_text) in _SHORTCUTS.items():
        group.addoption(f"--clsim-{name}", dest=f"clsim-{name}", metavar=metavar, help=help_text)
    group.addoption(
        "--clsim-options",
        action="append",
        default=[],
        metavar="OPTIONS",
        help="any options of `clsim exec`, as in --clsim-options='--schedule random --capture runs'",
    )
    parser.addini("clsim_options", "options of `clsim exec`, for when --clsim is given", type="linelist")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Runs before any conftest.py, which could otherwise make the OpenCL loader enumerate its drivers."""
    namespace = early_config.known_args_namespace
    options = [option for text in namespace.clsim_options for option in _split_options(text)]
    for name in _SHORTCUTS:
        if (value := getattr(namespace, f"clsim-{name}")) is not None:
            options.append(f"--{name}={value}")
    if not namespace.clsim and not options:
        return

    from ._checker import Checker

    config_directory = early_config.inipath.parent if early_config.inipath else early_config.rootpath
    options = [
        f"--paths-from={config_directory}",
        *(option for line in early_config.getini("clsim_options") for option in _split_options(line)),
        f"--paths-from={early_config.invocation_params.dir}",
        *options,
    ]
    early_config.pluginmanager.register(Checker(early_config, options), "clsim-checker")


def pytest_configure(config: pytest.Config) -> None:
    values = [config.option.clsim, config.option.clsim_options]
    values += [config.getoption(f"clsim-{name}") for name in _SHORTCUTS]
    if any(values) and not config.pluginmanager.has_plugin("clsim-checker"):
        raise pytest.UsageError("--clsim cannot be loaded from a conftest.py: use `pytest -p pytest_clsim`")


def _split_options(text: str) -> list[str]:
    try:
        return shlex.split(text, comments=True)
    except ValueError as error:
        raise pytest.UsageError(f"cannot parse clsim's options {text!r}: {error}") from None
