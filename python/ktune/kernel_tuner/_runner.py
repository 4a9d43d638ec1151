"""Compiles configurations side by side, and checks and times them in order."""

import itertools
import math
import os
import time
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from ktune import DeviceError, Error, InputError, Kernel
from ktune.kernel_tuner._benchmark import Benchmark
from ktune.kernel_tuner._formulas import Params, Shape
from ktune.kernel_tuner._program import Program, needs_too_much_shared
from ktune.kernel_tuner._source import Unit
from ktune.kernel_tuner._verification import Verification
from ktune.kernel_tuner.util import (
    CompilationFailedConfig,
    ErrorConfig,
    InvalidConfig,
    Result,
    RuntimeFailedConfig,
    get_config_string,
    get_instance_string,
)

CORES = len(os.sched_getaffinity(0))

_MOST_REMEMBERED = 1024
_LACKS_RESOURCES = (
    *("too many resources", "OUT_OF_RESOURCES", "INVALID_WORK_GROUP_SIZE"),
    "bytes of __local memory",
)
_USUAL_SHARED_BYTES = 48 << 10


@dataclass(frozen=True)
class _Pending:
    params: Params
    shape: Shape
    compiled: Future[Kernel] | None  # None if the block is too large for the device.


class _Skipped(Exception):
    def __init__(self, error: ErrorConfig, reason: str) -> None:
        self.error, self.reason = error, reason


class Runner:
    def __init__(
        self, program: Program, verification: Verification, benchmark: Benchmark, verbose: bool
    ) -> None:
        self._program, self._verification, self._benchmark = program, verification, benchmark
        self._verbose = verbose
        self._compiles: dict[Unit, Future[Kernel]] = {}

    def run(self, configs: Iterable[Params]) -> Generator[Result, None, None]:
        """The measurements of each. Closing the generator drops the compiles that wait."""
        # A CPU takes turns at compiling a batch and timing it.
        is_processor = self._program.info.type == "cpu"
        ahead = (2 if is_processor else 8) * CORES
        waiting = iter(configs)
        pending: deque[_Pending] = deque()
        pool = ThreadPoolExecutor(CORES, "ktune-compile")
        try:
            while True:
                if not (is_processor and pending):
                    more = itertools.islice(waiting, ahead - len(pending))
                    pending.extend(self._order(pool, params) for params in more)
                if not pending:
                    return
                yield self._try(pending[0], pending if is_processor else ())
                pending.popleft()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            self._compiles.clear()

    def _order(self, pool: ThreadPoolExecutor, params: Params) -> _Pending:
        program = self._program
        shape = program.geometry.shape(params)
        is_launched = program.source.language != "c++"
        if is_launched and math.prod(shape.block) > program.info.limits.max_threads:
            return _Pending(params, shape, None)
        unit = program.unit(params, shape)
        if unit not in self._compiles:
            if len(self._compiles) == _MOST_REMEMBERED:
                del self._compiles[next(iter(self._compiles))]
            self._compiles[unit] = pool.submit(program.compile, unit, shape.block)
        return _Pending(params, shape, self._compiles[unit])

    def _try(self, trial: _Pending, awaited: Iterable[_Pending]) -> Result:
        spent = dict.fromkeys(["compile_time", "verification_time", "benchmark_time"], 0.0)
        try:
            return self._measure(trial, awaited, spent) | spent
        except _Skipped as skipped:
            if self._verbose:
                print(
                    f"skipping config {get_instance_string(trial.params)} reason: {skipped.reason}"
                )
            return {"__error__": skipped.error} | spent
        except Error as error:
            error.add_note(f"{self._program.source.name} had {get_config_string(trial.params)}")
            raise

    def _measure(
        self, trial: _Pending, awaited: Iterable[_Pending], spent: dict[str, float]
    ) -> Result:
        if trial.compiled is None:
            raise _Skipped(InvalidConfig(), "too many threads per block")
        program = self._program
        values = program.arguments.on_device(trial.params)
        start = time.perf_counter()

        def charge(part: str) -> None:
            nonlocal start
            before, start = start, time.perf_counter()
            spent[part] = 1000 * (start - before)

        try:
            wait([each.compiled for each in awaited if each.compiled])
            function = program.load(trial.compiled.result())
        except Error as error:
            if not needs_too_much_shared(error):
                raise
            raise _Skipped(CompilationFailedConfig(), "too much shared memory used") from None
        finally:
            charge("compile_time")
        try:
            plan = program.plan(function, trial.shape)
        except InputError as error:
            raise _Skipped(RuntimeFailedConfig(), str(error)) from None
        launch = program.bind(function, plan, values)
        try:
            if self._verification.is_wanted:
                self._verification.check(trial.params, values, launch.time)
                charge("verification_time")
            found = self._benchmark.measure(trial.params, launch, self._verification.is_wanted)
        except Error as error:
            lacks_room = any(words in str(error) for words in _LACKS_RESOURCES) or (
                program.info.backend == "cuda"
                and (plan.resources.shared_bytes or 0) > _USUAL_SHARED_BYTES
            )
            if not (isinstance(error, DeviceError) and lacks_room):
                raise
            raise _Skipped(RuntimeFailedConfig(), str(error)) from None
        charge("benchmark_time")
        return found
