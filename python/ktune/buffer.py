"""Arrays that stay on a device between launches."""

from __future__ import annotations

import ctypes
import math
import operator
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, TypeVar, overload

from ktune._native import Device, Memory, read_device
from ktune.errors import InputError
from ktune.host_memory import keep_until_copied
from ktune.options import Where
from ktune.views import Index, Shape, View, to_address, to_dtype, to_shape

# NumPy is imported where it is used, so that the ktune command starts without it.
if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

Out = TypeVar("Out")


class Buffer(View):
    """An array in a device's memory, with a NumPy `shape` and `dtype`."""

    def __init__(self, device: Where, contents: ArrayLike) -> None:
        import numpy

        array = numpy.asarray(contents)
        self.shape, self.dtype = array.shape, array.dtype
        Memory.__init__(self, read_device(device), array.size, array.dtype)
        self.write(array)

    @classmethod
    def empty(cls, device: Where, shape: Shape, dtype: DTypeLike) -> Self:
        """One whose elements are not initialised."""
        own = to_dtype(dtype)
        shape = to_shape(shape, own)
        return cls._make(shape, own, None, read_device(device), math.prod(shape), own)

    @classmethod
    def adopt(
        cls,
        device: Where,
        address: SupportsIndex | ctypes.c_void_p,
        shape: Shape,
        dtype: DTypeLike,
        *,
        owner: object = None,
    ) -> Self:
        """One in your own device pointer or cl_mem. It keeps `owner` alive, and frees nothing."""
        own = to_dtype(dtype)
        shape, start = to_shape(shape, own), to_address(address)
        return cls._make(
            shape, own, owner, read_device(device), start, math.prod(shape), own, False
        )

    @property
    def device(self) -> Device:
        return self._device

    def _from(self, offset: SupportsIndex | None, like: Any) -> Self:
        """As many elements as an array has, from an offset among all of them."""
        if offset is None:
            return self
        start = operator.index(offset)
        shape = tuple(like.shape if hasattr(like, "shape") else memoryview(like).shape or ())
        if not 0 <= start <= self.size - math.prod(shape):
            raise InputError(
                f"a buffer of {self.size} elements has no {math.prod(shape)} at offset {start}"
            )
        return self._part(start, shape, self.dtype)

    def write(self, contents: ArrayLike, offset: SupportsIndex | None = None) -> None:
        """Assigns once earlier launches have ended. Only reals are rounded.

        With no `offset`, it assigns to every element. With one, to as many as it is given.
        """
        import numpy

        self._require_numpys_type()
        given = numpy.asarray(contents, None if self.dtype.kind in "biuf" else self.dtype)
        if given.dtype.kind == "c" and self.dtype.kind != "c":
            raise InputError(f"a buffer of {self.dtype} cannot take complex numbers")
        with numpy.errstate(invalid="ignore"):
            array = given.astype(self.dtype, copy=False)
        if array is not given and self.dtype.kind in "biu" and not numpy.array_equal(array, given):
            raise InputError(
                f"a buffer of {self.dtype} cannot hold {given[array != given].flat[0]}"
            )
        target = self._from(offset, array)
        try:
            whole = numpy.broadcast_to(array, target.shape)
        except ValueError:
            raise InputError(f"a buffer of shape {self.shape} cannot take {array.shape}") from None
        target._copy(numpy.ascontiguousarray(whole), False)

    def __setitem__(self, index: Index, contents: ArrayLike) -> None:
        self[index].write(contents)

    @overload
    def read(self, *, offset: SupportsIndex | None = None) -> NDArray[Any]: ...
    @overload
    def read(self, out: Out, offset: SupportsIndex | None = None) -> Out: ...
    def read(self, out: Any = None, offset: SupportsIndex | None = None) -> Any:
        """A copy, once earlier launches have ended. `out` is a host array of its type.

        That must have the buffer's size, unless there is an `offset`.
        """
        import numpy

        if out is not None:
            self._from(offset, out)._transfer(out, True, None)
            return out
        self._require_numpys_type()
        shape = self.shape if offset is None else max(self.size - operator.index(offset), 0)
        out = numpy.empty(shape, self.dtype)
        self._from(offset, out)._copy(out, True)
        return out

    def write_async(
        self, source: object, stream: object, offset: SupportsIndex | None = None
    ) -> None:
        """Copies a host array or another buffer of its type, in its turn on the stream."""
        target, queue = self._from(offset, source), 0 if stream is None else stream
        if isinstance(source, Buffer):
            target._copy_from(source, queue)
        else:
            target._transfer(source, False, queue)
            keep_until_copied(source, self.device)

    def read_async(self, out: object, stream: object, offset: SupportsIndex | None = None) -> None:
        """Copies to a host array of its type, in its turn on the stream."""
        self._from(offset, out)._transfer(out, True, 0 if stream is None else stream)
        keep_until_copied(out, self.device)

    def _require_numpys_type(self) -> None:
        if not hasattr(self.dtype, "kind"):
            raise InputError(f"NumPy has no {self.dtype}; copy its bits, through view()")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InputError("a buffer can only be read by copying it")
        return self.read().astype(dtype or self.dtype, copy=False)

    def __repr__(self) -> str:
        return f"<ktune.Buffer {self.shape} of {self.dtype} on {self.device.id}>"
