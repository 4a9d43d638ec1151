"""Checks a configuration with a script's `answer`, `verify` and observers of outputs."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from ktune import TuningError
from ktune.kernel_tuner._arguments import for_configuration
from ktune.kernel_tuner._arrays import DeviceArray
from ktune.kernel_tuner._comparison import Comparison
from ktune.kernel_tuner._formulas import Params
from ktune.kernel_tuner.util import get_config_string


class Verification:
    def __init__(
        self, answer: Any, atol: Any, verify: Callable[..., Any] | None, observers: Sequence[Any]
    ) -> None:
        self._answer, self._atol, self._verify = answer, atol, verify
        self._observers = [each for each in observers if hasattr(each, "process_output")]
        self._comparisons: dict[tuple[DeviceArray, int], Comparison] = {}
        self.is_wanted = bool((answer is not None and len(answer)) or verify or self._observers)

    def check(self, params: Params, values: Sequence[Any], launch: Callable[[], object]) -> None:
        """Launches once on the outputs' first contents, and raises if the results are wrong."""
        answer = for_configuration(self._answer, params)
        has_answer = answer is not None and len(answer) > 0
        if has_answer and len(answer) != len(values):
            raise TypeError(f"`answer` has {len(answer)} items, and `arguments` has {len(values)}")
        outputs = {
            index: value
            for index, value in enumerate(values)
            if isinstance(value, DeviceArray) and (not has_answer or answer[index] is not None)
        }
        for output in outputs.values():
            output.restore()
        launch()
        if self._verify or self._observers:
            contents: list[Any] = [None] * len(values)
            for index, output in outputs.items():
                contents[index] = output.read_like(answer[index] if has_answer else output.original)
            fault = self._ask_script(answer, contents)
        else:
            fault = self._compare(answer, values)
        if fault:
            # Scripts and their tests match these words.
            error = TuningError(
                f"Kernel result verification failed for: {get_config_string(params)}"
            )
            error.add_note(fault)
            raise error

    def _ask_script(self, answer: Any, contents: list[Any]) -> str:
        for observer in self._observers:
            observer.process_output(answer, contents)
        if self._verify is None:
            return ""
        takes_atol = "atol" in inspect.signature(self._verify).parameters
        is_right = self._verify(answer, contents, **({"atol": self._atol} if takes_atol else {}))
        return "" if is_right else f"`verify` returned {is_right}"

    def _compare(self, answer: Sequence[Any], values: Sequence[Any]) -> str:
        for index, (wanted, value) in enumerate(zip(answer, values, strict=True)):
            if wanted is None:
                continue
            if not isinstance(value, DeviceArray):
                if not numpy.allclose(wanted, value, atol=self._atol):
                    return f"argument {index} is the scalar {value}, and its answer is {wanted}"
                continue
            key = value, id(wanted)
            if key not in self._comparisons:
                self._comparisons[key] = Comparison(index, value, wanted, self._atol)
            if difference := self._comparisons[key].difference():
                return f"in argument {index}, {difference}"
        return ""
