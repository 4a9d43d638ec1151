"""Whether tensors lie in memory as a kernel takes them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from ktune.errors import InputError
from ktune.torch._declaration import Declaration


def _is_packed_where_unnamed(tensor: Any, names: Sequence[str | None]) -> bool:
    """An axis with no parameter has the stride that follows from the next one's."""
    packed = 1
    for size, stride, name in reversed([*zip(tensor.shape, tensor.stride(), names, strict=True)]):
        if name is None and size > 1 and stride != packed:
            return False
        packed = size * (packed if name is None else stride)
    return True


def suits(declaration: Declaration, name: str, tensor: Any, is_written: bool) -> bool:
    """For one of those that have `strides`."""
    layout = declaration.strides[name]
    if tensor is None:
        return True
    if isinstance(layout, torch.memory_format):
        return bool(tensor.is_contiguous(memory_format=layout))
    if tensor.dim() != len(layout):
        raise InputError(
            f'{declaration.name}: "{name}" has {tensor.dim()} axes, and its `strides` have '
            f"{len(layout)}"
        )
    is_broadcast = is_written and any(
        size > 1 and stride == 0 for size, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )
    return not is_broadcast and _is_packed_where_unnamed(tensor, layout)


def packed_format(declaration: Declaration, name: str) -> Any:
    """The layout of a copy."""
    layout = declaration.strides[name]
    return layout if isinstance(layout, torch.memory_format) else torch.contiguous_format


def disagreement(declaration: Declaration, values: dict[str, Any]) -> str:
    """Why the kernel cannot be told these tensors' strides. Empty if it can."""
    for name in declaration.strides:
        if name in declaration.rules and not suits(declaration, name, values[name], True):
            return f'"{name}" is not made with the layout that `strides` gives it'
    for parameter, axes in declaration.axes.items():
        for name, number in axes[1:]:
            own = values[name]
            if own is not None and own.size(number) > 1 and own.stride(number) != values[parameter]:
                return f'"{axes[0].tensor}" and "{name}" need different values for "{parameter}"'
    return ""
