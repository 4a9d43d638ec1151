"""What to tell someone whose cell ended in a device's error."""

from ktune._native import Device, devices_used
from ktune.errors import DeviceError


def _is_lost(device: Device) -> bool:
    try:
        # A context that is lost goes on failing, and any other reports a fault once.
        try:
            device.synchronize()
        except DeviceError:
            device.synchronize()
    except DeviceError:
        return True
    return False


def advice(error: BaseException) -> str:
    """Empty if the error has nothing to do with a device."""
    # A fault shows at the next wait, which may well be CuPy's or PyTorch's.
    theirs = any(word in f"{type(error).__name__} {error}" for word in ("CUDA", "HIP error"))
    if not isinstance(error, DeviceError) and not theirs:
        return ""
    if lost := [name for name, device in list(devices_used.items()) if _is_lost(device)]:
        return (
            f"ktune: a kernel faulted on {' and '.join(lost)}, which this process can no longer "
            "use. Look for an index out of bounds or a missing guard such as `if (i < n)`. Then "
            "restart Python (Kernel > Restart, or for MPI engines %ktune_mpi again) and run the "
            "cells again. What was compiled and tuned is still in the cache."
        )
    if not isinstance(error, DeviceError):
        return ""
    return (
        "ktune: the device still works, so there is no need to restart. Mend the cause above and "
        "run the cell again. If a kernel failed part way, fill its output arrays again first."
    )
