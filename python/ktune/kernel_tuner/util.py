"""What scripts use to read the results of tune_kernel."""

import json
import numbers
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy

Result = dict[str, Any]


class ErrorConfig(str):
    """Why a configuration has no time. It is in its result under "__error__"."""

    def __new__(cls, *_: object) -> "ErrorConfig":
        return super().__new__(cls, cls.__name__)

    def __repr__(self) -> str:
        return str(self)


class InvalidConfig(ErrorConfig):
    """Its block has more threads than the device allows."""


class CompilationFailedConfig(ErrorConfig):
    """It declares more shared memory than the device has."""


class RuntimeFailedConfig(ErrorConfig):
    """The compiled kernel cannot be launched with its block, grid or shared memory."""


class NpEncoder(json.JSONEncoder):
    """Also writes NumPy's numbers and arrays."""

    def default(self, o: Any) -> Any:
        return o.tolist() if isinstance(o, numpy.generic | numpy.ndarray) else super().default(o)


def get_best_config(
    results: Iterable[Result], objective: str, objective_higher_is_better: bool = False
) -> Result:
    """The result with the best `objective`, which is a failed one only if all are."""

    def rank(result: Result) -> tuple[bool, float]:
        value = None if "__error__" in result else result[objective]
        if not isinstance(value, numbers.Real) or value != value:
            return True, 0.0
        return False, -float(value) if objective_higher_is_better else float(value)

    return min(results, key=rank)


def get_config_string(
    params: Mapping[str, Any],
    keys: Collection[str] | None = None,
    units: Mapping[str, str] | None = None,
) -> str:
    """Such as "block_size_x=128, time=0.250ms"."""

    def show(name: str, value: object) -> str:
        unit = "" if isinstance(value, ErrorConfig) else (units or {}).get(name, "")
        return f"{name}={value:.3f}{unit}" if isinstance(value, float) else f"{name}={value}{unit}"

    return ", ".join(show(*item) for item in params.items() if not keys or item[0] in keys)


def get_instance_string(params: Mapping[str, Any]) -> str:
    """Such as "128_4"."""
    return "_".join(map(str, params.values()))
