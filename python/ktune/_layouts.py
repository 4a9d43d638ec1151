"""Whether an array's elements are what a kernel will read. The binding asks once for each pair."""

from __future__ import annotations

import bisect
from typing import NamedTuple

from ktune._elements import RAW, Element, Run, placed, repeated

WIDTHS = {"bool": 1, "longdouble": 16}


class Layout(NamedTuple):
    """A ktune::Layout. Types refer to each other by their place in a list."""

    kind: str
    scalar: str  # Or its format.
    size: int
    element: int
    length: int
    fields: list[tuple[str, int, int]]  # The name, type and offset of all but bit-fields.


def _width(kind: str) -> int:
    if kind.startswith("e"):
        return 1
    return WIDTHS.get(kind) or int(kind.lstrip("abfilnotu")) // 8


def _runs(layouts: list[Layout], index: int) -> list[Run]:
    """It leaves out the bytes that may hold anything."""
    layout = layouts[index]
    if layout.kind == "pointer":
        return [Run(0, layout.size, "pointer", layout.size)]
    if layout.kind == "number":
        width = _width(layout.scalar)
        return [Run(0, min(layout.size, layout.length * width), layout.scalar, width)]
    if layout.kind == "array":
        size = layouts[layout.element].size
        return repeated(_runs(layouts, layout.element), size, layout.length)
    if layout.kind == "structure":
        return [
            run for name, own, at in layout.fields for run in placed(_runs(layouts, own), at, name)
        ]
    return []


def _is_whole(kind: str) -> bool:
    return kind in ("bool", "pointer") or "int" in kind


def _is_bytes(run: Run) -> bool:
    return run.kind == RAW or (run.kind == "uint8" and run.end - run.start > 1)


def _suits(given: Run, wanted: Run) -> bool:
    if _is_bytes(given):
        return True
    if given.width != wanted.width or (given.start - wanted.start) % wanted.width:
        return False
    # The sign is not compared, since an enumeration's is the compiler's choice.
    if given.kind == wanted.kind or (_is_whole(given.kind) and _is_whole(wanted.kind)):
        return True
    # Code that lacks a small floating type holds its bits in an integer.
    return not {given.kind, wanted.kind}.isdisjoint(("uint16", "uint8", "int8"))


def _describe(run: Run) -> str:
    return f"{run.kind} at byte {run.start}" + (f" ({run.path.lstrip('.')})" if run.path else "")


def _compare_fields(given: tuple[Run, ...], wanted: list[Run]) -> str:
    starts = {run.path: run.start for run in given if run.path}
    for run in wanted:
        if starts.get(run.path, run.start) != run.start:
            name, start = run.path.lstrip("."), starts[run.path]
            return f"{name} at byte {start}, where the kernel has it at byte {run.start}"
        at = run.start
        while at < run.end:
            place = bisect.bisect_right(given, at, key=lambda each: each.end)
            if place == len(given) or given[place].start > at:
                if run.width == 1 and run.end - run.start > 1 and "int" in run.kind:
                    break  # Padding that the source spells out.
                return f"nothing at byte {at}, where the kernel has {_describe(run)}"
            if not _suits(given[place], run):
                return f"{_describe(given[place])}, where the kernel has {_describe(run)}"
            at = given[place].end
    return ""


def judge(layouts: list[Layout], index: int, given: Element) -> tuple[str, bool]:
    """What is wrong, in words to follow "was given", and whether the array's shape matters.

    That is so for numbers that stand for a triple or a padded structure: float3 takes the room of
    three in CUDA and of four in OpenCL.
    """
    layout, wanted = layouts[index], _runs(layouts, index)
    if given.is_structure:
        if given.size != layout.size:
            if layout.kind != "number" or wanted[0].width != layout.size:
                return f"structures of {given.size} bytes, not {layout.size}", False
            wanted = [wanted[0]._replace(end=given.size)]
        problem = _compare_fields(given.runs, wanted)
        return problem and f"a structure with {problem}", False
    (own,) = given.runs
    for run in wanted:
        if own.kind not in (RAW, "uint8") and not _suits(own, run._replace(start=0)):
            has = _describe(run) if run.path else run.kind
            return f"numbers of type {given.name}, where the kernel has {has}", False
    if not wanted or not all(own.width == run.width and own.kind != RAW for run in wanted):
        return "", False
    count = sum(run.end - run.start for run in wanted) // own.width
    is_padded = count * own.width != layout.size
    is_packed_bytes = own.kind == "uint8" and layout.kind != "number"
    return "", (count == 3 or is_padded) and not is_packed_bytes
