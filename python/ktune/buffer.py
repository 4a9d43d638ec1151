"""Arrays that stay on a device between launches."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from ktune._native import Device, Memory
from ktune.errors import InputError
from ktune.results import DeviceInfo

# NumPy is imported where it is used, so that the ktune command starts without it.
if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

Out = TypeVar("Out")


class Buffer(Memory):
    """An array in a device's memory, with a NumPy `shape` and `dtype`."""

    def __init__(self, device: Device | DeviceInfo | str, contents: ArrayLike) -> None:
        import numpy

        array = numpy.asarray(contents)
        self._allocate(device, array.shape, array.dtype)
        self.write(array)

    @classmethod
    def empty(
        cls, device: Device | DeviceInfo | str, shape: int | Iterable[int], dtype: DTypeLike
    ) -> Self:
        """One whose elements are not initialised."""
        buffer = cls.__new__(cls)
        buffer._allocate(device, shape if isinstance(shape, Iterable) else [shape], dtype)
        return buffer

    def _allocate(
        self, device: Device | DeviceInfo | str, shape: Iterable[int], dtype: DTypeLike
    ) -> None:
        import numpy

        self.shape = tuple(map(operator.index, shape))
        self.dtype = numpy.dtype(dtype)
        if min(self.shape, default=0) < 0 or self.size >= 2**63:
            raise InputError(f"a buffer cannot have the shape {self.shape}")
        if not isinstance(device, Device):
            device = Device.select(device if isinstance(device, str) else device.id)
        super().__init__(device, self.size, self.dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def write(self, contents: ArrayLike) -> None:
        """Assigns to every element, once earlier launches have ended. Only reals are rounded."""
        import numpy

        given = numpy.asarray(contents, None if self.dtype.kind in "biuf" else self.dtype)
        if given.dtype.kind == "c" and self.dtype.kind != "c":
            raise InputError(f"a buffer of {self.dtype} cannot take complex numbers")
        with numpy.errstate(invalid="ignore"):
            array = given.astype(self.dtype, copy=False)
        if array is not given and self.dtype.kind in "biu" and not numpy.array_equal(array, given):
            raise InputError(
                f"a buffer of {self.dtype} cannot hold {given[array != given].flat[0]}"
            )
        try:
            whole = numpy.broadcast_to(array, self.shape)
        except ValueError:
            raise InputError(f"a buffer of shape {self.shape} cannot take {array.shape}") from None
        self._copy(numpy.ascontiguousarray(whole), False)

    @overload
    def read(self) -> NDArray[Any]: ...
    @overload
    def read(self, out: Out) -> Out: ...
    def read(self, out: Any = None) -> Any:
        """A copy, once earlier launches have ended. `out` is a host array of its type and size."""
        import numpy

        if out is None:
            out = numpy.empty(self.shape, self.dtype)
            self._copy(out, True)
        else:
            self._read_into(out)
        return out

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InputError("a buffer can only be read by copying it")
        return self.read().astype(dtype or self.dtype, copy=False)

    def __repr__(self) -> str:
        return f"<ktune.Buffer {self.shape} of {self.dtype} on {self.device.id}>"
