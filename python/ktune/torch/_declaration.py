"""From the keywords of `op` to a schema, and to rules for what the caller does not give."""

from __future__ import annotations

import difflib
import graphlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import torch

from ktune._native import Kernel, Session
from ktune.errors import InputError
from ktune.geometry import Block, Grid
from ktune.options import Names
from ktune.steps import Step
from ktune.torch import _parameters, _rules
from ktune.torch._parameters import Taken, python_name
from ktune.torch._rules import Rule

SHARED = "<shared>"
Extent = str | int | Sequence[str | int] | Callable[..., Any]


class OpOptions(TypedDict, total=False):
    """A function among these gets the values that its parameters name."""

    range: Extent
    grid: Extent
    block: Extent
    shared: str | int | Callable[..., Any]
    outputs: Mapping[str, str | Callable[..., Any]]
    derived: Mapping[str, Any]
    inputs: Mapping[str, Any]
    mutates: Names
    strides: Mapping[str, Any]
    raw: Names


class Axis(NamedTuple):
    """One whose stride a parameter gets."""

    tensor: str
    number: int


def _names(given: Names) -> list[str]:
    return [python_name(each) for each in ([given] if isinstance(given, str) else given)]


def _table(given: Mapping[str, Any] | None) -> dict[str, Any]:
    return {python_name(name): value for name, value in (given or {}).items()}


class Declaration:
    """One operator, with one kernel or step."""

    def __init__(self, name: str, kernel: object, session: Session, options: OpOptions) -> None:
        if not isinstance(kernel, Kernel | Step):
            raise InputError(f"{name} needs a Kernel or a Step, not a {type(kernel).__name__}")
        self.name, self.kernel = name, kernel
        self._require_known("keyword", options, OpOptions.__optional_keys__)
        for key in ("outputs", "derived", "inputs", "strides"):
            if not isinstance(options.get(key) or {}, Mapping):
                raise InputError(f"{name}: `{key}` must be a dict, whose keys name parameters")
        outputs, derived = _table(options.get("outputs")), _table(options.get("derived"))
        self.parameters = {
            python_name(each.own_name): each for each in self._read(session, options)
        }
        self.outputs = [*outputs]
        self.raw = _names(options.get("raw", ()))
        self.strides = _table(options.get("strides"))
        tensors = [name for name, each in self.parameters.items() if each.is_tensor]
        self._require_known("tensor", [*self.raw, *self.strides], tensors)
        self.axes = self._read_axes()

        self._known = {*self.parameters, *derived, *_table(options.get("inputs"))}
        self.rules = {name: _rules.of(rule, self._known - {name}) for name, rule in derived.items()}
        for parameter, axes in self.axes.items():
            self.rules[parameter] = self._stride_rule(axes[0])
        self.inputs = self._read_inputs(_table(options.get("inputs")))
        self.mutated = self._read_mutated(options.get("mutates"))
        unwritten = [name for name in self.tensor_inputs if name not in self.mutated]
        for written in derived:
            # A step's launch sees for itself what is written.
            if (
                isinstance(kernel, Kernel)
                and self.parameters.get(written, Taken("", "")).is_written
            ):
                refusal = f'{name} writes to "{written}", and so to'
                self.rules[written] = _rules.apart_from(unwritten, self.rules[written], refusal)
        for output, given in outputs.items():
            self.rules[output] = (
                self._like(output, given)
                if isinstance(given, str)
                else _rules.apart_from(self.tensor_inputs, _rules.of(given, self._known - {output}))
            )
        self.shape = self._add_shape(options)
        self._order_rules()

    def _require_known(self, kind: str, names: Iterable[str], known: Iterable[str]) -> None:
        choices = sorted(each for each in known if not each.startswith("<"))
        for name in names:
            if name not in choices:
                near = difflib.get_close_matches(name, choices, 1)
                hint = f'did you mean "{near[0]}"?' if near else f"it has {', '.join(choices)}"
                raise InputError(f'{self.name} has no {kind} "{name}" ({hint})')

    def _read(self, session: Session, options: OpOptions) -> list[Taken]:
        if isinstance(self.kernel, Kernel):
            return _parameters.of_kernel(self.kernel, session)
        inputs, outputs = options.get("inputs") or {}, options.get("outputs") or {}
        if self.kernel.function is None and not inputs:
            raise InputError(
                f"{self.name}: a manifest's step needs `inputs`, as in "
                '{"u": torch.Tensor, "dt": float}'
            )
        names = [*inputs, *outputs, *(options.get("derived") or {})]
        return _parameters.of_step(self.kernel, session, names, bool(outputs))

    def _read_axes(self) -> dict[str, list[Axis]]:
        axes: dict[str, list[Axis]] = {}
        for tensor, given in self.strides.items():
            if isinstance(given, torch.memory_format):
                continue
            self.strides[tensor] = [
                name and python_name(name)
                for name in ([given] if isinstance(given, str) else given)
            ]
            for number, parameter in enumerate(self.strides[tensor]):
                if parameter is not None:
                    axes.setdefault(parameter, []).append(Axis(tensor, number))
        self._require_known("parameter", axes, self.parameters)
        return axes

    @staticmethod
    def _stride_rule(axis: Axis) -> Rule:
        def stride(tensor: Any) -> Any:
            return 0 if tensor is None else tensor.stride(axis.number)

        return Rule(stride, (axis.tensor,))

    def _read_inputs(self, listed: dict[str, Any]) -> dict[str, Taken]:
        inputs = {
            name: each
            for name, each in self.parameters.items()
            if name not in self.rules and name not in self.outputs
        }
        # A tensor that only a rule sees may end up in a structure, to be written there.
        may_hide = any(not each.type for each in self.parameters.values())
        for name, annotation in listed.items():
            if not (kind := _parameters.schema_type(annotation)):
                raise InputError(
                    f'{self.name}: the input "{name}" must be a torch.Tensor, int, float or bool'
                )
            own = inputs.get(name, Taken(name, kind, may_hide))
            inputs[name] = own._replace(type=kind, is_written=own.is_written and "Tensor" in kind)
        for name, each in inputs.items():
            if not each.type:
                raise InputError(
                    f'{self.name}: an operator cannot take the structure "{name}". Make it in '
                    "`derived`, from values that `inputs` adds"
                )
        return inputs

    def _like(self, output: str, model: str) -> Rule:
        model = python_name(model)
        known = self.inputs | self.parameters
        self._require_known(
            "tensor", [output], (n for n, t in self.parameters.items() if t.is_tensor)
        )
        self._require_known("tensor", [model], (n for n, t in known.items() if t.is_tensor))
        own, make = self.parameters[output], torch.empty_like
        if own.starts_from_zero:
            make = torch.zeros_like
        keywords: dict[str, Any] = {}
        if own.elements and own.elements[1] and output not in self.raw:
            is_same = own.elements == known[model].elements and model not in self.raw
            if not is_same and own.dtype is None:
                raise InputError(
                    f'{self.name}: "{output}" has vectors or structures, unlike "{model}". Give a '
                    "function that makes it"
                )
            keywords |= {} if is_same else {"dtype": own.dtype}
        layout = self.strides.get(output, torch.contiguous_format)
        # The model is contiguous by now, unless it has `strides`.
        if isinstance(layout, torch.memory_format) and {output, model} & self.strides.keys():
            keywords["memory_format"] = layout
        return Rule((lambda like: make(like, **keywords)) if keywords else make, (model,))

    def _add_shape(self, options: Mapping[str, Any]) -> list[str]:
        """Gives the values that a launch takes before the kernel's arguments."""
        keys = [key for key in ("shared", "range", "grid", "block") if key in options]
        if isinstance(self.kernel, Step):
            if keys:
                raise InputError(f"{self.name}: a step takes no `{keys[0]}`, since it has its own")
            return []
        if {*keys} - {"shared"} not in ({"range"}, {"grid", "block"}):
            raise InputError(
                f'{self.name} needs the `range` of its launch, such as range="n", or else a '
                "`grid` and a `block`"
            )
        if keys == ["range"] and isinstance(options["range"], str):
            self._require_known("value", _names(options["range"]), [*self.inputs, *self.rules])
            return _names(options["range"])
        for key in keys:
            rule, kind = (
                _rules.of(options[key], self._known),
                {"grid": Grid, "block": Block}.get(key),
            )
            self.rules[f"<{key}>"] = _rules.as_extent(kind, rule) if kind else rule
        return [f"<{key}>" for key in keys]

    def _order_rules(self) -> None:
        needed = {name for rule in self.rules.values() for name in rule.needs}
        self._require_known("value", needed, self.inputs.keys() | self.rules.keys())
        unused = (name for name in self.rules if name not in {*needed, *self.shape})
        self._require_known("parameter", unused, self.parameters)
        graph = graphlib.TopologicalSorter({name: rule.needs for name, rule in self.rules.items()})
        try:
            order = [*graph.static_order()]
        except graphlib.CycleError as error:
            cycle = " and ".join(error.args[1][1:])
            raise InputError(f"{self.name}: there is a cycle in what makes {cycle}") from None
        self.rules = {name: self.rules[name] for name in order if name in self.rules}

    def _read_mutated(self, listed: Names | None) -> list[str]:
        written = {name for name, each in self.inputs.items() if each.is_written}
        if listed is not None:
            self._require_known("input", _names(listed), self.tensor_inputs)
            # What a kernel is known to write is not the caller's to deny.
            is_kernel = isinstance(self.kernel, Kernel)
            written = {name for name in written if is_kernel and self.inputs[name].elements}
            written.update(_names(listed))
        if not written and not self.outputs:
            raise InputError(f"{self.name} has no `outputs`, and writes to none of its inputs")
        return [name for name in self.inputs if name in written]

    @property
    def tensor_inputs(self) -> list[str]:
        return [name for name, each in self.inputs.items() if each.is_tensor]

    @property
    def schema(self) -> str:
        def spelled(name: str, kind: str) -> str:
            if name in self.mutated:
                kind = kind.replace("Tensor", f"Tensor(a{self.mutated.index(name)}!)")
            return f"{kind} {name}"

        inputs = ", ".join(spelled(name, each.type) for name, each in self.inputs.items())
        results = ", ".join("Tensor" for _ in self.outputs)
        return f"({inputs}) -> " + (results if len(self.outputs) == 1 else f"({results})")
