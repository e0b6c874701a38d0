"""The report classes that the commands return."""

import html
import math
from dataclasses import dataclass
from typing import Literal

from ._arrays import Array
from ._errors import Error
from ._findings import Location, parse_finding, parse_gap, parse_location
from ._invocation import Invocation
from ._program import Json

Status = Literal["completed", "deadlock", "step-limit"]

# The HTML report records every access, so for a larger launch it would take much longer than the run.
_MAX_RENDERED_ITEM_COUNT = 1 << 20


class Report:
    """Base class of all reports. `str()` returns the command line's output; a notebook displays HTML."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        #: The complete JSON report, including the keys that have no attribute here.
        self.json: Json = invocation.json
        self.text: str = self.json["text"]
        #: The compiler's warnings.
        self.log: str = invocation.log
        self.status: Status = self.json["status"]
        #: Errors first, then in source order.
        self.findings = tuple(map(parse_finding, self.json["findings"]))
        self.errors = tuple(finding for finding in self.findings if finding.severity == "error")
        self.warnings = tuple(finding for finding in self.findings if finding.severity == "warning")
        #: What was not checked.
        self.gaps = tuple(map(parse_gap, self.json["gaps"]))
        self.suppressed: int = self.json["suppressed"]

    @property
    def is_clean(self) -> bool:
        """Whether there is no error, and no gap that loses the verdict. There may be warnings."""
        return not self.errors and not any(gap.loses_verdict for gap in self.gaps)

    def assert_clean(self) -> None:
        """Raises AssertionError, with the diagnostics, unless the report is clean."""
        __tracebackhide__ = True  # For pytest.
        if not self.is_clean:
            raise AssertionError(f"clsim reports:\n{self.text}")

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        kinds = ", ".join(finding.kind for finding in self.findings) or "no findings"
        gaps = f", gaps: {', '.join(gap.kind for gap in self.gaps)}" if self.gaps else ""
        return f"<clsim.{type(self).__name__}: {self.status}, {kinds}{gaps}>"

    def _repr_html_(self) -> str:
        text = f"<pre>{html.escape(self.log + self.text)}</pre>"
        page = self._render_page()
        if page is None:
            return text
        # The iframe isolates the page's script and styles from the notebook's.
        return (
            '<iframe title="clsim report" sandbox="allow-scripts" allow="clipboard-write" '
            f'style="width: 100%; height: 45em; border: 0; resize: vertical" srcdoc="{html.escape(page)}">'
            f"</iframe><details><summary>As text</summary>{text}</details>"
        )

    def _render_page(self) -> str | None:
        try:
            return self._invocation.render_html()
        except (Error, OSError):  # The input files have changed; fall back to the text.
            return None


class Results:
    """The status and outputs of one run of a kernel."""

    def __init__(self, invocation: Invocation, json: Json) -> None:
        self.status: Status = json["status"]
        #: Every buffer and image, keyed by parameter name.
        self.buffers: dict[str, Array] = invocation.load_buffers(json["buffers"])
        #: A mask in the shape of each buffer: true where the value came from uninitialized memory.
        self.unpredictable: dict[str, Array] = invocation.load_unpredictable_masks(json["buffers"])
        self.printf: str = json["printf"]


class RunReport(Report, Results):
    """One launch under one schedule."""

    def __init__(self, invocation: Invocation) -> None:
        Report.__init__(self, invocation)
        Results.__init__(self, invocation, self.json)
        self.kernel: str = self.json["kernel"]
        self.global_size: tuple[int, ...] = tuple(self.json["global"])
        self.local_size: tuple[int, ...] = tuple(self.json["local"])

    def _render_page(self) -> str | None:
        return super()._render_page() if math.prod(self.global_size) <= _MAX_RENDERED_ITEM_COUNT else None


class Outcome(Results):
    """One of the distinct results of a launch."""

    def __init__(self, invocation: Invocation, json: Json) -> None:
        super().__init__(invocation, json)
        #: The number of schedules that produced this outcome.
        self.count: int = json["count"]
        #: Pass this to `run` as `replay`, with the same launch, to reproduce the outcome.
        self.replay: tuple[str, ...] = tuple(json["replay"])

    def __repr__(self) -> str:
        return f"Outcome(count={self.count}, status={self.status!r}, buffers={self.buffers})"


class ExploreReport(RunReport):
    """The result of many schedules: all their findings, the worst status, and the first outcome's buffers."""

    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        self.outcomes = tuple(Outcome(invocation, json) for json in self.json["outcomes"])
        self.runs: int = self.json["runs"]
        #: Whether no other outcome is possible, on this simulated device and with these inputs.
        self.exhaustive: bool = self.json["exhaustive"]


class ExplainReport(RunReport):
    """The run that reproduces a device's values or, if `found` is false, the closest run."""

    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        self.found: bool = self.json["found"]
        #: Sentences that describe the schedule that produces the values.
        self.story: tuple[str, ...] = tuple(self.json["story"])
        self.replay: tuple[str, ...] = tuple(self.json["replay"])
        self.runs: int = self.json["runs"]


@dataclass(frozen=True)
class Coverage:
    """Line coverage of a search: `reached` of `lines` executable lines ran; `unreached` lists the rest."""

    lines: int
    reached: int
    unreached: tuple[Location, ...]


class CheckReport(Report):
    """The result of a search over inputs. Each finding's `replay` specifies its complete launch."""

    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        self.runs: int = self.json["runs"]
        coverage = self.json["coverage"]
        unreached = tuple(map(parse_location, coverage["unreached"]))
        self.coverage = Coverage(coverage["lines"], coverage["reached"], unreached)

    def _render_page(self) -> str | None:
        # Without a finding there is no launch to render, so skip rerunning the search.
        return super()._render_page() if self.findings else None
