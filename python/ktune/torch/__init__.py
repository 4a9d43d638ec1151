"""Kernels and steps as PyTorch's operators."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from typing import Any, Unpack

import torch

from ktune._default import default_session
from ktune._native import Kernel, Session
from ktune.errors import InputError
from ktune.options import TuneOptions
from ktune.results import TuneResult
from ktune.steps import Step
from ktune.torch._autograd import Backward, autograd_kernel
from ktune.torch._declaration import Declaration, OpOptions
from ktune.torch._runner import Runner, Variants

__all__ = ["OpOptions", "op", "tune"]

_defined: dict[str, tuple[Any, Runner | Variants]] = {}
# PyTorch frees an operator that has nothing registered, though a caller may still hold it.
_anchors: dict[str, Any] = {}


def op(
    name: str,
    kernel: Kernel | Step | Mapping[Any, Kernel | Step],
    *,
    backward: Callable[..., Any] | None = None,
    session: Session | None = None,
    **options: Unpack[OpOptions],
) -> Any:
    """Defines the operator "namespace::name", in place of any that this has defined before.

    `kernel` may be a dict, which chooses by the dtype of the first tensor.
    """
    namespace, _, own_name = name.partition("::") if isinstance(name, str) else ("", "", "")
    if not namespace.isidentifier() or not own_name.isidentifier():
        raise InputError(f'an operator\'s name has the form "namespace::name", unlike {name!r}')
    session = session or default_session()
    kernels = kernel if isinstance(kernel, Mapping) else {None: kernel}
    runners = {
        dtype: Runner(Declaration(name, each, session, options), session)
        for dtype, each in kernels.items()
    }
    runner = Variants(name, runners) if isinstance(kernel, Mapping) else runners[None]
    gradient = Backward(runner.declaration, backward)

    schema = own_name + runner.declaration.schema
    try:
        torch._C.parse_schema(schema)
        if name in _defined:
            _defined.pop(name)[0]._destroy()
        library = torch.library.Library(namespace, "FRAGMENT")
        library.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    except RuntimeError as error:
        raise InputError(f"{name} cannot be defined: {error}") from None
    if name not in _anchors:
        _anchors[name] = torch.library.Library(namespace, "IMPL")
        _anchors[name].impl(own_name, torch.library.fallthrough_kernel, "Lazy")
    if backward is not None:
        # That cache knows only an operator's name, and would keep a `backward` that has changed.
        settings: Any = importlib.import_module("torch._functorch.config")
        settings.enable_autograd_cache = False
    operator = getattr(getattr(torch.ops, namespace), own_name).default
    library.impl(own_name, runner.run, "CompositeExplicitAutograd")
    library.impl(
        own_name, autograd_kernel(operator, runner.run, gradient), "Autograd", with_keyset=True
    )
    torch.library.register_fake(name, runner.fake, lib=library)
    _defined[name] = library, runner
    return operator


def tune(operator: Any, /, *args: Any, **options: Unpack[TuneOptions]) -> TuneResult:
    """Tunes an operator's kernel or step for these arguments, on copies.

    A `reference` that is a function is called as the operator is, and returns what that should.
    """
    operator = getattr(operator, "default", operator)
    name = operator.name() if isinstance(operator, torch._ops.OpOverload) else repr(operator)
    if name not in _defined:
        raise InputError(f"{name} is not an operator that ktune.torch.op has returned")
    runner = _defined[name][1]
    inputs = runner.declaration.inputs
    if len(args) != len(inputs):
        raise InputError(
            f"{name} takes ({', '.join(inputs)}) by position, and was given {len(args)}"
        )
    with torch.no_grad():
        return runner.tune(args, {**options})
