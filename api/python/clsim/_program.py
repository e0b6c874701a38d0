"""Locates and runs the clsim executable, and converts its errors to exceptions."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from ._errors import CompileError, Error, InputError, NoVerdictError

Json = dict[str, Any]

_BUNDLED_PATH = Path(__file__).parent / "prefix" / "bin" / "clsim"
_ERROR_PREFIX = "clsim: error: "
_EXIT_INVALID_INPUT = 2
_EXIT_NO_VERDICT = 3


def program() -> Path:
    """Returns the path of the executable: $CLSIM_PROGRAM, else the wheel's copy, else the one on the PATH."""
    name = os.environ.get("CLSIM_PROGRAM") or (str(_BUNDLED_PATH) if _BUNDLED_PATH.exists() else "clsim")
    if path := shutil.which(name):
        return Path(path).absolute()
    raise NoVerdictError(f"cannot find the program '{name}': install clsim's wheel, or set CLSIM_PROGRAM")


def exec_program() -> NoReturn:
    """The entry point of the wheel's `clsim` command."""
    # Python ignores these signals, and exec would preserve that disposition.
    for signal_number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(signal_number, signal.SIG_DFL)
    os.execv(_BUNDLED_PATH, ["clsim", *sys.argv[1:]])


def run_command(args: Sequence[str], directory: str | None = None) -> tuple[Json, str]:
    """Runs clsim with `args` in `directory`, and returns its parsed JSON output and its stderr."""
    process = subprocess.run(
        [program(), *args],
        cwd=directory,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="backslashreplace",
        check=False,
    )
    if process.returncode not in (0, 1, _EXIT_NO_VERDICT) or not process.stdout:
        raise _make_error(process)
    report = json.loads(process.stdout)
    # An incomplete launch still returns a report, whose `status` gives the reason.
    if process.returncode == _EXIT_NO_VERDICT and report["status"] == "completed":
        raise NoVerdictError(report["text"].strip())
    return report, process.stderr


def _make_error(process: subprocess.CompletedProcess[str]) -> Error:
    if process.returncode < 0:
        return NoVerdictError(f"clsim was terminated by a signal: {signal.strsignal(-process.returncode)}")
    # Compiler warnings precede clsim's error message. After a compile error, there is no such message.
    _, has_prefix, message = f"\n{process.stderr}".rpartition(f"\n{_ERROR_PREFIX}")
    if process.returncode == _EXIT_INVALID_INPUT:
        return (InputError if has_prefix else CompileError)(message.strip())
    return NoVerdictError(message.strip())
