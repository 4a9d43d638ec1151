"""How the values that an operator's caller does not give follow from the others."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import torch

from ktune.errors import InputError
from ktune.torch._parameters import python_name


class Rule(NamedTuple):
    make: Callable[..., Any]
    needs: tuple[str, ...]  # The values that it takes, in order.


def of_function(function: Callable[..., Any], known: Collection[str]) -> Rule:
    """A parameter that has a default keeps that, unless its name is known."""
    if isinstance(function, torch._ops.OpOverload):
        return Rule(function, tuple(each.name for each in function._schema.arguments))
    every = [*inspect.signature(function).parameters.values()]
    taken = [
        each
        for each in every
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        and (each.default is each.empty or each.name in known)
    ]
    names = tuple(each.name for each in taken)
    if taken == every[: len(taken)] and all(each.kind != each.KEYWORD_ONLY for each in taken):
        return Rule(function, names)
    return Rule(lambda *values: function(**dict(zip(names, values, strict=True))), names)


def of(given: Any, known: Collection[str]) -> Rule:
    """From a function, a name, a list of names and numbers, or a constant."""
    if callable(given):
        return of_function(given, known)
    if isinstance(given, str):
        return Rule(lambda value: value, (python_name(given),))
    if isinstance(given, tuple | list) and any(isinstance(item, str) for item in given):
        names = [item for item in given if isinstance(item, str)]
        needs = tuple(map(python_name, names))
        if len(names) == len(given):
            return Rule(lambda *values: values, needs)
        return Rule(lambda *own: [own[names.index(x)] if x in names else x for x in given], needs)
    return Rule(lambda: given, ())


def as_extent(kind: Callable[..., Any], rule: Rule) -> Rule:
    """Makes a Grid or a Block of its numbers."""

    def make(*values: Any) -> Any:
        counts = rule.make(*values)
        return kind(*counts) if isinstance(counts, tuple | list) else kind(counts)

    return Rule(make, rule.needs)


def apart_from(inputs: Sequence[str], rule: Rule, refusal: str = "") -> Rule:
    """For a tensor that is written. If it is part of one of those inputs, a copy takes its place.

    With a `refusal`, that is an error, which goes on with the input's name.
    """
    count, make, is_alias = len(rule.needs), rule.make, torch._C._is_alias_of

    def checked(*values: Any) -> Any:
        made = make(*values[:count])
        for name, given in zip(inputs, values[count:], strict=True):
            if given is not None and isinstance(made, torch.Tensor) and is_alias(made, given):
                if refusal:
                    raise InputError(f'{refusal} "{name}", which `mutates` must list')
                return made.clone()
        return made

    return Rule(checked, (*rule.needs, *inputs))
