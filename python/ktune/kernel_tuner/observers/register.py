"""The registers of each thread."""

from typing import Any

from ktune.kernel_tuner.observers.observer import BenchmarkObserver


class RegisterObserver(BenchmarkObserver):
    def get_results(self) -> dict[str, Any]:
        if self.dev.num_regs is None:
            raise NotImplementedError(f"RegisterObserver: {self.dev.name} tells no register counts")
        return {"num_regs": self.dev.num_regs}
