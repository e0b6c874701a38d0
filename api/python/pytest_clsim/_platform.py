"""Makes clsim this process's OpenCL platform.

`clsim exec` does that for a child process, but pytest is already running. This module therefore runs a
placeholder script under `clsim exec`, copies its environment, and keeps it waiting. When the placeholder
exits, `clsim exec` writes its summary and output files for all the processes that used that environment.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pytest

import clsim

_PLACEHOLDER_SCRIPT = """
import json, os, signal, sys
print(json.dumps(dict(os.environ)), flush=True)
if sys.stdin.readline().strip() != "finished":
    signal.raise_signal(signal.SIGTERM)
"""
_EXIT_INVALID_INPUT = 2


class Platform:
    """`args` are options of `clsim exec`. Changes to the environment are made through `patch`."""

    def __init__(self, args: Sequence[str], patch: pytest.MonkeyPatch) -> None:
        if "libclsim-icd.so" in Path("/proc/self/maps").read_text(errors="replace"):
            raise pytest.UsageError("--clsim needs a new process: this one has already loaded clsim's driver")
        try:
            program = clsim.program()
        except clsim.Error as error:
            raise pytest.UsageError(str(error)) from None
        self._stderr = tempfile.TemporaryFile("w+", errors="backslashreplace")
        # Pass the options in the environment: on the command line, a non-option would be run as the program.
        options = f"{os.environ.get('CLSIM_OPTIONS', '')} {shlex.join(args)}"
        # A separate session lets the process survive Ctrl-C and still write its summary.
        self._process = subprocess.Popen(
            [program, "exec", "--", sys.executable, "-I", "-S", "-c", _PLACEHOLDER_SCRIPT],
            env={**os.environ, "CLSIM_OPTIONS": options},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            text=True,
            start_new_session=True,
        )
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        if not line.startswith("{"):
            raise pytest.UsageError(self.close()[0].strip() or "clsim exec failed without a message")
        environment = json.loads(line)
        for name in os.environ.keys() - environment.keys():
            patch.delenv(name)
        for name, value in environment.items():
            patch.setenv(name, value)

    @property
    def is_open(self) -> bool:
        return not self._stderr.closed

    def close(self, is_complete: bool = True) -> tuple[str, bool]:
        """Returns the summary, and whether all files were written. An incomplete run writes no baseline."""
        self._process.communicate("finished\n" if is_complete else "stopped\n")
        with self._stderr:
            self._stderr.seek(0)
            return self._stderr.read(), self._process.returncode != _EXIT_INVALID_INPUT


def reject_other_platforms() -> None:
    """Raises UsageError if an earlier plugin has already made the OpenCL loader enumerate other drivers."""
    if pyopencl := sys.modules.get("pyopencl"):
        if [platform.name for platform in pyopencl.get_platforms()] != ["clsim"]:
            raise pytest.UsageError("--clsim cannot take effect: other OpenCL platforms are already loaded")
