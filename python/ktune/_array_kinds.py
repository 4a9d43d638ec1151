"""Between the bytes of a buffer and the caller's kind of array, for references and checks."""

from __future__ import annotations

import math
import sys
from typing import Any, cast

import numpy
from numpy.typing import NDArray

from ktune import _narrow_reals
from ktune._arrays import family_of, shape_and_strides
from ktune._elements import element_of, element_of_buffer
from ktune.errors import InputError


class Form:
    """How an argument's elements lie in `size` bytes, and whose array it is.

    `given` may be None, or tell no type. Its elements are then the kernel's `scalar`.
    """

    def __init__(self, given: Any, size: int, scalar: str, neighbour: Any = None) -> None:
        self._owner = neighbour if given is None else given
        self._library = family_of(type(self._owner)).kind
        if self._library == "other" and isinstance(given, bytes | bytearray):
            scalar = "uint8"
        elif not hasattr(given, "dtype") and (typed := _through_buffer_protocol(given)) is not None:
            given = typed
        self._dtype = cast(Any, getattr(given, "dtype", None))
        if not hasattr(self._dtype, "itemsize") or size % self._dtype.itemsize:
            self._dtype = self._dtype_named("uint8" if scalar == "other" else scalar)
        self._kind = element_of(self._dtype).scalar
        item = self._dtype.itemsize
        shape, strides = shape_and_strides(given) if hasattr(given, "shape") else ((), ())
        strides = strides or tuple(item * math.prod(shape[i + 1 :]) for i in range(len(shape)))
        span = item + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
        # The length of an output may follow the configuration.
        fits = hasattr(given, "shape") and span == size
        self.shape: tuple[int, ...] = shape if fits else (size // item,)
        self._strides: tuple[int, ...] = strides if fits else (item,)

    def _dtype_named(self, name: str) -> Any:
        from ktune.views import to_dtype

        if self._library == "torch":
            return getattr(sys.modules["torch"], name, sys.modules["torch"].uint8)
        return to_dtype(name)

    def elements(self, contents: Any) -> NDArray[Any]:
        """A view of the bytes in which each element is opaque."""
        return numpy.ndarray(self.shape, f"V{self._dtype.itemsize}", contents, 0, self._strides)

    def array(self, contents: bytearray) -> Any:
        """The caller's kind of array with those contents, which it takes over."""
        if self._library == "torch":
            whole = sys.modules["torch"].from_numpy(numpy.frombuffer(contents, "u1"))
            strides = [stride // self._dtype.itemsize for stride in self._strides]
            return whole.to(self._owner.device).view(self._dtype).as_strided(self.shape, strides)
        elements = self.elements(contents)
        if not isinstance(self._dtype, numpy.dtype):
            codes = elements.view(f"u{self._dtype.itemsize}")
            is_known = self._kind in _narrow_reals.KINDS
            return _narrow_reals.widened(codes, self._kind) if is_known else codes
        if self._library == "cupy":
            cupy = sys.modules["cupy"]
            with self._owner.device:
                memory = cupy.asarray(numpy.frombuffer(contents, "u1")).data
                return cupy.ndarray(self.shape, self._dtype, memory, self._strides)
        if self._library == "pyopencl" and getattr(self._owner, "queue", None):
            packed = elements.view(self._dtype).copy()
            return sys.modules["pyopencl.array"].to_device(self._owner.queue, packed)
        return elements.view(self._dtype)

    def opaque(self, array: Any, subject: str) -> NDArray[Any]:
        """The numbers of any kind of array, as `elements` would have them."""
        if family_of(type(array)).kind == "torch" and array.dtype == self._dtype:
            flat = array.detach().resolve_conj().resolve_neg().cpu().contiguous().reshape(-1)
            values = flat.view(sys.modules["torch"].uint8).numpy()
            shape = tuple(array.shape)
        else:
            values = self._converted(_on_host(array), subject)
            shape = values.shape
        if math.prod(shape) != math.prod(self.shape) or (
            shape != self.shape and len(shape) > 1 and len(self.shape) > 1
        ):
            raise InputError(f"{subject} has the shape {shape}, and the argument has {self.shape}")
        flat = numpy.ascontiguousarray(values).reshape(-1)
        return numpy.asarray(flat.view(f"V{self._dtype.itemsize}").reshape(self.shape))

    def _converted(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        own = self._dtype
        if not isinstance(own, numpy.dtype):
            if self._kind in _narrow_reals.KINDS and values.dtype.kind in "biuf":
                return _narrow_reals.narrowed(values.astype("f8"), self._kind)
            own = numpy.dtype(getattr(numpy, str(own).removeprefix("torch."), f"u{own.itemsize}"))
        # Integers must keep their values, and reals are rounded.
        is_whole = own.kind in "biu" and values.dtype.kind in "biuf"
        if is_whole or numpy.can_cast(values.dtype, own, "same_kind") or own.kind == "V":
            with numpy.errstate(invalid="ignore"):
                converted = values.astype(own, copy=False)
            if not is_whole or numpy.array_equal(converted, values):
                return converted
        raise InputError(f"{subject} has values of {values.dtype} that {self._dtype} cannot hold")


def _through_buffer_protocol(given: Any) -> NDArray[Any] | None:
    """For a ctypes array or an array.array, whose types NumPy can tell."""
    try:
        is_plain = not element_of_buffer(given).is_structure
        return numpy.asarray(memoryview(given)) if is_plain else None
    except (TypeError, ValueError):
        return None


def _on_host(array: Any) -> NDArray[Any]:
    library = family_of(type(array)).kind
    if library == "torch":
        is_narrow = element_of(array.dtype).scalar in _narrow_reals.KINDS
        return numpy.asarray((array.float() if is_narrow else array).numpy(force=True))
    if library in ("cupy", "pyopencl"):
        return numpy.asarray(array.get())
    return numpy.asarray(array.read() if hasattr(array, "write_async") else array)
