"""Values that a script gives as numbers, as text or as functions of the parameters."""

import math
import operator
import re
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy

from ktune import Block, Grid

Params = dict[str, Any]

BLOCK_NAMES = ("block_size_x", "block_size_y", "block_size_z")
GRID_NAMES = ("grid_size_x", "grid_size_y", "grid_size_z")
# What a script's expressions can use beside its parameters and Python's built-in functions.
MODULES = {"math": math, "np": numpy, "numpy": numpy}
WORD = re.compile(r"\w+")


def fill_in(text: str, params: Mapping[str, Any]) -> str:
    return WORD.sub(lambda word: str(params.get(word[0], word[0])), text)


def evaluate(formula: Any, params: Params, role: str) -> Any:
    if callable(formula):
        return formula(params)
    if not isinstance(formula, str):
        return formula
    try:
        return eval(fill_in(formula, params).strip(), dict(MODULES))
    except Exception as error:
        error.add_note(f"in {role}: {formula!r}")
        raise


def block_names(given: Sequence[str] | None, parameters: Collection[str]) -> tuple[str, ...]:
    """Three names. The usual ones may be in any letter case."""
    if given is None:
        spelt = {name.lower(): name for name in parameters}
        return tuple(name if name in parameters else spelt.get(name, name) for name in BLOCK_NAMES)
    if isinstance(given, str) or len(given) > 3 or not all(isinstance(n, str) for n in given):
        raise ValueError(f"block_size_names must be a list of up to three names, not {given!r}")
    return (*given, *BLOCK_NAMES[len(given) :])


def warn_of_missing_block(given: Sequence[str] | None, parameters: Collection[str]) -> None:
    for name in given or ():
        if name not in parameters:
            warnings.warn(f"block_size_names has {name}, which is not a parameter", stacklevel=3)
    if given is None and not any(name.lower() in BLOCK_NAMES for name in parameters):
        warnings.warn("no parameter gives the block, so it has 256 threads", stacklevel=3)


@dataclass(frozen=True)
class Shape:
    grid: Grid
    block: Block
    shared: int


@dataclass(frozen=True)
class Geometry:
    """How the shape of a launch follows from the parameters."""

    problem_size: Any
    divisors: tuple[Any, Any, Any]
    block_names: tuple[str, ...]
    smem_args: Mapping[str, Any] | None

    def block(self, params: Params) -> Block:
        sizes = zip(self.block_names, (256, 1, 1), strict=True)
        return Block(*(int(params.get(name, usual)) for name, usual in sizes))

    def shape(self, params: Params) -> Shape:
        grid = []
        for axis, extent in enumerate(self._extents(params)):
            # An axis that no parameter gives is not divided, although it may have 256 threads.
            given, usual = self.divisors[axis], int(params.get(self.block_names[axis], 1))
            divisor = usual if given is None else _product(given, params, f"grid_div_{'xyz'[axis]}")
            grid.append(math.ceil(extent / divisor))
        shared = evaluate((self.smem_args or {}).get("size", 0), params, "smem_args")
        return Shape(Grid(*grid), self.block(params), int(shared))

    def _extents(self, params: Params) -> list[int]:
        size = self.problem_size(params) if callable(self.problem_size) else self.problem_size
        axes = list(size) if numpy.iterable(size) and not isinstance(size, str) else [size]
        if len(axes) > 3:
            raise ValueError(f"problem_size has {len(axes)} dimensions, and may have three")
        try:
            extents = [
                int(evaluate(axis, params, "problem_size"))
                if isinstance(axis, str)
                else operator.index(axis)
                for axis in axes
            ]
        except TypeError as error:
            raise TypeError(f"problem_size must hold integers or strings, not {size!r}") from error
        return extents + [1] * (3 - len(extents))


def _product(divisor: Any, params: Params, role: str) -> float:
    if isinstance(divisor, Iterable) and not isinstance(divisor, str):
        return math.prod(_product(factor, params, role) for factor in divisor)
    value = evaluate(divisor, params, role)
    # Kernel Tuner truncates what a string gives, but not what a function gives.
    number = int(value) if isinstance(divisor, str) else float(value)
    if number <= 0:
        raise ValueError(f"{role} has {divisor!r}, which is {number} with {params}")
    return number
