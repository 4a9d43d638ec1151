"""What a call of an operator does: it makes the missing values, and launches.

The values of a call are one list, with the inputs and then what each rule makes.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from ktune._native import Kernel, Session, Shortcut, raw, strided
from ktune.errors import InputError
from ktune.results import TuneResult
from ktune.torch import _copies, _layouts
from ktune.torch._declaration import SHARED, Declaration
from ktune.torch._rules import Rule

Values = list[Any]
Rules = list[tuple[Callable[..., Any], list[int]]]  # Each with the places of what it needs.


def _is_tensor(value: object) -> bool:
    return isinstance(value, torch.Tensor)


def _followed(values: Values, rules: Rules) -> Values:
    for make, needs in rules:
        values.append(make(*[values[place] for place in needs]))
    return values


class Runner:
    def __init__(self, declaration: Declaration, session: Session) -> None:
        self.declaration, self._session = declaration, session
        own = declaration
        self._is_kernel = isinstance(own.kernel, Kernel)
        rules, passed = {**own.rules}, [*own.parameters]
        for mark, names in ((raw, own.raw), (strided, own.strides)) if self._is_kernel else ():
            for position, name in enumerate(own.parameters):
                if name in names:
                    marked = f"{mark.__name__}({name})"
                    rules[marked], passed[position] = Rule(mark, (passed[position],)), marked
        self._names = [*own.inputs, *rules]
        self._rules = [(rule.make, self._places(rule.needs)) for rule in rules.values()]
        self._arguments = self._places(own.shape + passed)
        self._outputs = self._places(own.outputs)
        self._mutated = self._places(own.mutated)
        # Its device is the launch's.
        required = (n for n, each in (own.inputs | own.parameters).items() if each.type == "Tensor")
        self._anchor = self._places([*required, *own.outputs, *own.mutated])[0]
        self._packed = self._places(name for name in own.tensor_inputs if name not in own.strides)
        self._packed.sort(key=lambda place: place != self._anchor)
        self._launchers: dict[int, Callable[..., None]] = {}

        # A launch raises the versions of those that the kernel is known to write to.
        self._unnoticed = [
            n for n in own.mutated if not own.parameters.get(n, own.inputs[n]).is_written
        ]

        self.run = self._run
        first_type = [each.type for each in own.inputs.values()][self._anchor : self._anchor + 1]
        if (
            first_type == ["Tensor"]
            and not own.strides
            and not (self._is_kernel and self._unnoticed)
        ):
            optional = self._places(n for n, each in own.inputs.items() if each.type == "Tensor?")
            places = self._arguments, self._outputs
            self.run = Shortcut(
                self._packed,
                optional,
                self._rules,
                *places,
                self._launchers,
                self._run,
                self._explain,
            ).run

    def _places(self, names: Iterable[str]) -> list[int]:
        return [self._names.index(name) for name in names]

    def _run(self, *inputs: Any) -> Any:
        inputs = _copies.with_twins_joined(inputs)
        values = self._values(inputs, self._rules)
        try:
            self._launch(inputs, values)
        except InputError:
            # A slice may start where the kernel's wide loads cannot.
            aligned = _copies.aligned(values[: len(inputs)])
            self._explain(*inputs)
            if all(map(operator.is_, aligned, values)):
                raise
            values = self._values(aligned, self._rules)
            self._launch(inputs, values)
        for place in self._places(self._unnoticed):
            if inputs[place] is not None:
                torch.autograd.graph.increment_version(inputs[place])
        return self._results(values)

    def _explain(self, *inputs: Any) -> None:
        """An output takes on an input's wrong type, and the launch would blame that."""
        own = self.declaration
        for (name, taken), value in zip(own.inputs.items(), inputs, strict=True):
            is_real = taken.dtype and taken.dtype.is_floating_point and self._is_kernel
            is_real = is_real and name not in own.raw
            if is_real and _is_tensor(value) and value.dtype != taken.dtype:
                raise InputError(
                    f'{own.name}: "{name}" must be a tensor of {taken.dtype}, not of {value.dtype}'
                ) from None

    def _results(self, values: Values) -> Any:
        outputs = tuple(values[place] for place in self._outputs)
        return outputs[0] if len(outputs) == 1 else outputs or None

    def fake(self, *inputs: Any) -> Any:
        """For tracing. It leaves out the rules that only the launch needs."""
        own = self.declaration
        if not self._outputs:
            return None
        needed = {*own.outputs, *own.strides, *own.axes}
        for name, rule in reversed(own.rules.items()):
            needed.update(rule.needs if name in needed else ())
        rules = [
            (make if name in needed else lambda *_: None, needs)
            for name, (make, needs) in zip(own.rules, self._rules, strict=False)
        ]
        return self._results(self._values(inputs, rules))

    def tune(self, inputs: Sequence[Any], options: dict[str, Any]) -> TuneResult:
        own = self.declaration
        values = self._values(_copies.aligned(_copies.with_twins_joined(inputs)), self._rules)
        if callable(options.get("reference")):
            copies = [value.clone() if _is_tensor(value) else value for value in inputs]
            returned = options.pop("reference")(*copies)
            outputs = returned if isinstance(returned, tuple | list) else [returned]
            if own.outputs and (returned is None or len(outputs) > len(own.outputs)):
                raise InputError(f"{own.name}: `reference` must return {', '.join(own.outputs)}")
            results = dict(zip(own.outputs, outputs, strict=False))
            for name, result in results.items():
                shape = getattr(values[self._names.index(name)], "shape", None)
                if _is_tensor(result) and shape is not None and result.numel() != shape.numel():
                    raise InputError(
                        f'{own.name}: `reference` gave "{name}" the shape {tuple(result.shape)}, '
                        f"and the operator gives it {tuple(shape)}"
                    )
            results |= {name: copies[self._names.index(name)] for name in own.mutated}
            options["expect"] = {
                own.parameters[name].own_name: tensor
                for name, tensor in results.items()
                if tensor is not None and name in own.parameters
            }
            if not options["expect"]:
                raise InputError(f"{own.name}: `reference` gave none of the kernel's outputs")
        function = self._function(values[self._anchor].get_device())
        arguments = [values[place] for place in self._arguments]
        if SHARED in own.shape:
            options["shared"] = arguments.pop(0)
        if self._is_kernel:
            return function.tune(*arguments, **options)  # type: ignore[no-any-return]
        step = function.step
        return function._callee.tune(  # type: ignore[no-any-return]
            step._body, self._for_step(arguments), None, options, step._expected
        )

    def _values(self, inputs: Sequence[Any], rules: Rules) -> Values:
        values = [*inputs]
        for (name, taken), value in zip(self.declaration.inputs.items(), inputs, strict=True):
            if value is None and taken.type == "Tensor":
                raise InputError(
                    f'{self.declaration.name}: "{name}" cannot be None, since the kernel does not '
                    "test it for null"
                )
        contiguous = _copies.once(lambda tensor: tensor.contiguous())
        for place in self._packed:
            values[place] = contiguous(values[place])
        if self.declaration.strides:
            return self._with_strides(values, rules)
        return _followed(values, rules)

    def _with_strides(self, inputs: Values, rules: Rules) -> Values:
        own = self.declaration
        for packs_all in (False, True):
            values = [*inputs]
            made: dict[tuple[int, object], Any] = {}
            for place, name in enumerate(own.inputs):
                if name in own.strides and (
                    packs_all or not _layouts.suits(own, name, values[place], name in own.mutated)
                ):
                    layout = _layouts.packed_format(own, name)
                    key, tensor = (id(values[place]), layout), values[place]
                    if tensor is not None and key not in made:
                        made[key] = tensor.clone(memory_format=layout)
                    values[place] = made.get(key)
            values = _followed(values, rules)
            fault = _layouts.disagreement(own, dict(zip(self._names, values, strict=False)))
            if not fault:
                return values
        raise InputError(f"{own.name}: {fault}")

    def _launch(self, inputs: Sequence[Any], values: Values) -> None:
        gpu = values[self._anchor].get_device()
        launch = self._launchers.get(gpu) or self._launchers.setdefault(gpu, self._launcher(gpu))
        _copies.run_and_copy_back(
            lambda: launch(*[values[place] for place in self._arguments]),
            [(inputs[place], values[place]) for place in self._mutated],
        )

    def _function(self, gpu: int) -> Any:
        device = "host" if gpu < 0 else f"{'hip' if torch.version.hip else 'cuda'}:{gpu}"
        return self._session.get(self.declaration.kernel, device)

    def _launcher(self, gpu: int) -> Callable[..., None]:
        own, function = self.declaration, self._function(gpu)
        if SHARED in own.shape:
            return lambda shared, *arguments: function.launch(*arguments, shared=shared)
        if self._is_kernel:
            return function.launch  # type: ignore[no-any-return]
        unwritten = sum(
            1 << position
            for position, name in enumerate([*own.parameters][:64])
            if name in own.tensor_inputs and name not in own.mutated
        )
        launch, body = function._callee.launch, function.step._body
        return lambda *arguments: launch(body, self._for_step(arguments), None, unwritten)

    def _for_step(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        own = self.declaration
        if getattr(own.kernel, "function", None):
            return tuple(arguments)
        names = (each.own_name for each in own.parameters.values())
        return (dict(zip(names, arguments, strict=True)),)


class Variants:
    """Runners for each dtype of an operator's first tensor."""

    def __init__(self, name: str, runners: dict[Any, Runner]) -> None:
        if not runners or not all(isinstance(dtype, torch.dtype) for dtype in runners):
            raise InputError(f"{name}: the keys of its kernels must be dtypes, like torch.float32")
        self._runners = runners
        self.declaration = next(iter(runners.values())).declaration
        schemas = sorted({each.declaration.schema for each in runners.values()})
        if len(schemas) > 1:
            raise InputError(f"{name}: its kernels differ: {' and '.join(schemas)}")
        types = [each.type for each in self.declaration.inputs.values()]
        if "Tensor" not in types:
            raise InputError(f"{name} takes no tensor by which to choose a kernel")
        self._first = types.index("Tensor")

    def _for(self, inputs: Sequence[Any]) -> Runner:
        dtype = getattr(inputs[self._first], "dtype", None)
        try:
            return self._runners[dtype]
        except KeyError:
            known = ", ".join(map(str, self._runners))
            raise InputError(f"{self.declaration.name} takes {known}, and not {dtype}") from None

    def run(self, *inputs: Any) -> Any:
        return self._for(inputs).run(*inputs)

    def fake(self, *inputs: Any) -> Any:
        return self._for(inputs).fake(*inputs)

    def tune(self, inputs: Sequence[Any], options: dict[str, Any]) -> TuneResult:
        return self._for(inputs).tune(inputs, options)
