"""PyOpenCL's arrays, buffers and queues. Whoever has one of them has already imported it."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from ktune.errors import InputError

if TYPE_CHECKING:
    from ktune._native import Device

# An array and its slices share a list of events, by whose identity they are kept here.
Used = dict[int, tuple[list[Any], bool]]


class Facts(NamedTuple):
    handle: int
    whole_bytes: int
    offset: int
    bytes: int
    dtype: object
    row: int
    contiguous: bool
    read_only: bool
    context: int
    queue: int


def describe(given: Any) -> Facts:
    cl = sys.modules["pyopencl"]
    is_array = hasattr(given, "base_data")
    buffer = given.base_data if is_array else given
    if buffer is None:
        return Facts(0, 0, 0, 0, given.dtype, 0, True, False, 0, 0)
    if not isinstance(buffer, cl.MemoryObjectHolder):
        raise InputError("it is in shared virtual memory; give the array a pyopencl.Buffer")
    if buffer.type != cl.mem_object_type.BUFFER:
        raise InputError("it is an image; images and samplers need the C++ API")
    size, read_only = buffer.size, bool(buffer.flags & cl.mem_flags.READ_ONLY)
    whole = Facts(
        buffer.int_ptr, size, 0, size, None, 0, True, read_only, buffer.context.int_ptr, 0
    )
    if not is_array:
        return whole
    return whole._replace(
        offset=int(given.offset),
        bytes=int(given.nbytes),
        dtype=given.dtype,
        row=int(given.shape[-1]) if given.ndim > 1 else 0,
        contiguous=bool(given.flags.c_contiguous),
        queue=given.queue.int_ptr if given.queue else 0,
    )


def add_array(used: Used, array: Any, written: bool) -> None:
    if (events := getattr(array, "events", None)) is not None:
        used[id(events)] = events, written or used.get(id(events), (events, False))[1]


def wait_for_arrays(used: Used, queue: int) -> None:
    """Orders the queue after their earlier work, which may be on other queues."""
    if awaited := [event for events, _ in used.values() for event in events]:
        cl = sys.modules["pyopencl"]
        cl.enqueue_barrier(cl.CommandQueue.from_int_ptr(queue), wait_for=awaited)


def mark_written(used: Used, queue: int) -> None:
    """Has PyOpenCL's later work on them wait for the launch, which followed their other events."""
    if written := [events for events, is_written in used.values() if is_written]:
        cl = sys.modules["pyopencl"]
        own = cl.CommandQueue.from_int_ptr(queue)
        marker = cl.enqueue_marker(own)
        own.flush()  # Another queue may wait only for work that has been submitted.
        for events in written:
            events[:] = [marker]


def _require_queue(value: Any, what: str) -> None:
    if not isinstance(value, getattr(sys.modules.get("pyopencl"), "CommandQueue", ())):
        raise InputError(f"`{what}` must be a queue of PyOpenCL's, not a {type(value).__name__}")


def queue_handle(queue: Any, context: int) -> int:
    _require_queue(queue, "stream")
    if queue.context.int_ptr != context:
        raise InputError("`stream` is in another OpenCL context; give ktune.get() it as the device")
    return int(queue.int_ptr)


# A session keeps its functions for each device, so a queue must give the same device each time.
_devices: dict[Any, Device] = {}


def device_of(queue: Any) -> Device:
    from ktune._native import Device

    _require_queue(queue, "device")
    if queue not in _devices:
        _devices[queue] = Device.adopt("opencl", stream=queue.int_ptr)
    return _devices[queue]
