"""Reads the sensors of an NVIDIA GPU, through the package nvidia-ml-py. It sets nothing."""

import importlib
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

from ktune.kernel_tuner.observers.observer import BenchmarkObserver

_OF_POWER = ("nvml_power", "nvml_energy", "power_readings")
_OF_STATE = ("core_freq", "mem_freq", "temperature")


class _PowerObserver(BenchmarkObserver):
    """Watches launches that follow each other for `continuous_duration` seconds."""

    def __init__(self, wanted: Sequence[str], watts: Callable[[], float], seconds: float) -> None:
        self._wanted, self._watts, self.continuous_duration = wanted, watts, seconds
        self.results: dict[str, Any] = {}

    def after_start(self) -> None:
        self._start = time.perf_counter()
        self._readings = [[0.0, self._watts()]]

    def during(self) -> None:
        now = time.perf_counter() - self._start
        if now - self._readings[-1][0] > 0.01:
            self._readings.append([now, self._watts()])

    def get_results(self) -> dict[str, Any]:
        power = statistics.median(watts for _, watts in self._readings)
        values = power, power * self.results["time"] / 1000, self._readings
        return {k: v for k, v in zip(_OF_POWER, values, strict=True) if k in self._wanted}


class NVMLObserver(BenchmarkObserver):
    """Gives watts, the joules of one launch, megahertz and degrees Celsius."""

    def __init__(
        self,
        observables: Sequence[str],
        device: int | None = None,
        save_all: bool = False,
        nvidia_smi_fallback: str | None = None,
        use_locked_clocks: bool = False,
        continuous_duration: float = 1,
    ) -> None:
        for name in observables:
            if name not in _OF_POWER + _OF_STATE:
                raise ValueError(f"NVMLObserver has no {name}, only {_OF_POWER + _OF_STATE}")
        self._nvml = importlib.import_module("pynvml")
        self._index, self._save_all = device, save_all
        self._readings: dict[str, list[float]] = {n: [] for n in observables if n in _OF_STATE}
        if any(name in _OF_POWER for name in observables):
            self.continuous_observer = _PowerObserver(observables, self._watts, continuous_duration)

    def register_device(self, dev: Any) -> None:
        if self._index is None and "pci_bus_id" not in dev.env:
            raise ValueError(f"NVMLObserver cannot tell which GPU {dev.name} is; give `device`")
        self._nvml.nvmlInit()
        self._gpu = (
            self._nvml.nvmlDeviceGetHandleByPciBusId(dev.env["pci_bus_id"])
            if self._index is None
            else self._nvml.nvmlDeviceGetHandleByIndex(self._index)
        )

    def _watts(self) -> float:
        return float(self._nvml.nvmlDeviceGetPowerUsage(self._gpu)) / 1000

    def after_start(self) -> None:
        nvml = self._nvml
        sensors = {
            "core_freq": (nvml.nvmlDeviceGetClockInfo, nvml.NVML_CLOCK_GRAPHICS),
            "mem_freq": (nvml.nvmlDeviceGetClockInfo, nvml.NVML_CLOCK_MEM),
            "temperature": (nvml.nvmlDeviceGetTemperature, nvml.NVML_TEMPERATURE_GPU),
        }
        for name, readings in self._readings.items():
            read, sensor = sensors[name]
            readings.append(read(self._gpu, sensor))

    def get_results(self) -> dict[str, Any]:
        taken, self._readings = self._readings, {name: [] for name in self._readings}
        found: dict[str, Any] = {name: statistics.fmean(each) for name, each in taken.items()}
        return found | {f"{name}s": each for name, each in taken.items() if self._save_all}
