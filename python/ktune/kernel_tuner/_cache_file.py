"""Kernel Tuner's cache files, which either tool can go on from."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy

from ktune.kernel_tuner import util
from ktune.kernel_tuner._formulas import Params
from ktune.kernel_tuner.util import NpEncoder, Result

# Kernel Tuner knows a whole file by this end.
_END = "}\n}"
_ERRORS = {error.__name__: error for error in util.ErrorConfig.__subclasses__()}


def _key(params: Params) -> str:
    return ",".join(map(str, params.values()))


def _line(key: str, result: Result) -> str:
    return f"\n{json.dumps(key)}: {json.dumps(result, cls=NpEncoder)}"


def _read(path: Path) -> dict[str, Any]:
    """An interrupted search leaves the file open, and perhaps with part of a last line."""
    text = path.read_text().strip()
    whole_lines = text[: text.rfind("\n") + 1].rstrip()
    for attempt in (text, text.removesuffix(",") + _END, whole_lines.removesuffix(",") + _END):
        try:
            contents = json.loads(attempt)
        except json.JSONDecodeError:
            continue
        if isinstance(contents, dict) and isinstance(contents.get("cache"), dict):
            return contents
    raise ValueError(f"{path} is not a cache file of Kernel Tuner's")


class CacheFile:
    def __init__(
        self,
        name: str | os.PathLike[str],
        device_name: str | None,
        kernel_name: str,
        problem_size: Any,
        tune_params: Mapping[str, Sequence[Any]],
        objective: Sequence[str],
    ) -> None:
        """With no `device_name`, the file must exist, and may be for any device."""
        self._path = Path(os.fspath(name).removesuffix(".json") + ".json")
        self._header: dict[str, Any] = {
            "device_name": device_name,
            "kernel_name": kernel_name,
            "problem_size": "callable" if callable(problem_size) else problem_size,
            "tune_params_keys": list(tune_params),
            "tune_params": tune_params,
            "objective": objective,
        }
        self._entries: dict[str, Result] = {}
        self._is_appendable = False
        if self._path.exists():
            stored = _read(self._path)
            self._entries = stored.pop("cache")
            self._require_same(stored, any_size=callable(problem_size))
            self._header = stored
        elif device_name is None:
            raise ValueError(f"simulation_mode needs the cache file {self._path}")
        self.device_name = self._header["device_name"]

    def _require_same(self, stored: Mapping[str, Any], any_size: bool) -> None:
        for key in ("device_name", "kernel_name", "problem_size", "tune_params_keys"):
            own = self._header[key]
            if own is None or (key == "problem_size" and (any_size or key not in stored)):
                continue
            if numpy.ravel(own).tolist() != numpy.ravel(stored.get(key, [])).tolist():
                raise ValueError(f"{self._path} has the {key} {stored.get(key)}, and not {own}")

    def __contains__(self, params: Params) -> bool:
        return _key(params) in self._entries

    def __getitem__(self, params: Params) -> Result:
        result = params | self._entries[_key(params)] | params
        # Older files have the failure in place of the time.
        failures = [v for v in result.values() if isinstance(v, str) and v in _ERRORS]
        if failures or "__error__" in result:
            result["__error__"] = _ERRORS[failures[0]]() if failures else util.ErrorConfig()
        return result

    def add(self, params: Params, result: Result) -> None:
        """The file is whole after each."""
        self._entries[_key(params)] = result
        if self._is_appendable:
            with self._path.open("r+b") as file:
                file.seek(-len(_END), os.SEEK_END)
                file.write(f",{_line(_key(params), result)}{_END}".encode())
            return
        start = json.dumps(self._header, cls=NpEncoder)[:-1] + ',\n"cache": {'
        draft = self._path.with_name(f"{self._path.name}.{os.getpid()}")
        draft.write_text(start + ",".join(_line(*item) for item in self._entries.items()) + _END)
        draft.replace(self._path)
        self._is_appendable = True
