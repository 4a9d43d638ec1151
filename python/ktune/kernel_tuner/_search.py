"""Gathers and prints the results of a search."""

import contextlib
import time
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from ktune.kernel_tuner._cache_file import CacheFile
from ktune.kernel_tuner._formulas import Params, evaluate
from ktune.kernel_tuner._objectives import Objectives
from ktune.kernel_tuner._runner import CORES, Runner
from ktune.kernel_tuner._space import Position
from ktune.kernel_tuner._strategy import Strategy
from ktune.kernel_tuner.util import Result, get_config_string

_TRIAL_PARTS = ("compile_time", "verification_time", "benchmark_time")


def _refuse(configs: Iterable[Params]) -> Generator[Result, None, None]:
    """What a simulation has in place of a runner."""
    for params in configs:
        raise ValueError(f"simulation_mode needs {get_config_string(params)} in its cache")
    yield from ()


@dataclass
class Search:
    tune_params: Mapping[str, Sequence[Any]]
    metrics: Mapping[str, Any]
    objectives: Objectives
    runner: Runner | None  # None for a simulation, in which all comes from the cache.
    cache: CacheFile | None
    quiet: bool
    start: float
    results: list[Result] = field(default_factory=list)
    _strategy_ms: float = 0
    _simulated_ms: float = 0

    def run(self, space: Sequence[Position], strategy: Strategy) -> None:
        columns = list(self.tune_params.values())
        # A simulation has no compiles to wait for, and so learns from each result.
        compilers = CORES if self.runner else 1
        asked = time.perf_counter()
        for batch in strategy.batches(columns, space, self.objectives, self.results, compilers):
            self._strategy_ms += 1000 * (time.perf_counter() - asked)
            wanted = (p for p in self._configs(space, batch) if not self._is_cached(p))
            with contextlib.closing(
                (self.runner.run if self.runner else _refuse)(wanted)
            ) as measured:
                for params in self._configs(space, batch):
                    self._add(params, measured)
                    if self._elapsed_ms() > 1000 * strategy.time_limit:
                        return
            asked = time.perf_counter()

    def _configs(self, space: Sequence[Position], batch: Sequence[int]) -> Iterator[Params]:
        for index in batch:
            chosen = zip(self.tune_params.items(), space[index], strict=True)
            yield {name: values[place] for (name, values), place in chosen}

    def _is_cached(self, params: Params) -> bool:
        return self.cache is not None and params in self.cache

    def _elapsed_ms(self) -> float:
        return 1000 * (time.perf_counter() - self.start) + self._simulated_ms

    def _add(self, params: Params, measured: Iterator[Result]) -> None:
        is_new = not self._is_cached(params)
        if self.cache is not None and not is_new:
            result = self.cache[params]
            for part in _TRIAL_PARTS:
                result[part] = 0 if self.runner else result.get(part, 0)
                self._simulated_ms += result[part]
        else:
            result = params | next(measured)
        if "__error__" not in result:
            for name, formula in self.metrics.items():
                result[name] = evaluate(formula, result, f"the metric {name}")
            self.objectives.require_in(result)
        result |= {"timestamp": str(datetime.now(UTC)), "strategy_time": 0, "framework_time": 0}
        if is_new and self.cache is not None:
            self.cache.add(params, result)
        if is_new or not self.runner:
            self._print(result, ["time"])
        self.results.append(result)

    def _print(self, result: Result, measures: Sequence[str]) -> None:
        if not self.quiet:
            keys = [*self.tune_params, *measures, *self.metrics]
            print(get_config_string(result, keys, {"time": "ms"}))

    def conclude(self) -> dict[str, Any]:
        """Prints the best, and gives what `env` says of the search."""
        env = self._totals()
        names = self.objectives.names
        if not self.results:
            if not self.quiet:
                print("no results to report")
            return env
        best = env["best_config"] = self.objectives.best(self.results)
        if not self.quiet:
            subject = (
                f"CONFIGURATION FOR OBJECTIVE {names[0]}"
                if len(names) == 1
                else f"CONFIGURATIONS FOR OBJECTIVES: {names}"
            )
            print(f"\nBEST PERFORMING {subject}:")
        for result in best if isinstance(best, list) else [best]:
            self._print(result, names)
        return env

    def _totals(self) -> dict[str, Any]:
        totals = {part: sum(result[part] for result in self.results) for part in _TRIAL_PARTS}
        rest = max(self._elapsed_ms() - sum(totals.values()) - self._strategy_ms, 0)
        shared = {"strategy_time": self._strategy_ms, "framework_time": rest}
        for result in self.results:
            result |= {part: total / len(self.results) for part, total in shared.items()}
        env: dict[str, Any] = {f"total_{part}": ms for part, ms in (totals | shared).items()}
        if self.runner is None:
            env |= {"simulation": True, "simulated_time": self._simulated_ms}
        return env | {"overhead_time": 0.0}
