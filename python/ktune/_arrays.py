"""What the binding asks about arrays: once for each type or dtype, or by the general protocols.

It imports neither CuPy nor PyTorch: whoever has one of their arrays already has.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ktune.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

Element = tuple[str, int]  # The name of its scalar, or of its lanes', and its size in bytes.

DLPACK_SPACES = {1: "host", 2: "cuda", 3: "host", 10: "hip", 11: "host", 13: "cuda"}
DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
SCALARS_OF = {
    "bool8": "bool",
    "complex32": "float16",
    "complex64": "float32",
    "complex128": "float64",
    "float128": "longdouble",
}


def family_of(cls: type) -> tuple[str, str, Callable[[int], object] | None]:
    """An array type's library, the back end of its GPUs, and how to get a GPU's current stream."""

    def library(name: str, array_type: str) -> Any:
        module = sys.modules.get(name)
        return module if issubclass(cls, getattr(module, array_type, ())) else None

    if library("numpy", "ndarray"):
        return "numpy", "", None
    if cupy := library("cupy", "ndarray"):
        return "cupy", "hip" if cupy.cuda.runtime.is_hip else "cuda", cupy.cuda.get_current_stream
    if torch := library("torch", "Tensor"):
        # The public way makes a Stream object each time, which costs as much as a launch.
        current = getattr(torch._C, "_cuda_getCurrentRawStream", None) or (
            lambda index: torch.cuda.current_stream(index).cuda_stream
        )
        return "torch", "hip" if torch.version.hip else "cuda", current
    return "", "", None


def _element(name: str, size: int) -> Element:
    return SCALARS_OF.get(name, name), size


def element_of(dtype: Any) -> Element:
    """Of a NumPy or PyTorch dtype."""
    if getattr(dtype, "hasobject", False):
        raise InputError("its elements are Python objects")
    if not getattr(dtype, "isnative", True):
        raise InputError("its elements are not in this machine's byte order")
    if getattr(dtype, "kind", "") in ("U", "M", "m"):
        raise InputError(f"its elements are {dtype}, not numbers")
    return _element(str(dtype).removeprefix("torch."), dtype.itemsize)


def element_of_format(code: str, size: int) -> Element:
    """Of the buffer protocol."""
    import numpy

    code = code.lstrip("@=<" if sys.byteorder == "little" else "@=>")
    if code.startswith("T{"):
        return "other", size
    return element_of(numpy.dtype({"Zf": "F", "Zd": "D", "c": "B"}.get(code, code)))


def element_of_dlpack(code: int, bits: int, lanes: int) -> Element:
    if bits * lanes % 8:
        raise InputError("its elements are not whole bytes")
    return _element(f"{DLPACK_KINDS.get(code)}{bits}", bits * lanes // 8)


def from_bytes(contents: bytes, scalar: str, given: Any) -> NDArray[Any]:
    """As like the array that was given as NumPy can make it."""
    import numpy

    dtype = getattr(given, "dtype", None)
    if not isinstance(dtype, numpy.dtype) or len(contents) % dtype.itemsize:
        dtype = numpy.dtype({"other": "uint8", "bfloat16": "uint16"}.get(scalar, scalar))
    array = numpy.frombuffer(contents, dtype)
    shape = tuple(getattr(given, "shape", array.shape))
    return array.reshape(shape) if math.prod(shape) == array.size else array


class Interface(NamedTuple):
    address: int
    bytes: int
    element: Element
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
    element = element_of(numpy.dtype(facts["typestr"]))
    shape, strides = facts["shape"], facts.get("strides")
    contiguous = (
        strides is None
        or 0 in shape
        or all(
            length == 1 or strides[axis] == element[1] * math.prod(shape[axis + 1 :])
            for axis, length in enumerate(shape)
        )
    )
    # The interface itself does not say which GPU.
    kind, gpu = array.__dlpack_device__() if hasattr(array, "__dlpack_device__") else (2, -1)
    address, read_only = facts["data"]
    return Interface(
        address or 0,
        element[1] * math.prod(shape),
        element,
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
