"""Devices and results as HTML, with plots in inline SVG. They take the page's text colour."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ktune.results import BuildReport, DeviceInfo, Survey, TuneReport, TuneResult, Values

MOST_TRIALS = 16
BLUE, GREEN, GREY = "#4c78a8", "#2e9e5b", "#9a9a9a"


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>" if text else ""


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<table><thead>{row('th', headings)}</thead><tbody>{body}</tbody></table>"


def _bars(title: str, unit: str, bars: Sequence[tuple[str, float, str]]) -> str:
    """One horizontal bar for each label, value and colour, on a scale that starts at zero."""
    longest = max((value for _, value, _ in bars), default=0)
    if longest <= 0:
        return ""
    left, span, step = 10 + 7 * max(len(label) for label, _, _ in bars), 360, 20
    width, height = left + span + 120, step * (len(bars) + 1) + 6
    parts = [f'<text x="{left}" y="14" font-weight="bold">{escape(title)}</text>']
    for index, (label, value, colour) in enumerate(bars):
        top, length = step * (index + 1) + 2, span * value / longest
        parts += [
            f'<text x="{left - 6}" y="{top + 12}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{left}" y="{top}" width="{length:.1f}" height="15" fill="{colour}"/>',
            f'<text x="{left + length + 6:.1f}" y="{top + 12}">{value:.5g} {unit}</text>',
        ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" viewBox="0 0 {width} {height}" '
        f'width="{width}" style="max-width:100%" font-family="monospace" font-size="11" '
        f'fill="currentColor">{"".join(parts)}</svg>'
    )


def _settings(values: Values) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


def device_table(infos: Sequence[DeviceInfo]) -> str:
    return _table(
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


def devices(infos: Sequence[DeviceInfo]) -> str:
    peaks = [(info.id, info.gflops, BLUE) for info in infos]
    return device_table(infos) + _bars("Estimated single-precision peak", "GFLOP/s", peaks)


def survey(found: Survey) -> str:
    unusable = [[plugin.name, plugin.reason] for plugin in found.plugins if not plugin.usable]
    reasons = _table(["Back end", "Why it has no device"], unusable) if unusable else ""
    return devices(found.devices) + reasons


def tune_result(result: TuneResult) -> str:
    kernel = f"{result.kernel} {_settings(result.variant)}".strip()
    subject = f"{kernel} on {result.device} at {'x'.join(map(str, result.size.range))}"
    best, default = result.best, result.default
    if result.error or not best.time_ms:
        return _paragraph(f"{subject}: {result.error}")
    gain = f", {default.time_ms / best.time_ms:.2f}x the default's speed" if default.time_ms else ""
    counts = Counter(trial.status for trial in result.trials)
    hedge = {"exact": "", "estimate": "about ", "lower_bound": "at least "}[result.space_accuracy]
    summary = (
        f"{subject}: {_settings(best.config)} takes {best.time_ms:.4g} ms{gain}. Tried "
        f"{len(result.trials)} of {hedge}{max(result.space_size, len(result.trials))}: "
        f"{', '.join(f'{count} {status}' for status, count in counts.items())}."
    )

    ranked = sorted(result.trials, key=lambda trial: trial.time_ms or float("inf"))
    shown = [
        trial
        for place, trial in enumerate(ranked)
        if place < MOST_TRIALS or trial.config in (best.config, default.config)
    ]
    names = list(best.config)
    varied = [name for name in names if len({t.config.get(name) for t in ranked}) > 1] or names
    rows, bars = [], []
    for trial in shown:
        roles = [r for r, t in (("best", best), ("default", default)) if t.config == trial.config]
        values = [trial.config.get(name, "") for name in varied]
        time = "" if trial.time_ms is None else f"{trial.time_ms:.4g}"
        rows.append([*values, time, trial.status, ", ".join(roles) or trial.reason[:200]])
        if trial.time_ms:
            colour = GREEN if "best" in roles else GREY if roles else BLUE
            label = " ".join([*(f"({role})" for role in roles), *map(str, values)])
            bars.append((label, trial.time_ms, colour))
    hidden = len(ranked) - len(shown)
    return (
        _paragraph(summary)
        + _paragraph(result.note)
        + _bars(f"Time by {', '.join(varied)}", "ms", bars)
        + _table([*varied, "Time (ms)", "Status", ""], rows)
        + _paragraph(f"{hidden} slower or failed trials are not shown." if hidden else "")
    )


def tune_report(report: TuneReport) -> str:
    notes = [*(f"Skipped {reason}" for reason in report.skipped), report.error]
    return "".join([*map(tune_result, report.results), *map(_paragraph, notes)])


def build_report(report: BuildReport) -> str:
    rows = ([r.source, ", ".join(r.kernels), r.target, r.status, r.reason] for r in report.results)
    table = _table(["Source", "Kernels", "Target", "Status", "Reason"], rows)
    return table + "".join(map(tune_result, report.tuned)) + _paragraph(report.error)
