"""What the binding asks about arrays: once for each type or dtype, or by the general protocols.

It imports none of CuPy, PyTorch and PyOpenCL: whoever has one of their arrays already has.
"""

from __future__ import annotations

import ctypes
import dataclasses
import functools
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ktune._elements import CTYPES_ADDRESSES, CTYPES_DATA, Element, element_of, element_of_ctype
from ktune.errors import InputError

DLPACK_SPACES = {1: "host", 2: "cuda", 3: "host", 10: "hip", 11: "host", 13: "cuda"}


class Family(NamedTuple):
    """What the arrays of one type have in common. native/arrays.hpp explains each field."""

    kind: str = "other"
    space: str = ""
    current_stream: Callable[[int], object] | None = None
    element: Element | None = None
    note_writes: Callable[[Iterable[Any]], object] | None = None
    exchange: object = None
    may_be_wrapper: bool = False
    is_mapping: bool = False
    field_names: tuple[str, ...] | None = None


def _version_raiser(torch: Any) -> Callable[[Iterable[Any]], object] | None:
    """What torch.autograd.graph.increment_version calls, which is cheaper without it."""
    increment = getattr(torch._C, "_increment_version", None)
    if increment is None:
        return None
    try:
        increment(())
    except TypeError:
        # Before PyTorch 2.5 it takes one tensor, which must have a version.
        return lambda tensors: [increment(each) for each in tensors if not each.is_inference()]
    return increment  # type: ignore[no-any-return]


def _stream_getter(torch: Any) -> Callable[[int], int]:
    # The public way makes a Stream object each time, which costs as much as a launch.
    return getattr(torch._C, "_cuda_getCurrentRawStream", None) or (
        lambda index: torch.cuda.current_stream(index).cuda_stream
    )


def side_streams(gpu: int) -> list[int]:
    """The current streams of the libraries in use, except for the default stream."""
    streams = []
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and torch.cuda.is_initialized():
        streams.append(_stream_getter(torch)(gpu))
    if cupy:
        streams.append(cupy.cuda.get_current_stream(gpu).ptr)
    return [stream for stream in streams if stream > 1]  # CUDA has two names for the default.


@functools.cache
def _shared(names: tuple[str, ...]) -> tuple[str, ...]:
    """The binding never lets go of these, so equal ones are made one."""
    return tuple(map(sys.intern, names))


def _family_of_tensor(cls: type, torch: Any) -> Family:
    # A subclass may answer for itself, or only stand for other tensors.
    is_plain = cls is torch.Tensor or cls is torch.nn.Parameter
    return Family(
        "torch",
        "hip" if torch.version.hip else "cuda",
        _stream_getter(torch),
        note_writes=_version_raiser(torch),
        exchange=getattr(cls, "__dlpack_c_exchange_api__", None) if is_plain else None,
        may_be_wrapper=not is_plain,
    )


def family_of(cls: type) -> Family:
    def library(name: str, array_type: str) -> Any:
        module = sys.modules.get(name)
        return module if issubclass(cls, getattr(module, array_type, ())) else None

    if library("numpy", "ndarray") or library("numpy", "generic"):
        return Family("numpy")
    if cupy := library("cupy", "ndarray"):
        space = "hip" if cupy.cuda.runtime.is_hip else "cuda"
        return Family("cupy", space, cupy.cuda.get_current_stream)
    if torch := library("torch", "Tensor"):
        return _family_of_tensor(cls, torch)
    if library("pyopencl", "MemoryObjectHolder") or library("pyopencl.array", "Array"):
        return Family("pyopencl")
    if issubclass(cls, CTYPES_ADDRESSES):
        return Family("address", element=element_of_ctype(cls))
    if issubclass(cls, CTYPES_DATA):
        return Family(element=element_of_ctype(cls))
    if cls in (bytes, bytearray):
        return Family(element=element_of_ctype(ctypes.c_char))
    if dataclasses.is_dataclass(cls):
        return Family(field_names=_shared(tuple(field.name for field in dataclasses.fields(cls))))
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return Family(field_names=_shared(tuple(cls._fields)))
    return Family(is_mapping=issubclass(cls, Mapping))


def shape_and_strides(array: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The strides are in bytes, and empty if the array does not tell them."""
    if callable(getattr(array, "stride", None)):
        return tuple(array.shape), tuple(each * array.element_size() for each in array.stride())
    if not hasattr(array, "strides") and hasattr(array, "__cuda_array_interface__"):
        facts = array.__cuda_array_interface__
        return tuple(facts["shape"]), tuple(facts.get("strides") or ())
    return tuple(array.shape), tuple(getattr(array, "strides", None) or ())


class Interface(NamedTuple):
    address: int
    bytes: int
    element: Element
    row: int
    contiguous: bool
    read_only: bool
    space: str
    gpu: int
    stream: int | None


def read_cuda_interface(array: Any) -> Interface:
    import numpy

    facts = array.__cuda_array_interface__
    if facts.get("mask") is not None:
        raise InputError("it is masked")
    dtype, fields = numpy.dtype(facts["typestr"]), facts.get("descr") or []
    if any(field[0] for field in fields) and numpy.dtype(fields).itemsize == dtype.itemsize:
        dtype = numpy.dtype(fields)
    element = element_of(dtype)
    shape, strides = facts["shape"], facts.get("strides")
    contiguous = (
        strides is None
        or 0 in shape
        or all(
            length == 1 or strides[axis] == element.size * math.prod(shape[axis + 1 :])
            for axis, length in enumerate(shape)
        )
    )
    # The interface itself does not say which GPU.
    kind, gpu = array.__dlpack_device__() if hasattr(array, "__dlpack_device__") else (2, -1)
    address, read_only = facts["data"]
    return Interface(
        address or 0,
        element.size * math.prod(shape),
        element,
        shape[-1] if len(shape) > 1 else 0,
        contiguous,
        bool(read_only),
        "hip" if DLPACK_SPACES.get(kind) == "hip" else "cuda",
        gpu,
        facts.get("stream"),
    )


def export_dlpack(array: Any, stream: int) -> tuple[object, str]:
    """A capsule that is ready for use on the stream, and whose memory it has."""
    space = DLPACK_SPACES.get(array.__dlpack_device__()[0], "other")
    # DLPack calls CUDA's null stream 1.
    keywords = {"cuda": {"stream": stream or 1}, "hip": {"stream": stream}}.get(space, {})
    try:
        return array.__dlpack__(max_version=(1, 0), **keywords), space
    except TypeError:
        return array.__dlpack__(**keywords), space


def stream_handle(stream: Any) -> int:
    for name in ("cuda_stream", "ptr"):
        if isinstance(handle := getattr(stream, name, None), int):
            return handle
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    raise InputError(f"`stream` must be a stream or its handle, not a {type(stream).__name__}")
