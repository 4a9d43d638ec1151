"""Compiles, caches and tunes CUDA, HIP, OpenCL and C/C++ kernels at run time."""

import importlib
from typing import Any

from ktune import _native
from ktune._default import build, default_session, devices, get, tune
from ktune._native import (
    Device,
    Event,
    Function,
    Kernel,
    Launches,
    Plan,
    Session,
    StepPlan,
    Stream,
    raw,
    strided,
    write_results,
)
from ktune.buffer import Buffer
from ktune.errors import CacheError, CompileError, DeviceError, Error, InputError, TuningError
from ktune.geometry import Block, Grid
from ktune.host_memory import pinned
from ktune.results import (
    Advice,
    BuildReport,
    BuildResult,
    CacheCounts,
    DeviceInfo,
    ExportReport,
    Metrics,
    Outputs,
    Progress,
    Record,
    SourceChange,
    Survey,
    Trial,
    TuneReport,
    TuneResult,
)
from ktune.steps import Step, StepFunction, step
from ktune.views import View, view

__all__ = [
    "Block",
    "Buffer",
    "BuildReport",
    "BuildResult",
    "CacheCounts",
    "ExportReport",
    "CacheError",
    "CompileError",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Error",
    "Event",
    "Function",
    "Grid",
    "InputError",
    "Kernel",
    "Launches",
    "Metrics",
    "Outputs",
    "Plan",
    "Progress",
    "Record",
    "Session",
    "Step",
    "StepFunction",
    "StepPlan",
    "Stream",
    "Survey",
    "Trial",
    "TuneReport",
    "Advice",
    "SourceChange",
    "TuneResult",
    "TuningError",
    "View",
    "build",
    "default_session",
    "devices",
    "get",
    "pinned",
    "raw",
    "step",
    "strided",
    "tune",
    "view",
    "write_results",
]
__version__ = _native.version


def __getattr__(name: str) -> Any:
    # These two take a while to import, and the first needs PyTorch.
    if name in ("torch", "kernel_tuner"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load_ipython_extension(shell: Any) -> None:
    """For `%load_ext ktune`."""
    from ktune._magics import Magics

    shell.ktune_magics = Magics(shell)


def unload_ipython_extension(shell: Any) -> None:
    shell.ktune_magics.close()
