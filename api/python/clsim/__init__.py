"""Runs OpenCL kernels on the CPU, and reports their races, barrier bugs and bad memory accesses.

>>> report = clsim.run("scan.cl", global_size=64, local_size=16, args={"data": array, "n": 64})
>>> report.findings, report.buffers["data"]

Each call runs the clsim executable once and parses its JSON output. docs/python.md is the manual.
"""

from ._arguments import Argument, Image, Local
from ._commands import check, explain, explore, run
from ._errors import CompileError, Error, InputError, NoVerdictError
from ._findings import Finding, Gap, Location, Note, WorkItem
from ._program import program
from ._reports import CheckReport, Coverage, ExplainReport, ExploreReport, Outcome, Report, RunReport

__all__ = [
    "Argument",
    "CheckReport",
    "CompileError",
    "Coverage",
    "Error",
    "ExplainReport",
    "ExploreReport",
    "Finding",
    "Gap",
    "Image",
    "InputError",
    "Local",
    "Location",
    "NoVerdictError",
    "Note",
    "Outcome",
    "Report",
    "RunReport",
    "WorkItem",
    "check",
    "explain",
    "explore",
    "program",
    "run",
]
