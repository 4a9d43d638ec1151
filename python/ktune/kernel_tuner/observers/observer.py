"""The bases of a script's own observers. Each method runs on the script's thread."""

from collections.abc import Sequence
from typing import Any


class BenchmarkObserver:
    """Is told of each timed launch."""

    def register_device(self, dev: Any) -> None:
        """`dev` has the device's `name` and `env`, and the `num_regs` of the kernel being timed."""
        self.dev = dev

    def register_configuration(self, params: dict[str, Any]) -> None:
        pass

    def before_start(self) -> None:
        pass

    def after_start(self) -> None:
        pass

    def during(self) -> None:
        """Is called over and over until the launch has ended."""

    def after_finish(self) -> None:
        pass

    def get_results(self) -> dict[str, Any]:
        """What to add to the result of the configuration that has just been timed."""
        raise NotImplementedError(f"{type(self).__name__} needs a get_results method")


class IterationObserver(BenchmarkObserver):
    pass


class PrologueObserver(BenchmarkObserver):
    """Gets one launch to itself, before the timed ones."""


class OutputObserver(BenchmarkObserver):
    """Sees the outputs, which are then not compared with the answer."""

    def process_output(self, answer: Sequence[Any], output: Sequence[Any]) -> None:
        raise NotImplementedError(f"{type(self).__name__} needs a process_output method")
