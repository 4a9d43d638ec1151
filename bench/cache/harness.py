"""What the cache benchmarks share: a scratch folder, small kernels, and how results are printed."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CORES = len(os.sched_getaffinity(0))

SMALL_CUDA = """\
extern "C" __global__ void k{index}(float a, const float* x, float* y, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + {index}.5f * y[i];
}}
"""
SMALL_OPENCL = """\
__kernel void k{index}(float a, __global const float* x, __global float* y, int n) {{
  const int i = get_global_id(0);
  if (i < n) y[i] = a * x[i] + {index}.5f * y[i];
}}
"""


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    made.add_argument(
        "--build",
        type=Path,
        default=os.environ.get("KTUNE_BUILD", ROOT / "build/release"),
        help="a build or installation of ktune with its benchmarks",
    )
    return made


class Bench:
    """Runs programs with all their caches in one scratch folder."""

    def __init__(self, build: Path, folder: Path) -> None:
        self.bin = build.resolve() / "bin"
        self.folder = folder
        self.all_met = True
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("KTUNE_")} | {
            "XDG_CACHE_HOME": str(folder / "xdg"),
            "CUPY_CACHE_DIR": str(folder / "cupy"),
            "POCL_CACHE_DIR": str(folder / "pocl"),
            "CUDA_CACHE_PATH": str(folder / "nvidia"),
            "KTUNE_CACHE_SIZE": "100G",
        }

    def run(self, *command: object, cache: str = "cache") -> str:
        env = self.env | {"KTUNE_CACHE": str(self.folder / cache / "cache.db")}
        words = [str(word) for word in command]
        done = subprocess.run(words, env=env, capture_output=True, text=True, cwd=self.folder)
        if done.returncode != 0:
            sys.exit(f"{' '.join(words[:3])} failed:\n{done.stdout[-2000:]}{done.stderr}")
        return done.stdout

    def ktune(self, *arguments: object, cache: str = "cache") -> Any:
        return json.loads(self.run(self.bin / "ktune", *arguments, "--json", cache=cache))

    def probe(self, *arguments: object, cache: str = "cache") -> list[float]:
        return numbers(self.run(self.bin / "ktune-bench-cache", *arguments, cache=cache))

    def device(self, target: str) -> dict[str, str]:
        """The first device whose target starts so."""
        devices: list[dict[str, str]] = self.ktune("devices")["devices"]
        for device in devices:
            if device["target"].startswith(target):
                return device
        sys.exit(f"there is no {target} device")

    def small_kernels(self, count: int, device: dict[str, str]) -> list[Path]:
        """Writes distinct kernels, each named as its file is, and builds them for the device."""
        opencl = device["id"].startswith("opencl")
        text, suffix = (SMALL_OPENCL, "cl") if opencl else (SMALL_CUDA, "cu")
        files = [self.folder / f"kernels/k{index}.{suffix}" for index in range(count)]
        files[0].parent.mkdir()
        for index, file in enumerate(files):
            file.write_text(text.format(index=index))
        self.ktune("build", "kernels", "--device", device["id"])
        return files

    def verdict(self, what: str, ratio: float, target: str, met: bool) -> None:
        print(f"{what}: {ratio:.2f}x (target: {target}): {'met' if met else 'MISSED'}", flush=True)
        self.all_met &= met


def numbers(text: str) -> list[float]:
    return [float(word) for word in text.split()]


def show(what: str, value: float, unit: str) -> None:
    print(f"  {what:<52}{value:>12.3f} {unit}", flush=True)


@contextmanager
def bench_in(build: Path) -> Iterator[Bench]:
    """Prints the hardware, and at the end exits with 1 if a target was missed."""
    with tempfile.TemporaryDirectory(prefix="ktune-bench-") as folder:
        bench = Bench(build, Path(folder))
        print(f"CPU: {bench.device('host')['name']}, {CORES} cores", flush=True)
        yield bench
    sys.exit(0 if bench.all_met else 1)
