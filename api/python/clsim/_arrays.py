"""Converts between NumPy arrays and the .npy files that clsim reads and writes."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]


@dataclass(frozen=True)
class Layout:
    """The shape and dtype of the caller's array, in which the resulting buffer is returned."""

    shape: tuple[int, ...]
    dtype: DType


def save(path: Path, array: Array) -> None:
    np.save(path, remove_padding(array), allow_pickle=False)


def load(path: str, layout: Layout | None) -> Array:
    """Loads a buffer with the kernel's element types, converted to `layout` as far as those types allow."""
    array: Array = np.load(path)
    if layout is None:
        return array
    dtype = _make_packed_dtype(layout.dtype)
    if dtype.kind == "c" and array.dtype in (np.float32, np.float64):
        dtype = np.result_type(array.dtype, np.complex64)
    size = math.prod(layout.shape)
    if array.nbytes == size * dtype.itemsize and _have_same_scalar_types(array.dtype, dtype):
        array = array.reshape(-1).view(dtype).reshape(layout.shape)
        return array if dtype.names is None else _copy_fields(array, layout.dtype)
    return array.reshape(layout.shape) if array.size == size else array


def remove_padding(array: Array) -> Array:
    """Returns `array` without padding inside its records."""
    return array if array.dtype.names is None else _copy_fields(array, _make_packed_dtype(array.dtype))


def _get_field_names(dtype: DType) -> tuple[str, ...]:
    # PyOpenCL's 3-vectors expose their padding as a named field.
    return ("s0", "s1", "s2") if dtype.names == ("s0", "s1", "s2", "padding0") else dtype.names or ()


def _make_packed_dtype(dtype: DType) -> DType:
    if dtype.subdtype is not None:
        return np.dtype((_make_packed_dtype(dtype.base), dtype.shape))
    if dtype.names is None:
        return dtype
    return np.dtype([(name, _make_packed_dtype(dtype[name])) for name in _get_field_names(dtype)])


def _copy_fields(source: Array, dtype: DType) -> Array:
    copy = np.zeros(source.shape, dtype)
    for name in _get_field_names(dtype):
        field = source[name]
        copy[name] = field if field.dtype.names is None else _copy_fields(field, dtype[name].base)
    return copy


def _flatten_dtype(dtype: DType) -> list[DType]:
    if dtype.subdtype is not None:
        return _flatten_dtype(dtype.base) * math.prod(dtype.shape)
    if dtype.names is not None:
        return [scalar for name in dtype.names for scalar in _flatten_dtype(dtype[name])]
    return [np.zeros(0, dtype).real.dtype] * (2 if dtype.kind == "c" else 1)


def _have_same_scalar_types(left: DType, right: DType) -> bool:
    """Returns whether arrays of `left` and of `right` flatten to the same sequence of scalar types."""
    left_types, right_types = _flatten_dtype(left), _flatten_dtype(right)
    period = math.lcm(len(left_types), len(right_types))
    return left_types * (period // len(left_types)) == right_types * (period // len(right_types))
