"""Chooses configurations by a Gaussian process over the ranks of the results so far.

ktune's own `auto` cannot serve, since it ranks by time alone and picks from a space that `where`
describes, whereas a script may rank by any metric and restrict by any function.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from ktune.kernel_tuner._space import Position

_FIRST_TRIALS = 8
_MOST_MODELLED = 192
_CANDIDATES = 300  # From near the best, and as many again from anywhere.
_NOISE = 0.02


def _distances(values: Sequence[Any]) -> NDArray[Any]:
    """Between each two values of a parameter."""
    apart = 1 - numpy.eye(len(values))
    if len(values) < 3 or not all(isinstance(v, int | float | numpy.number) for v in values):
        return numpy.asarray(apart)
    place = numpy.argsort(numpy.argsort(values)) / (len(values) - 1)
    is_power = numpy.array([v > 0 and math.log2(v).is_integer() for v in values])
    return numpy.asarray(
        0.2 * apart + abs(place[:, None] - place) + 0.3 * (is_power[:, None] != is_power)
    )


class Guide:
    def __init__(
        self, columns: Sequence[Sequence[Any]], space: Sequence[Position], random: Any
    ) -> None:
        self._space = numpy.array(space, numpy.int32).reshape(len(space), len(columns))
        self._distances = [_distances(values) for values in columns]
        self._weights = numpy.full(len(columns), 2 / max(len(columns), 1))
        self._random = random

    def propose(self, tried: Sequence[int], costs: NDArray[Any], count: int) -> list[int]:
        """Indices into the space, none of which has been tried."""
        untried = numpy.setdiff1d(numpy.arange(len(self._space)), tried)
        if len(tried) < _FIRST_TRIALS or not numpy.isfinite(costs).any():
            return [int(index) for index in self._sample(untried, count)]
        ranks = sum(numpy.searchsorted(numpy.sort(column), column) for column in costs.T)
        order = numpy.argsort(ranks)
        half = _MOST_MODELLED // 2
        kept = numpy.concatenate([order[:half], self._sample(order[half:], half)])
        known, scores = numpy.array(tried)[kept], numpy.sqrt(numpy.asarray(ranks)[kept])
        scores = (scores - scores.mean()) / (scores.std() or 1)
        self._fit(self._apart(known, known), scores)

        changes = numpy.min(
            [(self._space[untried] != self._space[best]).sum(axis=1) for best in known[:4]], axis=0
        )
        near = untried[numpy.argsort(changes + self._random.random(len(untried)))[:_CANDIDATES]]
        candidates = numpy.union1d(near, self._sample(untried, _CANDIDATES))
        between = self._covariance(candidates, known)
        own = self._covariance(known, known) + _NOISE * numpy.eye(len(known))
        gain = numpy.linalg.solve(own, between.T).T
        mean = gain @ scores
        doubt = self._covariance(candidates, candidates) - gain @ between.T
        chosen: list[int] = []
        for _ in range(min(count, len(candidates))):
            hope = mean - numpy.sqrt(numpy.maximum(doubt.diagonal(), 0))
            hope[chosen] = numpy.inf
            chosen.append(pick := int(hope.argmin()))
            # The rest of a batch counts on this one's being measured, and so looks elsewhere.
            doubt = doubt - numpy.outer(doubt[pick], doubt[pick]) / (doubt[pick, pick] + _NOISE)
        return [int(index) for index in candidates[chosen]]

    def _sample(self, indices: NDArray[Any], count: int) -> Any:
        return self._random.choice(indices, min(count, len(indices)), replace=False)

    def _apart(self, some: NDArray[Any], others: NDArray[Any]) -> Any:
        """The distance of each pair, in each parameter."""
        columns = zip(self._distances, self._space[some].T, self._space[others].T, strict=True)
        return numpy.stack([table[numpy.ix_(a, b)] for table, a, b in columns], axis=-1)

    def _covariance(self, some: NDArray[Any], others: NDArray[Any]) -> Any:
        return numpy.exp(-self._apart(some, others) @ self._weights)

    def _fit(self, apart: NDArray[Any], scores: NDArray[Any]) -> None:
        """A few steps up the likelihood of the weights, which say how much a parameter matters."""
        usual = 2 / len(self._weights)
        for _ in range(8):
            covariance = numpy.exp(-apart @ self._weights)
            inverse = numpy.linalg.inv(covariance + _NOISE * numpy.eye(len(scores)))
            solved = inverse @ scores
            pull = (inverse - numpy.outer(solved, solved)) * covariance
            slope = numpy.tensordot(pull, apart, 2) * self._weights / 2
            slope -= numpy.log(self._weights / usual) / 2
            self._weights *= numpy.exp(numpy.clip(0.1 * slope, -0.2, 0.2))
