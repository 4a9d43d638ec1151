"""What a search optimises."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from ktune.kernel_tuner.util import Result, get_best_config

_LOWER_IS_BETTER = ("time", "energy", "cost", "loss")
_HIGHER_IS_BETTER = (
    *("fitness", "GFLOP/s", "TFLOP/s", "GB/s", "TB/s"),
    *("GFLOPS/W", "TFLOPS/W", "GFLOP/J", "TFLOP/J"),
)


class Objectives:
    def __init__(self, names: Any, higher_is_better: Any, table: Mapping[str, bool] | None) -> None:
        if table:
            if not isinstance(table, Mapping):
                raise ValueError("`objectives` must map each name to whether higher is better")
            names, higher_is_better = list(table), list(table.values())
        self.names: list[str] = [names] if isinstance(names, str) else list(names or ["time"])
        if higher_is_better is None:
            for name in self.names:
                if name not in _LOWER_IS_BETTER + _HIGHER_IS_BETTER:
                    raise ValueError(f"the objective {name} needs objective_higher_is_better")
            higher_is_better = [name in _HIGHER_IS_BETTER for name in self.names]
        self._signs = numpy.where(numpy.ravel(higher_is_better), -1.0, 1.0)
        if len(self._signs) != len(self.names):
            raise ValueError("objective_higher_is_better must have an item for each objective")

    def require_in(self, result: Result) -> None:
        for name in self.names:
            if name not in result:
                raise KeyError(f"the objective {name} is no metric, and no observer gives it")

    def costs(self, results: Sequence[Result]) -> NDArray[Any]:
        """A row for each result, in which lower is better. A failure's is infinite."""
        rows = [
            [numpy.nan if "__error__" in result else result[name] for name in self.names]
            for result in results
        ]
        costs = numpy.array(rows, float).reshape(-1, len(self.names)) * self._signs
        return numpy.asarray(numpy.where(numpy.isnan(costs), numpy.inf, costs))

    def best(self, results: Sequence[Result]) -> Result | list[Result]:
        """With several objectives, all that no other result beats in every one."""
        if len(self.names) == 1:
            return get_best_config(results, self.names[0], self._signs[0] < 0)
        costs = self.costs(results)
        front = [
            result
            for result, own in zip(results, costs, strict=True)
            if not ((costs <= own).all(axis=1) & (costs < own).any(axis=1)).any()
        ]
        for result in front:
            result["optimal"] = True
        return front
