"""Times a configuration, and lets a script's observers watch."""

import math
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from ktune.kernel_tuner._formulas import Params
from ktune.kernel_tuner._program import Launch
from ktune.kernel_tuner.util import Result

T = TypeVar("T")

# After a launch this long, the next gains nothing from another to warm up.
_SELF_WARMING_MS = 20
_LEAST_MS = 0.1  # What a launch counts for in warming up, however short it is.
_HICCUP = 1.5
_POLL_SECONDS = 1e-4


@dataclass
class ObservedDevice:
    """What an observer's `dev` tells."""

    name: str
    env: dict[str, Any]
    iterations: int
    num_regs: int | None = None

    @property
    def func(self) -> "ObservedDevice":
        """Observers ask the back end's function for its `num_regs`."""
        return self


def make_observers(given: Sequence[Any] | None, **settings: Any) -> list[Any]:
    """An item may also be a function of the settings that makes an observer."""
    made = [each if hasattr(each, "get_results") else each(settings) for each in given or ()]
    for observer in made:
        if not hasattr(observer, "register_device"):
            raise TypeError(f"`observers` has {observer!r}, which is no BenchmarkObserver")
    return made


def _watch(observers: Sequence[Any], work: Callable[[], T]) -> T:
    if not observers:
        return work()
    for observer in observers:
        observer.before_start()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(work)
        for observer in observers:
            observer.after_start()
        while not running.done():
            for observer in observers:
                observer.during()
            wait([running], _POLL_SECONDS)
    for observer in observers:
        observer.after_finish()
    return running.result()


def _is_prologue(observer: Any) -> bool:
    # By name, since it may be one of Kernel Tuner's own.
    return any(base.__name__ == "PrologueObserver" for base in type(observer).__mro__)


class Benchmark:
    def __init__(self, device: ObservedDevice, observers: Sequence[Any]) -> None:
        if device.iterations < 1:
            raise ValueError(f"iterations must be at least 1, not {device.iterations}")
        self._device, self._observers = device, observers
        self._warming_ms: float = _SELF_WARMING_MS
        for observer in observers:
            observer.register_device(device)

    def measure(self, params: Params, launch: Launch, is_warm: bool) -> Result:
        """The mean `time` of the `times`, and what the observers add."""
        self._device.num_regs = launch.plan.resources.registers
        # An idle GPU has lowered its clocks, which would count against the first configuration.
        while self._warming_ms > 0:
            self._warming_ms -= max(launch.time(), _LEAST_MS)
            is_warm = True
        if self._observers:
            return self._observe(params, launch)
        times = [] if is_warm or (first := launch.time()) < _SELF_WARMING_MS else [first]
        times += [launch.time() for _ in range(self._device.iterations - len(times))]
        # The compilers keep every core busy, and one launch that was held up would spoil a mean.
        limit = _HICCUP * statistics.median(times)
        times = [time if time <= limit else launch.time() for time in times]
        return {"time": statistics.fmean(times), "times": times}

    def _observe(self, params: Params, launch: Launch) -> Result:
        found: Result = {}
        launch.time()
        for observer in self._observers:
            observer.register_configuration(params)
        for observer in filter(_is_prologue, self._observers):
            _watch([observer], launch.time)
            found |= observer.get_results()
        usual = [each for each in self._observers if not _is_prologue(each)]
        times = [_watch(usual, launch.time) for _ in range(self._device.iterations)]
        for observer in usual:
            found |= observer.get_results()
        found |= {"time": statistics.fmean(times), "times": times}
        return found | self._observe_continuously(launch, found)

    def _observe_continuously(self, launch: Launch, so_far: Result) -> Result:
        """A sensor of power is too slow for a single launch."""
        sensors = [
            o.continuous_observer for o in self._observers if hasattr(o, "continuous_observer")
        ]
        if not sensors:
            return {}
        seconds = max(sensor.continuous_duration for sensor in sensors)
        for sensor in sensors:
            sensor.results = so_far

        def keep_busy() -> None:
            for _ in range(math.ceil(1000 * seconds / so_far["time"])):
                launch.plan.launch(*launch.arguments)
            launch.time()

        _watch(sensors, keep_busy)
        return {key: value for sensor in sensors for key, value in sensor.get_results().items()}
