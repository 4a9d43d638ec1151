"""Which configurations a script's `strategy` and `strategy_options` try."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy

from ktune.kernel_tuner._guided import Guide
from ktune.kernel_tuner._objectives import Objectives
from ktune.kernel_tuner._space import Position
from ktune.kernel_tuner.strategies import NAMES
from ktune.kernel_tuner.util import Result

_USUAL_BUDGET = 100
_USUAL_FRACTION = 0.1
# The last two change only how Kernel Tuner lists and walks a space.
_COMMON_OPTIONS = {
    "max_fevals",
    "time_limit",
    "searchspace_construction_options",
    "constraint_aware",
}


class Strategy:
    def __init__(self, name: Any, options: Mapping[str, Any] | None, seed: int | None) -> None:
        module = getattr(name, "__name__", "")
        if module.startswith("kernel_tuner.strategies."):
            name = module.rpartition(".")[2]
        if name and not isinstance(name, str):
            raise NotImplementedError(f"ktune has no equivalent of your own strategy, {name!r}")
        self._name: str = name or "brute_force"
        if self._name not in NAMES:
            raise ValueError(f"there is no strategy {name!r}, but there are {', '.join(NAMES)}")
        self._options = dict(options or {})
        own = {"brute_force": set(), "random_sample": {"fraction"}}.get(self._name, {"x0"})
        if others := ", ".join(sorted(self._options.keys() - _COMMON_OPTIONS - own)):
            if "x0" not in own:
                raise ValueError(f"strategy_options has {others}, which {self._name} does not take")
            message = f"ktune's own search stands in for {name}, and has no use for {others}"
            warnings.warn(message, stacklevel=3)
        for limit in ("max_fevals", "time_limit"):
            if self._options.get(limit) is not None and self._options[limit] <= 0:
                raise ValueError(f"{limit} must be above 0, not {self._options[limit]}")
        self.time_limit: float = self._options.get("time_limit") or math.inf
        # Without a seed of its own, it follows a script's numpy.random.seed().
        self._random = numpy.random.default_rng(
            numpy.random.randint(2**31) if seed is None else seed
        )

    def batches(
        self,
        columns: Sequence[Sequence[Any]],
        space: Sequence[Position],
        objectives: Objectives,
        results: Sequence[Result],
        compilers: int,
    ) -> Iterator[Sequence[int]]:
        """Indices into the space. The caller adds each batch to `results` before it takes more."""
        budget = min(self._budget(len(space)), len(space))
        if self._name == "brute_force":
            yield range(budget)
        elif self._name == "random_sample" or budget == len(space) and self.time_limit == math.inf:
            yield self._random.permutation(len(space))[:budget].tolist()
        else:
            guide = Guide(columns, space, self._random)
            tried = self._start(columns, space)
            yield list(tried)
            # Much of a budget in one batch would leave nothing to learn from.
            size = max(1, min(compilers, budget // 8))
            while len(tried) < budget:
                count = min(size, budget - len(tried))
                batch = guide.propose(tried, objectives.costs(results), count)
                tried += batch
                yield batch

    def _budget(self, size: int) -> int:
        if self._options.get("max_fevals"):
            return int(self._options["max_fevals"])
        if self._name == "random_sample":
            fraction = self._options.get("fraction", _USUAL_FRACTION)
            if not 0 <= fraction <= 1:
                raise ValueError(f"fraction must be from 0 to 1, not {fraction}")
            return int(math.ceil(size * fraction))
        return size if self._name == "brute_force" or self.time_limit < math.inf else _USUAL_BUDGET

    def _start(self, columns: Sequence[Sequence[Any]], space: Sequence[Position]) -> list[int]:
        first = self._options.get("x0")
        if first is None:
            return []
        try:
            position = tuple(column.index(v) for column, v in zip(columns, first, strict=True))
            return [space.index(position)]
        except ValueError:
            raise ValueError(f"x0 is {first}, which is not in the space") from None
