"""An operator's place in autograd.

Every operator has one, since PyTorch would otherwise only warn of a missing gradient.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from ktune._native import AutogradGate
from ktune.errors import InputError
from ktune.torch import _rules
from ktune.torch._declaration import Declaration


class Backward:
    """The user's function. Its first parameters, which name no input or output, get gradients."""

    def __init__(self, declaration: Declaration, function: Callable[..., Any] | None) -> None:
        self.declaration = declaration
        self._names = [*declaration.inputs, *declaration.outputs]
        rule = (
            _rules.of_function(function, {*self._names, *declaration.rules}) if function else None
        )
        self._function = rule.make if rule else None
        self._parameters = rule.needs if rule else ()
        self._saved = [name for name in self._parameters if name in self._names]
        self._gradients = [name for name in self._parameters if name not in self._names]
        if function is None:
            return
        if declaration.mutated:
            raise InputError(
                f'{declaration.name} writes to its input "{declaration.mutated[0]}", so it can '
                "have no `backward`. List that in `outputs`"
            )
        count = len(self._gradients)
        are_first = [*self._parameters[:count]] == self._gradients
        is_derived = any(name in declaration.rules for name in self._gradients)
        if not 1 <= count <= len(declaration.outputs) or not are_first or is_derived:
            raise InputError(
                f"{declaration.name}: `backward` must take the gradients of "
                f"{', '.join(declaration.outputs)}, and then by name any of "
                f"{', '.join(self._names)}. It takes {', '.join(self._parameters) or 'nothing'}"
            )

    def remember(self, context: Any, inputs: Sequence[Any], result: Any) -> None:
        outputs = result if isinstance(result, tuple) else (result,)
        values = dict(zip(self._names, (*inputs, *outputs), strict=True))
        tensors = [name for name in self._saved if isinstance(values[name], torch.Tensor)]
        context.save_for_backward(*(values[name] for name in tensors))
        context.tensors = tensors
        context.others = {name: values[name] for name in self._saved if name not in tensors}
        if self._function:
            context.mark_non_differentiable(*outputs[len(self._gradients) :])

    def __call__(self, context: Any, gradients: Sequence[Any]) -> list[Any]:
        own = self.declaration
        if self._function is None:
            raise RuntimeError(f"{own.name} has no gradient. Give ktune.torch.op a `backward`")
        values = context.others | dict(zip(context.tensors, context.saved_tensors, strict=True))
        values.update(zip(self._gradients, gradients, strict=False))
        found = self._function(*(values[name] for name in self._parameters))
        tensors = own.tensor_inputs
        if not isinstance(found, Mapping):
            listed = found if isinstance(found, tuple | list) else (found,)
            found = dict(zip([*tensors, "more"], listed, strict=False))
        needed = (
            n for n, is_it in zip(own.inputs, context.needs_input_grad, strict=False) if is_it
        )
        if not {*needed} <= found.keys() <= {*tensors}:
            raise InputError(
                f"{own.name}: `backward` must return the gradients of {', '.join(tensors)}, with "
                f"None for one that is 0. It returned {', '.join(found) or 'nothing'}"
            )
        return [found.get(name) for name in own.inputs]


# The sets of dispatch keys with nothing between autograd and the kernel, as a tracer would be.
_direct: set[int] = set()


def _leads_to_device(keys: Any) -> bool:
    key = torch._C.DispatchKey
    below = keys & torch._C._after_autograd_keyset
    first = below.remove(key.ADInplaceOrView).remove(key.BackendSelect).highestPriorityTypeId()
    return first in (key.CPU, key.CUDA)


def autograd_kernel(operator: Any, run: Callable[..., Any], backward: Backward) -> Any:
    own = backward.declaration

    def below(keys: Any, inputs: Sequence[Any]) -> Any:
        # That saves a second trip from Python through the dispatcher.
        if keys.raw_repr() in _direct or _leads_to_device(keys):
            _direct.add(keys.raw_repr())
            return run(*inputs)
        with torch._C._AutoDispatchBelowAutograd():
            return operator.redispatch(keys & torch._C._after_autograd_keyset, *inputs)

    def forward(context: Any, *given: Any) -> Any:
        result = below(given[-1], given[:-1])
        backward.remember(context, given[:-1], result)
        return result

    methods = {
        "forward": staticmethod(forward),
        "backward": staticmethod(lambda context, *grads: (*backward(context, grads), None)),
    }
    node: Any = type(own.name.replace("::", "_"), (torch.autograd.Function,), methods)

    def kernel(keys: Any, *inputs: Any) -> Any:
        if forward_ad._current_level >= 0 and any(map(_has_tangent, inputs)):
            raise NotImplementedError(f"{own.name} has no derivative in forward mode")
        if not torch.is_grad_enabled() or not torch._C._any_requires_grad(*inputs):
            return below(keys, inputs)
        if own.mutated:
            raise RuntimeError(
                f'{own.name} writes to "{own.mutated[0]}", which autograd cannot follow, and an '
                "argument requires a gradient. Detach that, or use torch.no_grad()"
            )
        return node.apply(*inputs, keys)

    return AutogradGate(run, kernel, _direct, vars(forward_ad), torch.is_grad_enabled).enter


def _has_tangent(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and forward_ad.unpack_dual(value).tangent is not None
