"""Paragraphs, tables and bar charts as HTML with inline SVG. They take the page's text colour."""

from collections.abc import Iterable, Sequence
from html import escape

BLUE, GREEN, GREY = "#4c78a8", "#2e9e5b", "#9a9a9a"


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>" if text else ""


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<table><thead>{row('th', headings)}</thead><tbody>{body}</tbody></table>"


def bar_chart(title: str, unit: str, bars: Sequence[tuple[str, float, str]]) -> str:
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
