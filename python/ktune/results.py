"""The plain values that ktune returns. They can be pickled, and some show as tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ktune import _html

Value = bool | int | float | str
Values = dict[str, Value]
Precision = Literal["half", "single", "double", "long_double", "fast"]

_MOST_TRIALS_SHOWN = 16


def _settings(values: Values) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


@dataclass(frozen=True)
class Limits:
    """What a launch may ask of a device."""

    max_threads: int
    max_block: list[int]
    max_grid: list[int]
    max_shared_bytes: int
    max_cluster: int = 1
    has_cooperative: bool = False
    has_overlap: bool = False


@dataclass(frozen=True)
class Native:
    """The vendor's handles behind a device. 0 where there is none."""

    context: int
    device: int
    stream: int


@dataclass(frozen=True)
class DeviceInfo:
    """The facts of a device. Only a survey fills in `free_bytes` and `failure`."""

    id: str
    name: str
    type: Literal["gpu", "cpu", "other"]
    backend: str = field(repr=False)
    index: int = field(repr=False)
    vendor: str = field(repr=False)
    driver: str = field(repr=False)
    pci_address: str = field(repr=False)
    targets: list[str] = field(repr=False)
    memory_bytes: int = field(repr=False)
    compute_units: int = field(repr=False)
    clock_mhz: int = field(repr=False)
    gflops: float = field(repr=False)
    limits: Limits = field(repr=False)
    precisions: list[Precision] = field(repr=False)
    extensions: list[str] = field(repr=False)
    free_bytes: int | None = field(repr=False)
    failure: str = field(repr=False)
    peak_gbps: float | None = field(default=None, repr=False)

    def _repr_html_(self) -> str:
        return _device_table([self])


def _device_table(infos: Sequence[DeviceInfo]) -> str:
    return _html.table(
        ["Device", "Name", "Type", "Target", "Memory", "Units", "Precisions"],
        (
            [
                info.id,
                f"{info.name} ({info.failure})" if info.failure else info.name,
                info.type,
                info.targets[0] if info.targets else "",
                f"{info.memory_bytes / 2**30:.1f} GiB",
                info.compute_units,
                ", ".join(info.precisions),
            ]
            for info in infos
        ),
    )


class DeviceList(list[DeviceInfo]):
    """A list that shows as a table."""

    def _repr_html_(self) -> str:
        peaks = [(info.id, info.gflops, _html.BLUE) for info in self]
        return _device_table(self) + _html.bar_chart(
            "Estimated single-precision peak", "GFLOP/s", peaks
        )


@dataclass(frozen=True)
class PluginInfo:
    """A back end, with the reason if it has no device."""

    name: str
    path: str
    usable: bool
    reason: str


@dataclass(frozen=True)
class Survey:
    devices: list[DeviceInfo]
    plugins: list[PluginInfo]

    def _repr_html_(self) -> str:
        unusable = [[plugin.name, plugin.reason] for plugin in self.plugins if not plugin.usable]
        reasons = _html.table(["Back end", "Why it has no device"], unusable) if unusable else ""
        return DeviceList(self.devices)._repr_html_() + reasons


@dataclass(frozen=True)
class Parameter:
    """`scalar` and `size` describe a value, or one element of a buffer."""

    name: str
    spelling: str
    kind: Literal["value", "buffer", "local", "handle"]
    scalar: str
    size: int
    read_only: bool
    # What the kernel may do with a buffer. An optional one is tested for null.
    is_read: bool = field(repr=False)
    is_written: bool = field(repr=False)
    is_optional: bool = field(repr=False)
    format: str = field(repr=False)  # Such as "e4m3", "tensor_map" or "texture".


@dataclass(frozen=True)
class Signature:
    name: str
    file: str
    line: int
    parameters: list[Parameter]
    variables: list[str]  # The __device__ and __constant__ ones that it can reach.


@dataclass(frozen=True)
class Resources:
    """What a compiled kernel needs. None wherever the back end cannot tell."""

    registers: int | None
    shared_bytes: int | None
    local_bytes: int | None
    max_threads: int | None


@dataclass(frozen=True)
class Size:
    """How big a problem is."""

    range: tuple[int, ...]
    named: Values


@dataclass(frozen=True)
class Progress:
    """How far a build or a search is. `left` is in seconds, where there is an estimate."""

    done: int
    total: int
    label: str
    left: float | None


@dataclass(frozen=True)
class Outputs:
    """What a candidate left in the non-const buffers, as the caller's kind of array, by name."""

    config: Values
    buffers: dict[str, Any]


@dataclass(frozen=True)
class Metrics:
    """How well a configuration uses its device. None wherever that is unknown."""

    registers: int | None = None
    local_bytes: int | None = None
    shared_bytes: int | None = None
    occupancy: float | None = None
    bytes: int | None = None
    gbps: float | None = None
    peak_share: float | None = None
    fits_cache: bool | None = None
    throttled: bool | None = None


# The heading, the metric and its format, for a table of trials.
_METRIC_COLUMNS = [
    ("GB/s", "gbps", ".4g"),
    ("Of peak", "peak_share", ".0%"),
    ("Registers", "registers", "d"),
    ("Spills (B)", "local_bytes", "d"),
    ("Occupancy", "occupancy", ".0%"),
]


def _metric_cells(metrics: Metrics) -> dict[str, str]:
    return {
        heading: format(value, style)
        for heading, name, style in _METRIC_COLUMNS
        if (value := getattr(metrics, name)) is not None
    }


@dataclass(frozen=True)
class Trial:
    """One configuration, tried."""

    config: Values
    status: Literal[
        "ok",
        "pruned",
        "invalid",
        "compile_error",
        "launch_error",
        "crashed",
        "timeout",
        "wrong_result",
    ]
    time_ms: float | None
    samples: list[float] = field(repr=False)
    reason: str = field(repr=False)
    compile_ms: float = field(repr=False)
    reused: bool = field(repr=False)
    metrics: Metrics = field(default=Metrics(), repr=False)


@dataclass(frozen=True)
class ScopedConfig:
    """A configuration, and the conditions on the launches that it serves, such as "k % 8 == 0"."""

    config: Values
    scope: list[str]


@dataclass(frozen=True)
class TuneResult:
    """One kernel tuned for one size on one device. In a report, `error` says why none won."""

    kernel: str
    variant: Values
    size: Size
    device: str
    best: Trial
    default: Trial
    error: str
    trials: list[Trial] = field(repr=False)
    source: str = field(repr=False)
    model: str = field(repr=False)
    compiled: int = field(repr=False)
    space_size: int = field(repr=False)
    note: str = field(repr=False)
    scope: list[str]
    otherwise: list[ScopedConfig] = field(repr=False)
    space_accuracy: Literal["exact", "estimate", "lower_bound"] = field(repr=False)

    def _repr_html_(self) -> str:
        kernel = f"{self.kernel} {_settings(self.variant)}".strip()
        subject = f"{kernel} on {self.device} at {'x'.join(map(str, self.size.range))}"
        best, default = self.best, self.default
        if self.error or not best.time_ms:
            return _html.paragraph(f"{subject}: {self.error}")
        gain = (
            f", {default.time_ms / best.time_ms:.2f}x the default's speed"
            if default.time_ms
            else ""
        )
        counts = Counter(trial.status for trial in self.trials)
        hedge = {"exact": "", "estimate": "about ", "lower_bound": "at least "}[self.space_accuracy]
        summary = (
            f"{subject}: {_settings(best.config)} takes {best.time_ms:.4g} ms{gain}. Tried "
            f"{len(self.trials)} of {hedge}{max(self.space_size, len(self.trials))}: "
            f"{', '.join(f'{count} {status}' for status, count in counts.items())}."
        )
        return _html.paragraph(summary) + _html.paragraph(self.note) + self._trials_html()

    def _trials_html(self) -> str:
        """The fastest trials, with the winner and the default, as a chart and a table."""
        best, default = self.best, self.default
        ranked = sorted(self.trials, key=lambda trial: trial.time_ms or float("inf"))
        shown = [
            trial
            for place, trial in enumerate(ranked)
            if place < _MOST_TRIALS_SHOWN or trial.config in (best.config, default.config)
        ]
        names = list(best.config)
        varied = [name for name in names if len({t.config.get(name) for t in ranked}) > 1] or names
        headings = list(_metric_cells(best.metrics))
        rows, bars = [], []
        for trial in shown:
            roles = [
                r for r, t in (("best", best), ("default", default)) if t.config == trial.config
            ]
            values = [trial.config.get(name, "") for name in varied]
            time = "" if trial.time_ms is None else f"{trial.time_ms:.4g}"
            cells = [_metric_cells(trial.metrics).get(heading, "") for heading in headings]
            status = f"{trial.status}, throttled" if trial.metrics.throttled else trial.status
            rows.append([*values, time, *cells, status, ", ".join(roles) or trial.reason[:200]])
            if trial.time_ms:
                colour = _html.GREEN if "best" in roles else _html.GREY if roles else _html.BLUE
                label = " ".join([*(f"({role})" for role in roles), *map(str, values)])
                bars.append((label, trial.time_ms, colour))
        hidden = len(ranked) - len(shown)
        return (
            _html.bar_chart(f"Time by {', '.join(varied)}", "ms", bars)
            + _html.table([*varied, "Time (ms)", *headings, "Status", ""], rows)
            + _html.paragraph(f"{hidden} slower or failed trials are not shown." if hidden else "")
        )


@dataclass(frozen=True)
class SourceChange:
    """A line of a program's source, with either the whole new line or a remark."""

    file: str
    line: int
    text: str
    replacement: str
    remark: str


@dataclass(frozen=True)
class Advice:
    """How to speed up one kernel of a program that `ktune capture` has watched."""

    kernel: str
    device: str
    share: float
    gain: float
    config: Values
    changes: list[SourceChange]
    shared_with: list[SourceChange]
    scope: list[str]
    notes: list[str]


@dataclass(frozen=True)
class TuneReport:
    """`skipped` has the kernels passed over, each with the reason."""

    results: list[TuneResult]
    skipped: list[str]
    error: str
    advice: list[Advice]

    @property
    def ok(self) -> bool:
        return not self.error and not any(result.error for result in self.results)

    def _repr_html_(self) -> str:
        notes = [*(f"Skipped {reason}" for reason in self.skipped), self.error]
        return "".join([*map(TuneResult._repr_html_, self.results), *map(_html.paragraph, notes)])


@dataclass(frozen=True)
class BuildResult:
    """One source for one target."""

    source: str
    kernels: list[str]
    target: str
    status: Literal["skipped", "cached", "compiled", "failed"]
    reason: str


@dataclass(frozen=True)
class BuildReport:
    """`compiled` and `cached` count binaries, and `skipped` and `failed` count results."""

    compiled: int
    cached: int
    skipped: int
    failed: int
    error: str
    results: list[BuildResult]
    tuned: list[TuneResult]

    @property
    def ok(self) -> bool:
        return self.failed == 0 and not self.error

    def _repr_html_(self) -> str:
        rows = (
            [r.source, ", ".join(r.kernels), r.target, r.status, r.reason] for r in self.results
        )
        table = _html.table(["Source", "Kernels", "Target", "Status", "Reason"], rows)
        return (
            table + "".join(map(TuneResult._repr_html_, self.tuned)) + _html.paragraph(self.error)
        )


@dataclass(frozen=True)
class Record:
    """The stored winner for one kernel, device model and size."""

    source: str
    kernel: str
    variant: Values
    model: str
    target: str
    size: Size
    config: Values
    time_ms: float
    default_ms: float
    trials: int
    scope: list[str]
    otherwise: list[ScopedConfig]
    scalars: Values  # The integer arguments that steer the kernel, and that `size` does not tell.


@dataclass(frozen=True)
class Stats:
    """How many binaries a session has compiled, and found in a bundle or the cache."""

    compiled: int
    cached: int


@dataclass(frozen=True)
class CacheCounts:
    binaries: int
    records: int
    kernels: int
    bytes: int


@dataclass(frozen=True)
class ExportReport(CacheCounts):
    """What an export wrote. `taken` has its kernels, as "kernels/blur.cu:blur"."""

    taken: list[str]
