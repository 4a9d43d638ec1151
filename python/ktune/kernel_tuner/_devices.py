"""Finds the device that a script's `lang`, `device` and `platform` mean."""

import ctypes
import itertools
import os
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from ktune import Device, InputError, __version__

Language = Literal["cuda", "hip", "opencl", "c++"]

LANGUAGES: dict[str, Language] = {
    "CUDA": "cuda",
    "CUPY": "cuda",
    "NVCUDA": "cuda",
    "PYCUDA": "cuda",
    "HIP": "hip",
    "OPENCL": "opencl",
    "C": "c++",
}
_CPU, _GPU, _ANY = 2, 4, 0xFFFFFFFF  # OpenCL's types of devices.


def select_device(language: Language, device: int, platform: int) -> Device:
    if language == "c++":
        return Device.select("host")
    if os.environ.get("KTUNE_DEVICE"):
        return Device.select()
    if language == "opencl":
        return _opencl_device(device, platform)
    return Device.select(f"hip:{device},cuda:{device}" if language == "hip" else f"cuda:{device}")


def _opencl_device(device: int, platform: int) -> Device:
    """A script counts as PyOpenCL's own loader does, and the system's may have another order."""
    Device.select("opencl")  # If there is none, ktune says why.
    loader = ctypes.CDLL("libOpenCL.so.1")

    def devices_of(owner: int, kind: int) -> list[int]:
        return _handles(
            partial(loader.clGetDeviceIDs, ctypes.c_void_p(owner), ctypes.c_uint64(kind))
        )

    platforms = sorted(
        dict.fromkeys(_handles(loader.clGetPlatformIDs)),
        key=lambda owner: [-len(devices_of(owner, kind)) for kind in (_GPU, _CPU, _ANY)],
    )
    handle = _pick(devices_of(_pick(platforms, platform, "platform"), _ANY), device, "device")
    candidates = (Device.select(f"opencl:{index}") for index in itertools.count())
    return next(each for each in candidates if each.native.device == handle)


def _handles(list_them: Callable[..., int]) -> list[int]:
    count = ctypes.c_uint32()
    list_them(0, None, ctypes.byref(count))
    handles = (ctypes.c_size_t * count.value)()
    list_them(count, handles, None)
    return list(handles)


def _pick(handles: list[int], index: int, role: str) -> int:
    if not 0 <= index < len(handles):
        raise InputError(f"{role}={index}, but the number of OpenCL {role}s is {len(handles)}")
    return handles[index]


def environment(device: Device) -> dict[str, Any]:
    """What the `env` of a search says of its device."""
    info = device.info
    env = {"device_name": info.name, "driver_version": info.driver, "ktune_version": __version__}
    if info.pci_address:
        env["pci_bus_id"] = info.pci_address
    if info.backend == "cuda":
        env["compute_capability"] = "".join(filter(str.isdigit, device.target))
    return env
