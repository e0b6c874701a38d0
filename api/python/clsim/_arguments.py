"""Converts Python values to clsim's command-line syntax. The executable interprets and validates them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import _arrays
from ._errors import InputError


@dataclass(frozen=True)
class Local:
    """The argument of a `__local` pointer: a number of elements, or an expression such as "local + 2"."""

    length: int | str


@dataclass(frozen=True)
class Image:
    """An image argument with an explicit `format`, such as "rgba-unorm_int8"."""

    pixels: _arrays.Array
    format: str


Argument = (
    _arrays.Array | np.generic | complex | float | int | str | bytes | os.PathLike[str]
    | Sequence[Any] | Mapping[str, Any] | Local | Image | None
)
Option = np.generic | float | int | str | os.PathLike[str] | Sequence[Any] | Mapping[str, Any] | None
ObservedValues = _arrays.Array | Sequence[Any] | str | os.PathLike[str]

_MAX_VECTOR_WIDTH = 16
# A list repeats these options. For any other option, it is joined into one value.
_REPEATED_OPTIONS = {"D", "I", "ignore", "read_only", "require", "suppress", "write_only"}


def format_option(name: str, value: Option) -> list[str]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if value is None:
        values = []
    elif isinstance(value, (bool, np.bool_)):
        values = [str(value).lower()]
    elif isinstance(value, Mapping):
        values = [key if item is None else f"{key}={_format_item(item)}" for key, item in value.items()]
    elif isinstance(value, str) or not isinstance(value, Sequence):
        values = [_format_item(value)]
    else:
        values = [_format_item(item) for item in value]
        if name not in _REPEATED_OPTIONS:
            values = [(" " if name == "options" else ",").join(values)]
    if len(name) == 1:
        return [token for item in values for token in (f"-{name}", item)]
    return [f"--{name.replace('_', '-')}={item}" for item in values]


def format_argument(name: str, value: Argument, stem: Path) -> tuple[str, _arrays.Layout | None]:
    """Returns the `--arg` value for `value`, and its layout if it is an array.

    A data file, if one is needed, is written to `stem` plus an extension.
    """
    if value is None:
        return "null", None
    if isinstance(value, Local):
        return f"local:{value.length}", None
    if isinstance(value, Image):
        text, layout = format_argument(name, value.pixels, stem)
        return f"image:{value.format}:{text}", layout
    if isinstance(value, os.PathLike):
        return f"@{os.fspath(value)}", None
    if isinstance(value, bytes):
        stem.with_suffix(".raw").write_bytes(value)
        return f"@{stem}.raw", None
    if isinstance(value, (str, int, float, np.integer, np.floating, Mapping)):
        return _format_item(value), None
    if isinstance(value, Sequence) and any(isinstance(item, (Mapping, str)) for item in value):
        return ",".join(map(_format_item, value)), None
    array = _to_array(name, value)
    layout = _arrays.Layout(array.shape, array.dtype)
    if array.size == 0:
        return "empty", layout
    # NumPy would round a vector such as (1, 2**63 + 1) to floats.
    if isinstance(value, Sequence) and len(value) <= _MAX_VECTOR_WIDTH and all(type(x) is int for x in value):
        return ",".join(map(str, value)), layout
    _arrays.save(stem.with_suffix(".npy"), array)
    return f"@{stem}.npy", layout


def format_observed_values(name: str, values: ObservedValues, stem: Path) -> str:
    """Returns the `--saw` value for `values`. A data file, if needed, is written to `stem` plus ".txt"."""
    if isinstance(values, os.PathLike):
        return f"@{os.fspath(values)}"
    if isinstance(values, str):
        return values
    stem.with_suffix(".txt").write_text(" ".join(_iterate_tokens(name, values)))
    return f"@{stem}.txt"


def _iterate_tokens(name: str, value: object) -> Iterator[str]:
    if isinstance(value, np.ma.MaskedArray) and value.dtype.names is None:
        value = value.tolist()  # type: ignore[no-untyped-call]
    elif isinstance(value, (np.ndarray, np.generic)):
        value = _arrays.remove_padding(_to_array(name, value)).tolist()
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from _iterate_tokens(name, item)
    elif isinstance(value, complex):
        yield from _iterate_tokens(name, (value.real, value.imag))
    else:
        yield "*" if value is None else _format_item(value)


def _format_item(value: object) -> str:
    if isinstance(value, (np.ndarray, np.generic)):
        value = _arrays.remove_padding(np.asarray(value)).tolist()
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{field}={_format_item(item)}" for field, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "{" + ",".join(map(_format_item, value)) + "}"
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return str(int(value) if isinstance(value, bool) else value)


def _to_array(name: str, value: object) -> _arrays.Array:
    if isinstance(value, np.ma.MaskedArray) and np.any(value.recordmask):
        raise InputError(f"'{name}' has masked entries: replace them with filled()")
    # NumPy would copy a device array one element at a time, and only then fail.
    if type(value).__module__.startswith("pyopencl"):
        raise InputError(f"'{name}' is a PyOpenCL object: pass a NumPy array or clsim.Local(N)")
    array = np.asarray(value)
    if array.dtype.hasobject:
        raise InputError(f"'{name}' must be a number or an array of numbers, not {type(value).__name__}")
    return array
