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
_CL_DEVICE_TYPE_ALL = ctypes.c_uint64(0xFFFFFFFF)


def select_device(language: Language, device: int, platform: int) -> Device:
    if language == "c++":
        return Device.select("host")
    if os.environ.get("KTUNE_DEVICE"):
        return Device.select()
    if language == "opencl":
        return _opencl_device(device, platform)
    return Device.select(f"hip:{device},cuda:{device}" if language == "hip" else f"cuda:{device}")


def _opencl_device(device: int, platform: int) -> Device:
    """A script counts in the loader's order, whereas ktune puts the GPUs first."""
    Device.select("opencl")  # If there is none, ktune says why.
    loader = ctypes.CDLL("libOpenCL.so.1")
    chosen = _pick(loader.clGetPlatformIDs, platform, "platform")
    list_devices = partial(loader.clGetDeviceIDs, ctypes.c_void_p(chosen), _CL_DEVICE_TYPE_ALL)
    handle = _pick(list_devices, device, "device")
    candidates = (Device.select(f"opencl:{index}") for index in itertools.count())
    return next(each for each in candidates if each.native.device == handle)


def _pick(list_handles: Callable[..., int], index: int, role: str) -> int:
    count = ctypes.c_uint32()
    list_handles(0, None, ctypes.byref(count))
    if not 0 <= index < count.value:
        raise InputError(f"{role}={index}, but the number of OpenCL {role}s is {count.value}")
    handles = (ctypes.c_void_p * count.value)()
    list_handles(count, handles, None)
    return handles[index] or 0


def environment(device: Device) -> dict[str, Any]:
    """What the `env` of a search says of its device."""
    info = device.info
    env = {"device_name": info.name, "driver_version": info.driver, "ktune_version": __version__}
    if info.pci_address:
        env["pci_bus_id"] = info.pci_address
    if info.backend == "cuda":
        env["compute_capability"] = "".join(filter(str.isdigit, device.target))
    return env
