"""The host's side of copies that are not waited for."""

from __future__ import annotations

import math
import weakref
from typing import TYPE_CHECKING, Any

from ktune._native import Device, PinnedBytes, read_device
from ktune.options import Where
from ktune.views import Shape, to_shape

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray


class _Pinned(PinnedBytes):
    __array_interface__: dict[str, object]


def pinned(device: Where, shape: Shape, dtype: DTypeLike) -> NDArray[Any]:
    """A NumPy array, not initialised, that the device can copy to and from by itself."""
    import numpy

    own = numpy.dtype(dtype)
    shape = to_shape(shape, own)
    size = max(math.prod(shape) * own.itemsize, 1)
    memory = _Pinned(read_device(device), size)
    memory.__array_interface__ = {
        "version": 3,
        "data": (memory.address, False),
        "shape": (size,),
        "typestr": "|u1",
    }
    return numpy.frombuffer(numpy.asarray(memory), own, math.prod(shape)).reshape(shape)


_watched: dict[int, list[Device]] = {}


def _wait_before_freeing(key: int) -> None:
    for device in _watched.pop(key):
        device.synchronize()


def keep_until_copied(array: object, device: Device) -> None:
    """Has the array's memory wait for the device before it is freed, as pinned memory does."""
    holder, each = None, array
    while each is not None:
        if isinstance(each, _Pinned):
            return
        if type(each).__weakrefoffset__:
            holder = each
        each = next((getattr(each, n) for n in ("base", "_base", "obj") if hasattr(each, n)), None)
    if holder is None:
        device.synchronize()
    elif id(holder) not in _watched:
        _watched[id(holder)] = [device]
        weakref.finalize(holder, _wait_before_freeing, id(holder)).atexit = False
    elif device not in _watched[id(holder)]:
        _watched[id(holder)].append(device)
