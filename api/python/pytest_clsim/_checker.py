"""Attributes each finding to the test during which it occurred."""

import os
from collections.abc import Generator, Sequence
from typing import Any

import pytest

from ._event_stream import Event, EventStream
from ._platform import Platform, reject_other_platforms

_OUTSIDE_TESTS = "outside any test"
_MAX_LISTED_TEST_COUNT = 3
_XFAILED = pytest.xfail.Exception


class Checker:
    """The hooks of `--clsim`. pytest-xdist workers share the platform of the controller process."""

    def __init__(self, config: pytest.Config, options: Sequence[str]) -> None:
        self._config = config
        self._patch = pytest.MonkeyPatch()
        self._events = EventStream()
        self._platform: Platform | None = None
        self._writes_baseline = any(option.startswith("--write-baseline") for option in options)
        self._has_lost_worker = False
        self._summary = ""
        # (event, test id) for each warning and each event outside a test. The terminal summary prints them.
        self._deferred_events: list[tuple[Event, str]] = []
        config.add_cleanup(self._close)
        if "PYTEST_XDIST_WORKER" in os.environ and "CLSIM_JOURNAL" in os.environ:
            self._events.redirect_driver(self._patch)
        else:
            self._platform = Platform([*options, self._events.option], self._patch)
        reject_other_platforms()

    def pytest_report_header(self) -> str:
        return "OpenCL platform: clsim"

    def pytest_runtest_logstart(self) -> None:
        self._collect_events_outside_tests()

    # As the innermost wrapper, this presents `xfail` and other plugins with an ordinary failure.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        outcome = yield
        report: pytest.TestReport = outcome.get_result()
        events = self._events.read_new_events()
        self._deferred_events += [(event, item.nodeid) for event in events if event.severity == "warning"]
        # A test may skip itself because clsim lacks a feature, so a refusal does not fail a skipped test.
        failing_severities = {"error"} if report.skipped else {"error", "refusal"}
        text = "\n\n".join(event.text for event in events if event.severity in failing_severities)
        if text and not report.failed:
            _replace_exception(call, text)
            outcome.force_result(pytest.TestReport.from_item_and_call(item, call))
        elif text:
            _add_to_failure(report, text)
            # `xfail(raises=...)` and `pytest.xfail()` apply to the test's own exception, not to a finding.
            if item.get_closest_marker("xfail") or (call.excinfo and call.excinfo.errisinstance(_XFAILED)):
                _replace_exception(call, text)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        self._has_lost_worker |= error is not None
        worker_events = getattr(node, "workeroutput", {}).get("clsim", [])
        self._deferred_events += [(Event(*event), test_id) for event, test_id in worker_events]

    # Runs after the session fixtures are torn down and the pytest-xdist workers have exited.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._collect_events_outside_tests()
        are_files_written = self._close_platform(session)
        if (output := getattr(self._config, "workeroutput", None)) is not None:
            output["clsim"] = [(tuple(event), test_id) for event, test_id in self._deferred_events]
        has_only_warnings = all(event.severity == "warning" for event, _ in self._deferred_events)
        if not (are_files_written and has_only_warnings) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        causes: dict[tuple[str, str], tuple[str, set[str]]] = {}
        for event, test_id in sorted(self._deferred_events, key=lambda pair: pair[1]):
            causes.setdefault((event.cause, event.severity), (event.text, set()))[1].add(test_id)
        terminalreporter.section("clsim")
        for text, test_ids in causes.values():
            terminalreporter.write(f"{_format_test_ids(sorted(test_ids))}:\n{text}\n\n")
        terminalreporter.write(self._summary)

    def _close_platform(self, session: pytest.Session) -> bool:
        """Stops `clsim exec` and stores its summary. Returns whether all requested files were written."""
        if self._platform is None:
            return True
        if self._writes_baseline and (self._has_lost_worker or _has_stopped_early(session)):
            self._platform.close(is_complete=False)
            self._summary = "clsim: the baseline was not updated, because not all tests ran\n"
            return False
        self._summary, are_files_written = self._platform.close()
        self._collect_events_outside_tests()
        return are_files_written

    def _collect_events_outside_tests(self) -> None:
        self._deferred_events += [(event, _OUTSIDE_TESTS) for event in self._events.read_new_events()]

    def _close(self) -> None:
        if self._platform is not None and self._platform.is_open:
            self._platform.close(is_complete=False)
        self._events.close()
        self._patch.undo()


def _replace_exception(call: pytest.CallInfo[None], text: str) -> None:
    with pytest.raises(pytest.fail.Exception) as call.excinfo:
        pytest.fail(text, pytrace=False)


def _add_to_failure(report: pytest.TestReport, text: str) -> None:
    # A traceback section also appears in JUnit XML, and --show-capture does not hide it.
    if add_section := getattr(report.longrepr, "addsection", None):
        add_section("clsim", text)
    else:
        report.sections.append(("clsim", text))


def _has_stopped_early(session: pytest.Session) -> bool:
    if session.exitstatus not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        return True
    return bool(session.shouldfail or session.shouldstop or session.config.option.collectonly)


def _format_test_ids(test_ids: Sequence[str]) -> str:
    omitted_count = len(test_ids) - _MAX_LISTED_TEST_COUNT
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(test_ids[:_MAX_LISTED_TEST_COUNT]) + suffix
