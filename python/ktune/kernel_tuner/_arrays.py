"""Copies between a script's arrays, of NumPy, CuPy or PyTorch, and a device."""

import sys
from typing import Any

import numpy
from numpy.typing import NDArray

from ktune import Buffer, Device


def _is_of(value: object, library: str, name: str) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], name))


def is_tensor(value: object) -> bool:
    return _is_of(value, "torch", "Tensor")


def is_on_gpu(value: Any) -> bool:
    return _is_of(value, "cupy", "ndarray") or (is_tensor(value) and value.is_cuda)


def is_array(value: object) -> bool:
    return isinstance(value, numpy.ndarray) or is_tensor(value) or is_on_gpu(value)


def to_numpy(value: Any) -> NDArray[Any]:
    """Floats that NumPy lacks become float32."""
    if is_tensor(value):
        tensor = value.detach().cpu()
        is_foreign = tensor.is_floating_point() and "torch.float" not in str(tensor.dtype)
        value = (tensor.float() if is_foreign or "float8" in str(tensor.dtype) else tensor).numpy()
    return numpy.asarray(value.get() if is_on_gpu(value) else value)


def _order(array: Any) -> Any:
    """A kernel sees the elements as they lie in memory."""
    return "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"


def bytes_of(value: Any) -> NDArray[Any]:
    if is_tensor(value):
        flat = value.detach().cpu().contiguous().reshape(-1)
        return numpy.asarray(flat.view(sys.modules["torch"].uint8).numpy())
    array = value.get(order=_order(value)) if is_on_gpu(value) else numpy.asarray(value)
    return numpy.asarray(array.ravel(_order(array)).view(numpy.uint8))


class DeviceArray:
    """The device's copy of a script's array."""

    def __init__(self, device: Device, original: Any) -> None:
        self.original = original
        self.buffer = Buffer(device, bytes_of(original))
        self._first: Buffer | None = None

    def restore(self) -> None:
        """Gives it the original's contents again."""
        if self._first is None and self.has_room_for_copy():
            self._first = Buffer(self.buffer.device, bytes_of(self.original))
        if self._first is None:
            self.buffer.write(bytes_of(self.original))
        else:
            self.buffer.write_async(self._first, None)

    def has_room_for_copy(self) -> bool:
        """Whether a further buffer of its size would save time, and leave most memory free."""
        device = self.buffer.device
        free = device.free_bytes() or device.info.memory_bytes // 4
        return device.info.backend != "host" and 4 * self.buffer.nbytes < free

    def read(self) -> Any:
        """Its contents, in the original's type and shape: as a NumPy array or a CPU's tensor."""
        raw, like = self.buffer.read(), self.original
        if is_tensor(like):
            return sys.modules["torch"].from_numpy(raw).view(like.dtype).reshape(like.shape)
        return raw.view(like.dtype).reshape(like.shape, order=_order(like))

    def read_like(self, model: Any) -> Any:
        """The same, on the GPU if `model` is there."""
        contents = self.read()
        if is_tensor(contents):
            return contents.to(model.device) if is_tensor(model) else contents
        is_cupy = is_on_gpu(model) and not is_tensor(model)
        return sys.modules["cupy"].asarray(contents) if is_cupy else contents
