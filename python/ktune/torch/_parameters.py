"""What a kernel or a step takes, in the terms of an operator's schema."""

from __future__ import annotations

import contextlib
import inspect
import keyword
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch

from ktune._native import Kernel, Session
from ktune.errors import DeviceError, InputError
from ktune.results import Parameter
from ktune.steps import Step

_FORMATS = {"e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}


class Taken(NamedTuple):
    """One parameter."""

    own_name: str  # As the kernel or step has it.
    type: str  # In a schema. Empty if it has none there, as a structure has not.
    is_written: bool = False
    starts_from_zero: bool = False  # It adds to the buffer, or may.
    elements: tuple[str, int, str] | None = None

    @property
    def is_tensor(self) -> bool:
        return self.type.startswith("Tensor")

    @property
    def dtype(self) -> Any:
        """Of its elements, if they are single numbers that PyTorch has."""
        scalar, size, format = self.elements or ("", 0, "")
        dtype = getattr(torch, _FORMATS.get(format, scalar), None)
        return dtype if isinstance(dtype, torch.dtype) and dtype.itemsize == size else None


def python_name(name: str) -> str:
    """One that a function's parameter can have: "in" becomes "in_"."""
    name = name.replace(".", "_")
    return f"{name}_" if keyword.iskeyword(name) or name == "self" else name


def schema_type(annotation: object) -> str:
    """Empty for one that says nothing of use."""
    text = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    if "Tensor" in text:
        return "Tensor?" if "None" in text or "Optional" in text else "Tensor"
    return {"int": "SymInt", "float": "float", "bool": "bool"}.get(text, "")


def _taken(parameter: Parameter) -> Taken:
    name, scalar = parameter.name, parameter.scalar
    if parameter.format in ("tensor_map", "texture"):
        # Nothing tells whether a kernel loads or stores through a map.
        return Taken(name, "Tensor", parameter.format == "tensor_map")
    if parameter.kind == "buffer":
        return Taken(
            name,
            "Tensor?" if parameter.is_optional else "Tensor",
            parameter.is_written,
            parameter.is_written and parameter.is_read,
            (scalar, parameter.size, parameter.format),
        )
    if parameter.kind == "local":
        return Taken(name, "SymInt")
    if scalar == "other":
        return Taken(name, "")
    number = "bool" if scalar == "bool" else "SymInt" if "int" in scalar else "float"
    is_vector = parameter.size > getattr(getattr(torch, scalar, None), "itemsize", parameter.size)
    return Taken(name, f"{number}[]" if is_vector else number)


def of_kernel(kernel: Kernel, session: Session) -> list[Taken]:
    """It loads nothing, so that defining an operator costs no memory on a GPU."""
    signature = None
    if torch.cuda.is_available():
        with contextlib.suppress(InputError, DeviceError):  # It may be for the host alone.
            signature = session.signature(kernel, "hip" if torch.version.hip else "cuda")
    parameters = (signature or session.signature(kernel, "host")).parameters
    return [
        _taken(each)._replace(own_name=each.name or f"arg{position}")
        for position, each in enumerate(parameters, 1)
    ]


def of_step(step: Step, session: Session, names: Iterable[str], has_outputs: bool) -> list[Taken]:
    """Each goes by its annotation, and by the kernels' parameters that have its name.

    `names` are those of a manifest's step. A launch checks what this guesses of the writes.
    """
    inner = [each for kernel in step.kernels for each in of_kernel(kernel, session)]
    declared = step._signature.parameters if step.function else {}
    found = []
    for name in step._names if step.function else names:
        namesakes = [each for each in inner if each.own_name == name.rpartition(".")[2]]
        own = declared.get(name, inspect.Parameter("_", inspect.Parameter.KEYWORD_ONLY))
        kind = schema_type(own.annotation) or next((each.type for each in namesakes), "")
        kind = kind or schema_type(type(own.default)) or "Tensor"
        is_written = any(each.is_written for each in namesakes) if namesakes else not has_outputs
        elements = {each.elements for each in namesakes}
        # A namesake may be given another buffer, so it does not tell whether this one is read.
        is_written = is_written and kind.startswith("Tensor")
        found.append(
            Taken(name, kind, is_written, True, elements.pop() if len(elements) == 1 else None)
        )
    return found
