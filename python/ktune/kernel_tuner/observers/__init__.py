"""Objects that add measurements of their own to each result."""

from ktune.kernel_tuner.observers.observer import (
    BenchmarkObserver,
    IterationObserver,
    OutputObserver,
    PrologueObserver,
)

__all__ = ["BenchmarkObserver", "IterationObserver", "OutputObserver", "PrologueObserver"]
