"""Builds the OpenCL kernels of the silx package for every back end, and runs some against NumPy.

pip install --no-deps --target DIR silx
python bench/silx/check.py build/release/bin/ktune DIR/silx
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

MANIFEST = Path(__file__).with_name("ktune.toml")


def save_arrays(folder: Path) -> None:
    """The inputs that the manifest names, and what NumPy makes of them."""
    random = np.random.default_rng(1)
    image = random.random((29, 37), dtype=np.float32)
    weights = random.random(5, dtype=np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 2, mode="edge"), (5, 5))
    down = np.diff(image, axis=0, append=image[-1:])
    across = np.diff(image, axis=1, append=image[:, -1:])
    counts, edges = np.histogram(image, 16, (0, 1))
    reals = {
        "image": image,
        "weights": weights,
        "gradient": np.stack([down, across], axis=-1),
        "smoothed": windows[:, :, 2] @ weights[::-1],
        "median": np.median(windows, axis=(2, 3)),
        "extremes": np.array([image.max(), image.min()]),
        "edges": edges,
    }
    for name, array in reals.items():
        np.save(folder / name, np.ascontiguousarray(array, np.float32))
    np.save(folder / "counts", counts.astype(np.int32))


def ktune(command: Path, folder: Path, *arguments: str) -> Any:
    done = subprocess.run(
        [command, *arguments, "--json"],
        cwd=folder,
        env=os.environ | {"KTUNE_CACHE": str(folder / "cache.db")},
        capture_output=True,
        text=True,
        check=False,
    )
    report = json.loads(done.stdout or "{}")
    if "results" not in report:
        sys.exit(done.stderr)
    return report["results"]


def check_builds(command: Path, folder: Path, places: list[str]) -> bool:
    """All files must build on OpenCL, and half of them elsewhere."""
    options = [f"--{'device' if place == 'opencl' else 'target'}={place}" for place in places]
    results = ktune(command, folder, "build", ".", *options)
    passed = True
    for target in dict.fromkeys(result["target"] for result in results):
        files = [r for r in results if r["target"] == target and r["reason"] != "it has no kernels"]
        missed = [r for r in files if r["status"] in ("skipped", "failed") or r["reason"]]
        print(f"{target}: {len(files) - len(missed)} of {len(files)} kernel files build")
        for result in missed:
            print(f"  {result['source']} {result['status']}: {result['reason']}")
        passed &= len(missed) <= (0 if target.startswith("opencl") else len(files) / 2)
    return passed


def check_runs(command: Path, folder: Path, device: str) -> bool:
    tables = tomllib.loads(MANIFEST.read_text())["kernel"]
    wanted = [name for name, table in tables.items() if "args" in table]
    results = ktune(command, folder, "tune", ".", "--device", device, "--budget", "1")
    right = [r["kernel"] for r in results if (r.get("default") or {}).get("status") == "ok"]
    print(f"{device}: {len(right)} of {len(wanted)} kernels agree with NumPy")
    for result in results:
        if result["kernel"] not in right:
            print(f"  {result['kernel']}: {result.get('error')}")
    return sorted(right) == sorted(wanted)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ktune", type=Path, help="the command")
    parser.add_argument("silx", type=Path, help="the package's folder")
    parser.add_argument(
        "--build", nargs="*", default=["opencl", "cuda:sm_90", "hip:gfx90a", "host:native"]
    )
    parser.add_argument("--run", nargs="*", default=["opencl", "host"], metavar="DEVICE")
    given = parser.parse_args()
    command = given.ktune.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(given.silx / "resources/opencl", Path(scratch) / "opencl")
        shutil.copy(MANIFEST, folder)
        # Two files include this, which silx does not ship: its loader drops those lines.
        (folder / "for_eclipse.h").touch()
        save_arrays(folder)
        passed = [check_builds(command, folder, given.build)] if given.build else []
        passed += [check_runs(command, folder, device) for device in given.run]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
