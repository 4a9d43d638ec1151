"""With lang="C", a function times itself and returns its milliseconds."""

from collections.abc import Sequence
from typing import Any

import numpy

ENTRY = "kernel_tuner_entry"

_NUMBERS = {"f": "double", "i": "long long", "u": "unsigned long long", "b": "bool"}
_CALL = """
#line 1 "<call>"
template <class R, class... P, class... A>
void kernel_tuner_call(double* time, R (*function)(P...), A... arguments) {
  *time = function((P)arguments...);
}
template <class... P, class... A>
void kernel_tuner_call(double* time, void (*function)(P...), A... arguments) {
  function((P)arguments...);
  *time = -1;
}
"""


def wrapper(name: str, arguments: Sequence[Any]) -> str:
    """A function whose last argument gets what `name` returns, or -1 if that is void."""
    types = [
        _NUMBERS[numpy.asarray(each).dtype.kind] if numpy.isscalar(each) else "void*"
        for each in arguments
    ]
    parameters = "".join(f"{type_} kernel_tuner_{i}, " for i, type_ in enumerate(types))
    passed = "".join(f", kernel_tuner_{i}" for i in range(len(types)))
    return (
        f"{_CALL}void {ENTRY}({parameters}double* kernel_tuner_time) {{\n"
        f"  kernel_tuner_call(kernel_tuner_time, {name}{passed});\n}}\n"
    )
