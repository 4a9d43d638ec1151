"""A script's arguments, as a launch takes them.

Kernel Tuner passes an array's bytes whatever the kernel's signature says, and only warns.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy

from ktune import Device
from ktune.kernel_tuner._arrays import DeviceArray, is_array, is_on_gpu
from ktune.kernel_tuner._formulas import Params
from ktune.results import Parameter, Signature

_REALS = {"complex64": "float32", "complex128": "float64"}


def for_configuration(value: Any, params: Params) -> Any:
    """Chooses among the alternatives of a `Tunable`."""
    is_tunable = hasattr(value, "select_for_configuration")
    return value.select_for_configuration(params) if is_tunable else value


class Arguments:
    def __init__(self, device: Device, given: Sequence[Any], in_place: bool) -> None:
        """With `in_place`, arrays that are on the GPU already are not copied."""
        self._device, self._given = device, list(given)
        self._in_place = in_place and device.info.backend in ("cuda", "hip")
        self._copies: dict[tuple[int, int], DeviceArray] = {}
        self._warnings: set[str] = set()

    def chosen(self, params: Params) -> list[Any]:
        return [for_configuration(each, params) for each in self._given]

    def on_device(self, params: Params) -> list[Any]:
        """Each array is a DeviceArray, which is the same one for all configurations."""
        values = self.chosen(params)
        for index, value in enumerate(values):
            if is_array(value) and not (self._in_place and is_on_gpu(value)):
                if (index, id(value)) not in self._copies:
                    self._copies[index, id(value)] = DeviceArray(self._device, value)
                values[index] = self._copies[index, id(value)]
        return values

    def for_launch(self, values: Sequence[Any], signature: Signature) -> list[Any]:
        taken = signature.parameters
        if len(values) > len(taken):
            self._warn(f"{signature.name} takes only {len(taken)} of the {len(values)} arguments")
        return [self._convert(*pair) for pair in zip(values, taken, strict=False)]

    def _convert(self, value: Any, parameter: Parameter) -> Any:
        if isinstance(value, DeviceArray):
            if parameter.kind == "value":  # A vector or a structure.
                return value.original
            given = str(value.original.dtype).removeprefix("torch.")
            if parameter.scalar not in ("other", given, _REALS.get(given)):
                self._warn(f"{parameter.name} is a {parameter.spelling}, but is given {given}")
            return value.buffer.view("void")
        if parameter.kind == "local" and type(value).__name__ == "LocalMemory":
            return -(-value.size // max(parameter.size, 1))
        if type(value).__name__ == "TextureObject":
            return value.ptr
        is_integer = isinstance(value, numpy.integer) and "int" in parameter.scalar
        if is_integer and parameter.kind == "value" and value.itemsize == parameter.size:
            return value.astype(parameter.scalar)  # The sign may differ.
        return value

    def _warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            warnings.warn(message, stacklevel=2)
