"""Kernel Tuner's interface, for scripts that were written for it. See docs/kernel-tuner.md."""

from typing import Any

from ktune.kernel_tuner import accuracy, file_utils, observers, strategies, util
from ktune.kernel_tuner._run_kernel import run_kernel
from ktune.kernel_tuner._tune_kernel import tune_kernel

__all__ = ["accuracy", "file_utils", "observers", "run_kernel", "strategies", "tune_kernel", "util"]

__version__ = "1.5.0"  # The release whose interface this is.

_ALTERNATIVES = {
    "tune_kernel_T1": "give the T1 file to ktune.tune()",
    "tune_cache": "give the file to `ktune replay`, or to tune_kernel with simulation_mode=True",
    "store_results": "Function.tune() stores its winner in ktune's cache",
    "create_device_targets": "Function.launch() takes the winner for its device from the cache",
}


def __getattr__(name: str) -> Any:
    if name not in _ALTERNATIVES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    raise NotImplementedError(f"ktune has no equivalent of {name}; {_ALTERNATIVES[name]}")
