"""The right results of a search, from a function or from arrays, and what a check is shown."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ktune.errors import InputError

# NumPy is imported where it is used, so that the ktune command starts without it.
if TYPE_CHECKING:
    from ktune._array_kinds import Form
    from ktune._native import Device


class Given(NamedTuple):
    """An array among the arguments."""

    path: str  # "y", or "p.planes[2]".
    array: Any
    address: int  # On the device.
    size: int  # In bytes, from its first element to its last.
    scalar: str  # What the kernel takes it for.
    may_be_written: bool


def take_expected(options: dict[str, Any], key: str) -> dict[str, Any] | None:
    """Takes the arrays that are given as `expect` out of a table of arguments, by their paths."""
    found = {}

    def without(entry: Any, path: str) -> Any:
        if isinstance(entry, list | tuple) and any(isinstance(item, Mapping) for item in entry):
            return [without(item, f"{path}[{i}]") for i, item in enumerate(entry)]
        if not isinstance(entry, Mapping):
            return entry
        if path and hasattr(entry.get("expect"), "shape"):
            found[path] = entry["expect"]
            return {name: value for name, value in entry.items() if name != "expect"}
        return {
            name: without(value, path if name == "fields" else f"{path}.{name}".removeprefix("."))
            for name, value in entry.items()
        }

    if key in options:
        options[key] = without(options[key], "")
    return found or None


class Arguments:
    """Those of one search, whose arrays are all on the device."""

    def __init__(self, device: Device, values: list[object], arrays: list[Given]) -> None:
        self._device, self._values = device, values
        self._arrays = {each.path: each for each in arrays}
        self._read: dict[str, bytes] = {}

    def _contents(self, path: str) -> bytes:
        from ktune.buffer import Buffer

        if path not in self._read:
            given = self._arrays[path]
            whole = Buffer.adopt(self._device, given.address, given.size, "uint8")
            self._read[path] = whole.read().tobytes()
        return self._read[path]

    def _form(self, path: str, size: int, scalar: str) -> Form:
        from ktune._array_kinds import Form

        given = self._arrays.get(path)
        neighbour = next((each.array for each in self._arrays.values()), None)
        return Form(given.array if given else None, size, scalar, neighbour)

    def output(self, path: str, contents: bytearray, scalar: str) -> Any:
        return self._form(path, len(contents), scalar).array(contents)

    def expected(
        self, reference: Callable[..., object] | None, expect: Any, listed: dict[str, Any] | None
    ) -> dict[str, bytes]:
        """All that each buffer with known results is to hold."""
        results = self._run(reference) if reference is not None else {}
        results |= self._by_path(listed or {}) | self._by_path({} if expect is None else expect)
        images = {path: bytearray(self._contents(path)) for path in results}
        for path, array in results.items():
            self._enter(self._arrays[path], array, images)
        self._read.clear()
        return {path: bytes(image) for path, image in images.items()}

    def _by_path(self, expect: Any) -> dict[str, Any]:
        outputs = [path for path, each in self._arrays.items() if each.may_be_written]
        if not isinstance(expect, Mapping):
            is_mixed = isinstance(expect, list | tuple) and any(each is None for each in expect)
            if len(outputs) != 1 or is_mixed:
                raise InputError(f"`expect` must be a dict of arrays, for some of {outputs}")
            return {outputs[0]: expect}
        for path, array in expect.items():
            if path not in outputs and 0 not in getattr(array, "shape", ()):
                raise InputError(f"`expect` names {path!r}, and the outputs are {outputs}")
        return {path: array for path, array in expect.items() if path in outputs}

    def _run(self, reference: Callable[..., object]) -> dict[str, Any]:
        copies: dict[int, Any] = {}
        for path, given in self._arrays.items():
            if id(given.array) not in copies:
                copies[id(given.array)] = self.output(
                    path, bytearray(self._contents(path)), given.scalar
                )
        try:
            values = copy.deepcopy(self._values, dict(copies))
        except (TypeError, RuntimeError, copy.Error) as error:
            raise InputError(f"the arguments cannot be copied for `reference`: {error}") from None
        returned = reference(*values)
        results = {
            path: copies[id(given.array)]
            for path, given in self._arrays.items()
            if given.may_be_written
        }
        is_new = not any(returned is each for each in copies.values())
        if hasattr(returned, "shape") and is_new and all(map(self._is_unchanged, results.items())):
            raise InputError(
                "`reference` returned an array and changed nothing. It must write the right "
                "results into its arguments, as in `y[...] = 2 * x`"
            )
        return results

    def _is_unchanged(self, result: tuple[str, Any]) -> bool:
        path, array = result
        form = self._form(path, *self._arrays[path][3:5])
        return bool((form.opaque(array, path) == form.elements(self._contents(path))).all())

    def _enter(self, given: Given, array: Any, images: dict[str, bytearray]) -> None:
        """Puts the elements that differ into its image, and into those that overlap that."""
        import numpy

        form = self._form(given.path, given.size, given.scalar)
        own = numpy.frombuffer(images[given.path], "u1")
        before = own.copy()
        wanted = form.opaque(array, f"`expect` for {given.path!r}")
        is_changed = wanted != form.elements(self._contents(given.path))
        numpy.copyto(form.elements(own), wanted, where=is_changed)
        for path, image in images.items():
            shift = self._arrays[path].address - given.address
            start, end = max(shift, 0), min(shift + len(image), given.size)
            # OpenCL's handles are no addresses.
            is_comparable = shift == 0 or self._device.info.backend != "opencl"
            if path != given.path and start < end and is_comparable:
                part = numpy.frombuffer(image, "u1")[start - shift : end - shift]
                numpy.copyto(part, own[start:end], where=own[start:end] != before[start:end])
