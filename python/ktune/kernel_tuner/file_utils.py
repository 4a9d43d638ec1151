"""Writes the results of tune_kernel as T4."""

import json
import os
import platform
from collections.abc import Collection, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy

import ktune
from ktune.kernel_tuner.util import NpEncoder, Result

_SCHEMA_VERSION = "1.0.0"
_TIMES = {
    "compile_time": "compilation",
    "benchmark_time": "benchmark",
    "framework_time": "framework",
    "strategy_time": "search_algorithm",
    "verification_time": "validation",
    "times": "runtimes",
}
_INVALIDITIES = {
    None: "correct",
    "CompilationFailedConfig": "compile",
    "InvalidConfig": "constraints",
}


def _write(name: str | os.PathLike[str], contents: dict[str, Any]) -> None:
    path = Path(os.fspath(name).removesuffix(".json") + ".json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(contents, cls=NpEncoder))


def get_t4_results(
    results: Iterable[Result], tune_params: Collection[str], objective: str = "time"
) -> dict[str, Any]:
    def row(result: Result) -> dict[str, Any]:
        times = {name: result[key] for key, name in _TIMES.items() if key in result}
        return {
            "timestamp": result.get("timestamp", ""),
            "configuration": {name: result[name] for name in tune_params},
            "times": {"runtimes": []} | times,
            "invalidity": _INVALIDITIES.get(result.get("__error__"), "runtime"),
            "correctness": 1,  # A wrong result ends the search.
            "measurements": [
                {"name": name, "value": value, "unit": "ms" if name == "time" else ""}
                for name, value in result.items()
                if name not in (*tune_params, *_TIMES, "timestamp")
            ],
            "objectives": [objective],
        }

    return {
        "results": [row(result) for result in results],
        "schema_version": _SCHEMA_VERSION,
        "metadata": {"timeunit": "milliseconds"},
    }


def store_output_file(
    output_filename: str | os.PathLike[str],
    results: Iterable[Result],
    tune_params: Collection[str],
    objective: str = "time",
) -> None:
    _write(output_filename, get_t4_results(results, tune_params, objective))


def get_t4_metadata() -> dict[str, Any]:
    """The hardware is described by the devices that ktune finds."""
    versions = [f"ktune=={ktune.__version__}", f"numpy=={numpy.__version__}"]
    metadata = {
        "operating_system": platform.system(),
        "hardware": {"hardware_description": [asdict(info) for info in ktune.devices()]},
        "environment": {"device_query": {}, "requirements": versions},
    }
    return {"metadata": metadata, "schema_version": _SCHEMA_VERSION}


def store_metadata_file(metadata_filename: str | os.PathLike[str]) -> None:
    _write(metadata_filename, get_t4_metadata())
