"""Reads the events that clsim's driver appends to the `--feed` file."""

import json
import os
import shlex
import tempfile
from typing import Literal, NamedTuple

import pytest


class Event(NamedTuple):
    cause: str
    severity: Literal["error", "warning", "refusal"]
    text: str


class EventStream:
    """Each pytest process has one stream, which it shares with the child processes that its tests start."""

    def __init__(self) -> None:
        self._file = tempfile.NamedTemporaryFile(prefix="clsim-events-")
        self._partial_line = b""
        self.option = f"--feed={self._file.name}"

    def redirect_driver(self, patch: pytest.MonkeyPatch) -> None:
        """Points the driver at this stream, in a worker that inherited the controller's environment."""
        patch.setenv("CLSIM_OPTIONS", f"{os.environ['CLSIM_OPTIONS']} {shlex.quote(self.option)}")

    def read_new_events(self) -> list[Event]:
        """Returns the events since the last call, deduplicated by cause and severity."""
        *lines, self._partial_line = (self._partial_line + self._file.read()).split(b"\n")
        events: dict[tuple[str, str], Event] = {}
        for event in map(_parse_event, lines):
            events.setdefault((event.cause, event.severity), event)
        return list(events.values())

    def close(self) -> None:
        self._file.close()


def _parse_event(line: bytes) -> Event:
    entry = json.loads(line)
    if finding := entry.get("finding"):
        text = finding["text"].rstrip()
        if (finding["kind"], finding["severity"]) == ("api", "error"):
            text += "\nhelp: if the test makes this call on purpose, add --clsim-options='--ignore api'"
        return Event(finding["fingerprint"], finding["severity"], text)
    return Event(entry["refusal"], "refusal", f"clsim: no verdict: {entry['refusal']}")
