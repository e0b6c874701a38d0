"""One invocation of the clsim executable, with the temporary files that hold its arrays."""

import atexit
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from . import _arrays, _program
from ._arguments import (
    Argument, ObservedValues, Option, format_argument, format_observed_values, format_option,
)
from ._errors import InputError
from ._program import Json

StrPath = str | os.PathLike[str]

# Rendering a report as HTML reruns its command, which must not write these outputs again.
_OUTPUT_OPTIONS = {"coverage", "emit_test", "html", "out", "patch", "save", "write_baseline"}
_UNSUPPORTED_OPTIONS = {
    "arg": "pass the arguments in `args`",
    "arrays": "the report has the arrays",
    "format": "the report has both `json` and `text`",
    "help": "`clsim COMMAND --help` lists the options",
    "shard": "use the command line, where `clsim merge` combines the shards",
    "vary": "call `explore` in a loop",
    "with_text": "the report has the text",
}


class Invocation:
    """Runs `command` on construction, and keeps its inputs so that the HTML report can be rendered later."""

    def __init__(
        self,
        command: str,
        files: Sequence[StrPath],
        options: Mapping[str, Option],
        args: Mapping[str, Argument] | None,
        *,
        saw: Mapping[str, ObservedValues] | None = None,
        replay: Sequence[str] = (),
    ) -> None:
        self._working_directory = os.getcwd()
        self._temp_directory = Path(tempfile.mkdtemp(prefix="clsim-"))
        cleanup = weakref.finalize(self, _remove_directory, self._temp_directory, os.getpid())
        self._array_directory = self._temp_directory / "results"
        self._layouts: dict[str, _arrays.Layout | None] = {}
        self._array_cache: dict[tuple[str, str], _arrays.Array] = {}

        self._args = [command, "--format=json", "--with-text", f"--arrays={self._array_directory}"]
        output_args: list[str] = []
        for name, value in options.items():
            if name in _UNSUPPORTED_OPTIONS:
                raise InputError(f"there is no option '{name}' in Python: {_UNSUPPORTED_OPTIONS[name]}")
            (output_args if name in _OUTPUT_OPTIONS else self._args).extend(format_option(name, value))
        for index, (name, argument) in enumerate((args or {}).items()):
            text, self._layouts[name] = format_argument(name, argument, self._temp_directory / f"arg{index}")
            self._args.append(f"--arg={name}={text}")
        for index, (name, observed) in enumerate((saw or {}).items()):
            text = format_observed_values(name, observed, self._temp_directory / f"saw{index}")
            self._args.append(f"--saw={name}={text}")
        self._args += replay
        self._operands = ["--", *map(_format_path, files)]

        try:
            self.json, self.log = _program.run_command([*self._args, *output_args, *self._operands])
        except InputError as error:
            # Strip the temporary file's path; the message already names the argument.
            error.args = (re.sub(rf"{re.escape(str(self._temp_directory))}/\w+\.\w+: ", "", str(error)),)
            raise
        # Replay arguments may refer to the temporary files and outlive the report, so keep them until exit.
        if str(self._temp_directory) in self.json["text"]:
            cleanup.detach()
            atexit.register(_remove_directory, self._temp_directory, os.getpid())

    def load_buffers(self, entries: Json) -> dict[str, _arrays.Array]:
        """Loads the buffers that `entries` describes. Outcomes with an equal buffer share one array."""
        for name, entry in entries.items():
            if (name, entry["file"]) not in self._array_cache:
                self._array_cache[name, entry["file"]] = _arrays.load(entry["file"], self._layouts.get(name))
        return {name: self._array_cache[name, entry["file"]] for name, entry in entries.items()}

    def load_unpredictable_masks(self, entries: Json) -> dict[str, _arrays.Array]:
        masks = {name: np.zeros(array.shape, bool) for name, array in self.load_buffers(entries).items()}
        for name, entry in entries.items():
            if "unpredictable" in entry:
                masks[name] |= np.load(entry["unpredictable"]).reshape(*masks[name].shape, -1).any(axis=-1)
        return masks

    def render_html(self) -> str | None:
        """Reruns the command with `--html`. Returns None if it writes no page or its report has changed."""
        path = self._temp_directory / "page.html"
        args = [*self._args, f"--html={path}", *self._operands]
        json, _ = _program.run_command(args, self._working_directory)
        return path.read_text(encoding="utf-8") if json == self.json and path.exists() else None


def _format_path(file: StrPath) -> str:
    name = os.fspath(file)
    if "\n" in name or ("{" in name and not os.path.exists(name)):
        raise InputError("pass the path of the kernel's file, not its text; in a notebook, use %%writefile")
    return name


def _remove_directory(directory: Path, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # Not a forked child.
        shutil.rmtree(directory, ignore_errors=True)
