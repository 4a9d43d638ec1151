"""Reads the sensors of an NVIDIA GPU, through the package nvidia-ml-py. It sets nothing."""

import importlib
import statistics
import time
from collections.abc import Sequence
from typing import Any

from ktune.kernel_tuner.observers.observer import BenchmarkObserver

_OF_POWER = ("nvml_power", "nvml_energy", "power_readings")
_OF_STATE = ("core_freq", "mem_freq", "temperature")


class _PowerObserver(BenchmarkObserver):
    """Watches launches that follow each other for `continuous_duration` seconds."""

    def __init__(self, wanted: Sequence[str], parent: "NVMLObserver", seconds: float) -> None:
        self._wanted, self._parent, self.continuous_duration = wanted, parent, seconds
        self.results: dict[str, Any] = {}

    def after_start(self) -> None:
        self._start = time.perf_counter()
        self._readings = [[0.0, self._parent.read_power()]]
        self._parent.after_start()

    def during(self) -> None:
        now = time.perf_counter() - self._start
        if now - self._readings[-1][0] > 0.01:
            self._readings.append([now, self._parent.read_power()])
            self._parent.after_start()

    def get_results(self) -> dict[str, Any]:
        power = statistics.median(watts for _, watts in self._readings)
        values = power, power * self.results["time"] / 1000, self._readings
        found = {k: v for k, v in zip(_OF_POWER, values, strict=True) if k in self._wanted}
        return found | {f"pwr_{name}": state for name, state in self._parent.get_results().items()}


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
            self.continuous_observer = _PowerObserver(observables, self, continuous_duration)

    def register_device(self, dev: Any) -> None:
        self._nvml.nvmlInit()
        if self._index is not None:
            self._gpu = self._nvml.nvmlDeviceGetHandleByIndex(self._index)
            return
        try:
            self._gpu = self._nvml.nvmlDeviceGetHandleByPciBusId(dev.env["pci_bus_id"])
        except (KeyError, self._nvml.NVMLError) as error:
            raise ValueError(f"NVMLObserver cannot find {dev.name}; give it `device`") from error

    def read_power(self) -> float:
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
