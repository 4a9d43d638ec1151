"""Copies of tensors that a kernel cannot take as they are, where several may share memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

_FULL_ALIGNMENT = 128


def once(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """It converts each tensor once, and leaves other values alone."""
    made: dict[int, Any] = {}

    def converted(value: Any) -> Any:
        if isinstance(value, torch.Tensor) and id(value) not in made:
            made[id(value)] = convert(value)
        return made.get(id(value), value)

    return converted


def with_twins_joined(values: Sequence[Any]) -> tuple[Any, ...]:
    """Views of the very same elements become one object, and so get one copy."""
    first: dict[object, Any] = {}
    return tuple(
        first.setdefault(
            (each.data_ptr(), each.shape, each.stride(), each.dtype, each.device), each
        )
        if isinstance(each, torch.Tensor)
        else each
        for each in values
    )


def aligned(values: Sequence[Any]) -> list[Any]:
    return [
        *map(once(lambda own: own.clone() if own.data_ptr() % _FULL_ALIGNMENT else own), values)
    ]


def run_and_copy_back(launch: Callable[[], None], pairs: Sequence[tuple[Any, Any]]) -> None:
    """Each pair is a mutated tensor and what the kernel gets for it, which may be itself."""
    copied = [(own, used) for own, used in pairs if used is not own]
    # Of a tensor that may overlap another, only what the kernel changed is written back.
    earlier = [
        used.clone()
        if any(o is not None and o is not own and torch._C._is_alias_of(own, o) for o, _ in pairs)
        else None
        for own, used in copied
    ]
    launch()
    for (own, used), before in zip(copied, earlier, strict=True):
        if before is not None:
            used = torch.where((used == before) | (used.isnan() & before.isnan()), own, used)
        own.copy_(used)
