"""Lists the configurations that meet a script's restrictions."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ktune.kernel_tuner._formulas import MODULES, WORD, Params

# The index of each parameter's value.
Position = tuple[int, ...]
Test = Callable[[Mapping[str, Any]], object]


class _Unbound(BaseException):
    """A restriction has read a parameter that has no value yet. No handler of its own sees this."""

    def __init__(self, level: int) -> None:
        self.level = level


class _Partial(Mapping[str, Any]):
    """A configuration whose first `count` parameters have values."""

    def __init__(self, names: Sequence[str]) -> None:
        self.levels = {name: level for level, name in enumerate(names)}
        self.chosen: list[Any] = [None] * len(names)
        self.count = 0

    def __getitem__(self, name: str) -> Any:
        level = self.levels[name]
        if level >= self.count:
            raise _Unbound(level)
        return self.chosen[level]

    def __iter__(self) -> Iterator[str]:
        return iter(self.levels)

    def __len__(self) -> int:
        return len(self.levels)

    def copy(self) -> Params:
        return dict(self)


def _with_values(function: Callable[..., object], names: Sequence[str]) -> Test:
    return lambda params: function(*[params[name] for name in names])


def _test_for(restriction: Any, tune_params: Mapping[str, Sequence[Any]]) -> Test:
    names = list(tune_params)
    if isinstance(restriction, str):
        used = [name for name in names if name in WORD.findall(restriction)]
        text = f"lambda {', '.join(used)}: ({restriction}\n)"
        code = compile(text, f"<the restriction {restriction!r}>", "eval")
        return _with_values(eval(code, dict(MODULES)), used)
    is_pair = isinstance(restriction, tuple) and len(restriction) >= 2
    if is_pair:
        restriction, names = restriction[0], list(restriction[1])
    if hasattr(restriction, "preProcess"):  # One of python-constraint's.
        return lambda params: restriction(names, tune_params, {n: params[n] for n in names})
    if not callable(restriction):
        raise ValueError(f"a restriction must be a string or a function, not {restriction!r}")
    if is_pair:
        return _with_values(restriction, names)
    taken = list(inspect.signature(restriction).parameters.values())
    if any(each.kind is each.VAR_KEYWORD for each in taken):
        return lambda params: restriction(**params)
    needed = [each for each in taken if each.default is each.empty or each.name in tune_params]
    if all(each.name in tune_params for each in needed):
        return lambda params: restriction(**{each.name: params[each.name] for each in needed})
    if len(needed) == 1 and needed[0].kind is not needed[0].VAR_POSITIONAL:
        return lambda params: restriction(params)
    return _with_values(restriction, names)


def as_list(restrictions: Any) -> list[Any]:
    if isinstance(restrictions, str) or callable(restrictions):
        return [restrictions]
    return list(restrictions or ())


def list_space(tune_params: Mapping[str, Sequence[Any]], restrictions: list[Any]) -> list[Position]:
    """In the listed order, with the last parameter varying fastest.

    A restriction is tested as soon as the parameters that it reads have values. That cuts off whole
    branches, and needs no knowledge of a function's source.
    """
    columns = list(tune_params.values())
    partial = _Partial(list(tune_params))
    found: list[Position] = []

    def extend(start: Position, open_tests: list[tuple[int, Test]]) -> None:
        level = partial.count = len(start)
        later = []
        for awaited, test in open_tests:
            try:
                if awaited >= level:
                    later.append((awaited, test))
                elif not test(partial):
                    return
            except _Unbound as unbound:
                later.append((unbound.level, test))
            except ZeroDivisionError:
                pass  # Another restriction may exclude the zero, by a parameter that comes later.
        if level == len(columns):
            found.append(start)
            return
        for index, value in enumerate(columns[level]):
            partial.chosen[level] = value
            extend((*start, index), later)

    extend((), [(-1, _test_for(each, tune_params)) for each in restrictions])
    return found
