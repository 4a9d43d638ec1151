"""Arguments whose type is tuned, and the errors that this causes."""

import contextlib
import importlib
import re
from collections import UserDict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy

from ktune.kernel_tuner._formulas import Params, evaluate
from ktune.kernel_tuner.observers import OutputObserver

_SPELLINGS = {
    "float16": ("half", "__half", "f16", "khalf", "16"),
    "float32": ("float", "single", "f32", "kfloat", "32"),
    "float64": ("double", "f64", "kdouble", "64"),
    "bfloat16": ("bf16", "__nv_bfloat16", "kbfloat16"),
}
_ACRONYMS = {
    "mse": "mean squared",
    "rmse": "root mean squared",
    "nrmse": "normalized root mean squared",
    "mae": "mean absolute",
    "mre": "mean relative",
    "rmsre": "root mean squared relative",
    "male": "mean absolute logarithmic",
    "rmsle": "root mean squared logarithmic",
}
_SYNONYMS = {
    **{"average": "mean", "avg": "mean", "square": "squared", "sq": "squared", "max": "maximum"},
    **{"rel": "relative", "abs": "absolute", "log": "logarithmic"},
}
_WORDS = {*_SYNONYMS.values(), "root", "normalized"}


class Tunable(UserDict[Any, Any]):
    """An argument or an answer that has an alternative for each value of `param_key`."""

    def __init__(self, param_key: Any, arrays: Mapping[Any, Any] | Sequence[Any]) -> None:
        super().__init__(arrays if isinstance(arrays, Mapping) else dict(enumerate(arrays)))
        self.param_key = param_key

    def select_for_configuration(self, params: Params) -> Any:
        key = self.param_key
        option = params[key] if key in params else evaluate(key, params, "a Tunable")
        if option not in self:
            raise KeyError(f"{key} is {option!r}, but its Tunable has only {list(self)}")
        chosen = self[option]
        return chosen.select_for_configuration(params) if isinstance(chosen, Tunable) else chosen

    __call__ = select_for_configuration


def _dtype_named(name: Any) -> Any:
    spelt = str(name).lower()
    name = next((own for own, others in _SPELLINGS.items() if spelt in (own, *others)), name)
    return importlib.import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name


class TunablePrecision(Tunable):
    """An array in each of several types, which by default are the floating-point ones."""

    def __init__(self, param_key: Any, array: Any, dtypes: Any = None) -> None:
        if not dtypes:
            dtypes = {name: _dtype_named(name) for name in ("half", "float", "double")}
            with contextlib.suppress(ImportError):
                dtypes["bfloat16"] = _dtype_named("bfloat16")
        elif not isinstance(dtypes, Mapping):
            dtypes = {name: _dtype_named(name) for name in dtypes}
        source = array if isinstance(array, numpy.generic) else numpy.asarray(array)
        super().__init__(param_key, {name: source.astype(type_) for name, type_ in dtypes.items()})


def error_metric_from_name(user_key: str, EPS: float = 1e-8) -> Callable[[Any, Any], float]:
    """A function of the answer and the output, by a name such as "RMSE" or "max relative error"."""
    given = [word for word in re.findall(r"[a-z]+", user_key.lower()) if word != "error"]
    words = {_SYNONYMS.get(w, w) for word in given for w in _ACRONYMS.get(word, word).split()}
    if not words or not words <= _WORDS:
        raise ValueError(f"there is no error metric {user_key!r}")

    def metric(answer: Any, output: Any) -> float:
        wanted, got = numpy.asarray(answer, float), numpy.asarray(output, float)
        if "logarithmic" in words:
            wanted, got = numpy.log10(wanted + EPS), numpy.log10(got + EPS)
        errors = numpy.abs(wanted - got)
        if "relative" in words:
            errors /= numpy.maximum(numpy.abs(wanted), EPS)
        if "squared" in words:
            errors *= errors
        total = errors.max() if "maximum" in words else errors.mean()
        if "normalized" in words:
            total /= numpy.square(wanted).mean()
        return float(numpy.sqrt(total) if "root" in words else total)

    return metric


class AccuracyObserver(OutputObserver):
    """Adds the greatest error of any output to each result, in place of a check."""

    def __init__(self, metric: Any = None, key: str = "error", *, atol: float = 1e-8) -> None:
        self.metric = metric if callable(metric) else error_metric_from_name(metric or "rmse", atol)
        self.key = key
        self.result: float | None = None

    def process_output(self, answer: Sequence[Any], output: Sequence[Any]) -> None:
        pairs = zip(answer, output, strict=True)
        self.result = max(self.metric(wanted, got) for wanted, got in pairs if wanted is not None)

    def get_results(self) -> dict[str, Any]:
        return {self.key: self.result}
