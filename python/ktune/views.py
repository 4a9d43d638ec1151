"""Device memory with a shape and a type, and its slices."""

from __future__ import annotations

import ctypes
import functools
import math
import operator
import re
from collections.abc import Iterable
from typing import Any, NamedTuple, Self, SupportsIndex

from ktune._native import Launches, Memory
from ktune.errors import InputError

Shape = SupportsIndex | Iterable[SupportsIndex]
Index = SupportsIndex | slice | tuple[SupportsIndex | slice, ...]


class NamedType(NamedTuple):
    """A type of elements that NumPy lacks."""

    name: str
    itemsize: int

    def __str__(self) -> str:
        return self.name


@functools.lru_cache(maxsize=64)
def _dtype_named(name: str) -> Any:
    import numpy

    if name == "bfloat16" or re.fullmatch(r"float8_e\dm\d\w*", name):
        return NamedType(name, 2 if name == "bfloat16" else 1)
    return numpy.dtype("V1" if name == "void" else name)


def to_dtype(given: Any) -> Any:
    """From NumPy's or PyTorch's type, or its name."""
    import numpy

    try:
        if isinstance(given, str | NamedType) or type(given).__module__ == "torch":
            return _dtype_named(str(given).removeprefix("torch."))
        return numpy.dtype(given)
    except TypeError:
        raise InputError(f'{given!r} is not a type of elements, such as "float32"') from None


def to_shape(given: Shape, dtype: Any) -> tuple[int, ...]:
    shape = tuple(map(operator.index, given if isinstance(given, Iterable) else [given]))
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize >= 2**63:
        raise InputError(f"a buffer cannot have the shape {shape}")
    return shape


def to_address(given: SupportsIndex | ctypes.c_void_p) -> int:
    address = given.value or 0 if isinstance(given, ctypes.c_void_p) else operator.index(given)
    if not 0 <= address < 2**64:
        raise InputError(f"{address} is not an address")
    return address


def _select(shape: tuple[int, ...], index: Index) -> tuple[int, tuple[int, ...]]:
    """The first element and the shape of a slice."""
    items = index if isinstance(index, tuple) else (index,)
    if len(items) > len(shape):
        raise IndexError(f"{len(items)} indices are too many for the shape {shape}")
    start, kept, has_gaps = 0, list[int](), False
    for axis, length in enumerate(shape):
        item = items[axis] if axis < len(items) else slice(None)
        if isinstance(item, slice):
            taken = range(length)[item]
        else:
            position = operator.index(item)
            if not -length <= position < length:
                raise IndexError(f"{position} is beyond axis {axis} of the shape {shape}")
            taken = range(position % length, position % length + 1)
        has_gaps |= len(taken) > 1 and taken.step != 1
        has_gaps |= len(taken) != length and math.prod(kept) > 1
        start = start * length + taken.start
        if isinstance(item, slice):
            kept.append(len(taken))
    if 0 in kept:
        return 0, tuple(kept)
    if has_gaps:
        raise InputError(f"a slice must be contiguous, and {index} of the shape {shape} is not")
    return start, tuple(kept)


class View(Memory):
    """Device memory with a `shape` and a `dtype`. Its slices refer to the same memory."""

    shape: tuple[int, ...]
    dtype: Any
    _owner: object = None

    @classmethod
    def _make(cls, shape: tuple[int, ...], dtype: Any, owner: object, *source: Any) -> Self:
        made = cls.__new__(cls)
        made.shape, made.dtype, made._owner = shape, dtype, owner
        Memory.__init__(made, *source)
        return made

    def _part(self, start: int, shape: tuple[int, ...], dtype: Any) -> Self:
        offset = start * self.dtype.itemsize
        return self._make(shape, dtype, self._owner, self, offset, math.prod(shape), dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a buffer with no axes has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Index) -> Self:
        return self._part(*_select(self.shape, index), self.dtype)

    def reshape(self, *shape: Any) -> Self:
        """The same elements in another shape. One length may be -1."""
        lengths = [*shape[0]] if len(shape) == 1 and isinstance(shape[0], Iterable) else [*shape]
        if lengths.count(-1) == 1:
            lengths[lengths.index(-1)] = self.size // max(-math.prod(lengths), 1)
        if math.prod(lengths) != self.size:
            raise InputError(f"a buffer of shape {self.shape} cannot have the shape {shape}")
        return self._part(0, to_shape(lengths, self.dtype), self.dtype)

    def view(self, dtype: Any) -> Self:
        """The same bytes as elements of another type. The last axis changes to fit."""
        dtype = to_dtype(dtype)
        *rows, last = self.shape or (1,)
        length, rest = divmod(last * self.dtype.itemsize, dtype.itemsize)
        if rest:
            raise InputError(f"{last} elements of {self.dtype} are no whole number of {dtype}")
        return self._part(0, (*rows, length), dtype)

    def __repr__(self) -> str:
        return f"<ktune.View {self.shape} of {self.dtype}>"


def view(
    address: SupportsIndex | ctypes.c_void_p, shape: Shape, dtype: Any, *, owner: object = None
) -> View:
    """Your own device pointer or cl_mem as an argument. The view keeps `owner` alive."""
    dtype = to_dtype(dtype)
    shape, address = to_shape(shape, dtype), to_address(address)
    if address == 0 and 0 not in shape:
        raise InputError(f"a null pointer cannot have the shape {shape}")
    return View._make(shape, dtype, owner, None, address, math.prod(shape), dtype, False)


def _workspace(launches: Launches, shape: Shape, dtype: Any) -> View:
    dtype = to_dtype(dtype)
    shape = to_shape(shape, dtype)
    count = math.prod(shape)
    return View._make(shape, dtype, None, None, launches._reserve(count, dtype), count, dtype, True)
