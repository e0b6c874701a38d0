"""The findings and gaps of clsim's JSON, as objects."""

from dataclasses import dataclass, field
from typing import Literal

from ._program import Json


@dataclass(frozen=True)
class Location:
    """A range in a source file. `column` and `length` count bytes."""

    file: str
    line: int
    column: int
    length: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Note:
    """Evidence for a finding, or a suggested fix."""

    kind: Literal["note", "help"]
    text: str
    location: Location | None


@dataclass(frozen=True)
class WorkItem:
    """A work-item involved in a finding's example. `stack` starts with the innermost call."""

    global_id: tuple[int, ...]
    local_id: tuple[int, ...]
    group_id: tuple[int, ...]
    action: str
    stack: tuple[Location, ...]


@dataclass(frozen=True)
class Finding:
    """One root cause, with `count` occurrences. `str()` returns the full diagnostic."""

    kind: str
    severity: Literal["error", "warning"]
    message: str
    count: int
    locations: tuple[Location, ...] = field(repr=False)
    variable: str | None = field(repr=False)
    element: str | None = field(repr=False)
    index: int | None = field(repr=False)
    work_items: tuple[WorkItem, ...] = field(repr=False)
    notes: tuple[Note, ...] = field(repr=False)
    fingerprint: str = field(repr=False)
    effect: Literal["changes-results", "none-seen", "unknown"] = field(repr=False)
    #: Set by `explore` and `check`: pass it to `run` as `replay` to reproduce this finding.
    replay: tuple[str, ...] = field(repr=False)
    #: Set by `check`: the file and the kernel in which the finding occurred.
    file: str | None = field(repr=False)
    kernel: str | None = field(repr=False)
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Gap:
    """Something that was not checked. Unless `loses_verdict` is set, the report can still be clean."""

    kind: str
    message: str
    loses_verdict: bool


def parse_gap(json: Json) -> Gap:
    return Gap(json["kind"], json["message"], json["loses-verdict"])


def parse_location(json: Json) -> Location:
    return Location(json["file"], json["line"], json["column"], json["length"])


def parse_finding(json: Json) -> Finding:
    return Finding(
        kind=json["kind"],
        severity=json["severity"],
        message=json["message"],
        count=json["count"],
        locations=tuple(map(parse_location, json["locations"])),
        variable=json["variable"],
        element=json["element"],
        index=json["index"],
        work_items=tuple(map(_parse_work_item, json["work-items"])),
        notes=tuple(map(_parse_note, json["notes"])),
        fingerprint=json["fingerprint"],
        effect=json["effect"],
        replay=tuple(json.get("replay", ())),
        file=json.get("file"),
        kernel=json.get("kernel"),
        text=json["text"],
    )


def _parse_note(json: Json) -> Note:
    return Note(json["kind"], json["text"], parse_location(json["location"]) if "location" in json else None)


def _parse_work_item(json: Json) -> WorkItem:
    return WorkItem(
        global_id=tuple(json["global"]),
        local_id=tuple(json["local"]),
        group_id=tuple(json["group"]),
        action=json["action"],
        stack=tuple(map(parse_location, json["stack"])),
    )
