"""Steps: several launches that share parameters and buffers, and are tuned as one."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self, Unpack

from ktune._native import Device, Function, Kernel, StepBase, StepCallee, StepPlan
from ktune._references import take_expected
from ktune._versions import version_of
from ktune.errors import InputError
from ktune.options import Path, StepOptions, TuneOptions
from ktune.results import TuneResult, Value

Body = Callable[..., object]
_Parameter = inspect.Parameter


class Step(StepBase):
    """Kernels, the parameters that they share, and what is launched. It never changes."""

    function: Body | None = None
    # The library sees a list of arguments: the named ones in order, and then any others.
    _body: Body | None = None
    _names: tuple[str, ...] = ()
    _signature: inspect.Signature
    _by_position: int = 0  # How many of the names a call can give by position.
    _expected: dict[str, Any] | None = None  # The arrays that `buffers` gives as `expect`.
    _positional: int = 0  # How many arguments a call has if all are given, and by position.

    def __init__(
        self, function: Body, kernels: Kernel | Iterable[Kernel], **options: Unpack[StepOptions]
    ) -> None:
        name = options.pop("name", None) or getattr(function, "__name__", "").strip("<>") or "step"
        parameters = [*inspect.signature(function).parameters.values()]
        if not parameters or parameters[0].kind > _Parameter.POSITIONAL_OR_KEYWORD:
            raise InputError(f"{name}: its first parameter must be for what it launches through")
        self._read_parameters(name, function, parameters[1:])
        settings = {"names": self._names, **options}
        self._expected = take_expected(settings, "buffers")
        settings["version"] = options.get("version") or version_of(function)
        super().__init__(name, [kernels] if isinstance(kernels, Kernel) else [*kernels], settings)

    def _read_parameters(self, name: str, function: Body, parameters: list[_Parameter]) -> None:
        kinds = [each.kind for each in parameters]
        if _Parameter.VAR_KEYWORD in kinds:
            raise InputError(f"{name}: a step's function must name its keywords, or take a dict")
        names = tuple(each.name for each in parameters if each.kind != each.VAR_POSITIONAL)
        count = len(names) - kinds.count(_Parameter.KEYWORD_ONLY)

        self.function, self._names, self._by_position = function, names, count
        self._signature = inspect.Signature(parameters)
        self._body = function if count == len(names) else self._listwise(function, 1)
        self._positional = count if count == len(names) else -1

    def _listwise(self, function: Body, leading: int = 0) -> Body:
        """It takes `leading` others, and then the arguments as the library sees them."""
        if self.function is None:
            return lambda named: function(**named)
        keywords, start, end = self._names[self._by_position :], self._by_position, len(self._names)

        def with_keywords(*values: object) -> object:
            own = values[leading:]
            named = dict(zip(keywords, own[start:], strict=False))
            return function(*values[:leading], *own[:start], *own[end:], **named)

        return with_keywords

    @classmethod
    def _from(cls, native: StepBase) -> Self:
        made = cls.__new__(cls)
        StepBase.__init__(made, native)
        return made

    @classmethod
    def from_file(cls, path: Path, name: str) -> Self:
        """The table [step.NAME] of a ktune.toml, or of the one in a folder."""
        return cls._from(StepBase._from_file(path, name))

    def with_macros(self, **macros: Value) -> Self:
        """The same step with these macros, for each kernel that has a use for them."""
        return self._changed(self._with_macros(macros))

    def with_precision(self, precision: str) -> Self:
        """The same step with all its kernels, which are written in double, in another precision."""
        return self._changed(self._with_precision(precision))

    def _changed(self, native: StepBase) -> Self:
        made = self._from(native)
        vars(made).update(vars(self))
        return made

    def _arrange(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[object, ...]:
        """The arguments of a call, as the library is to see them."""
        if self._body is None:
            if len(args) > 1 or (args and not isinstance(args[0], Mapping)):
                raise InputError(f"{self.name} takes its sizes, buffers and scalars by name")
            return ({**args[0], **keywords} if args else keywords,)
        if len(args) == self._positional and not keywords:
            return args
        try:
            bound = self._signature.bind(*args, **keywords)
        except TypeError as error:
            raise InputError(f"{self.name}{self._signature}: {error}") from None
        bound.apply_defaults()
        rest = [value for name, value in bound.arguments.items() if name not in self._names]
        return (*(bound.arguments[name] for name in self._names), *(rest[0] if rest else ()))

    def __repr__(self) -> str:
        return f"<ktune.Step {self.name} of {', '.join(each.name for each in self.kernels)}>"


def step(
    kernels: Kernel | Iterable[Kernel], **options: Unpack[StepOptions]
) -> Callable[[Body], Step]:
    """Makes a step of a function that takes a `Launches` and then the step's arguments."""
    return lambda function: Step(function, kernels, **options)


class StepFunction:
    """A step that is ready to run on one device. `get` makes it.

    It takes the arguments of the step's function. A manifest's step takes its sizes, buffers and
    scalars by name, as keywords or in one dict.
    """

    def __init__(self, callee: StepCallee, step: Step) -> None:
        self._callee, self.step = callee, step

    def launch(self, /, *args: object, stream: object = None, **keywords: object) -> None:
        """Starts the launches with the tuned configuration nearest to this size, or the default."""
        self._callee.launch(self.step._body, self.step._arrange(args, keywords), stream)

    def plan(self, /, *args: object, stream: object = None, **keywords: object) -> StepPlan:
        """Fixes what `launch` would do, and runs nothing. The plan keeps the arrays alive."""
        return self._callee.plan(self.step._body, self.step._arrange(args, keywords), stream)

    def tune(self, /, *args: object, stream: object = None, **keywords: Any) -> TuneResult:
        """Finds and records the configuration in which the whole step is fastest, on copies.

        A keyword is an option of `Function.tune`, unless it names a parameter not yet given.
        """
        step = self.step
        if step._body is None:
            names = [name for name in keywords if name not in TuneOptions.__optional_keys__]
        else:
            unnamed = step._names[min(len(args), step._by_position) :]
            names = [name for name in unnamed if name in keywords]
        values = step._arrange(args, {name: keywords.pop(name) for name in names})
        if callable(keywords.get("reference")):
            keywords["reference"] = step._listwise(keywords["reference"])
        return self._callee.tune(step._body, values, stream, keywords, step._expected)

    def function(self, kernel: Kernel | str) -> Function:
        """One of its kernels, for its signature and its variables."""
        return self._callee.function(kernel)

    @property
    def device(self) -> Device:
        return self._callee.device

    def __repr__(self) -> str:
        return f"<ktune.StepFunction {self.step.name} on {self.device.id}>"
