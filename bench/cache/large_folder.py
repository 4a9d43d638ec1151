"""Compares the time and peak memory of work on a folder of many kernels with those of a tenth."""

import os
import subprocess
import sys
import time
from pathlib import Path

from harness import SMALL_CUDA, Bench, bench_in, parser, show

TABLE = """\
[kernel.k{index}]
source = "k{index}.cu"
sizes = [{{ n = 1024 }}]
range = ["n"]
args = {{ a = 2, x = {{ count = "n" }}, y = {{ count = "n" }} }}
"""
MOST = 12


def write_folder(folder: Path, count: int) -> None:
    folder.mkdir()
    for index in range(count):
        (folder / f"k{index}.cu").write_text(SMALL_CUDA.format(index=index))
    (folder / "ktune.toml").write_text("".join(TABLE.format(index=i) for i in range(count)))


def cost(bench: Bench, folder: Path, words: list[str]) -> tuple[float, float]:
    """The seconds, and the MiB of the largest process."""
    env = bench.env | {"KTUNE_CACHE": str(folder / ".cache/cache.db")}
    start = time.perf_counter()
    process = subprocess.Popen(
        [bench.bin / "ktune", *words], env=env, cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"ktune {words[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def costs(bench: Bench, count: int, target: str) -> dict[str, tuple[float, float]]:
    folder = bench.folder / str(count)
    write_folder(folder, count)
    build = ["build", "--target", target]
    repeatable = {
        "unchanged build": [*build, "."],
        "unchanged build, each file named": [*build, *(f"k{i}.cu" for i in range(count))],
        "export": ["cache", "export", "--from", ".", "app.ktune"],
    }
    found = {"cold build": cost(bench, folder, [*build, "."])}
    for what, words in repeatable.items():
        found[what] = min(cost(bench, folder, words) for _ in range(5))
    return found


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--kernels", type=int, default=2000, help="of the larger folder")
    options.add_argument("--target", default="cuda:sm_90", help="what to compile for")
    given = options.parse_args()

    with bench_in(given.build) as bench:
        small = costs(bench, given.kernels // 10, given.target)
        large = costs(bench, given.kernels, given.target)
        for what in small:
            for i, (measure, unit) in enumerate([("time", "s"), ("memory", "MiB")]):
                show(f"{what}, {given.kernels // 10}", small[what][i], unit)
                show(f"{what}, {given.kernels}", large[what][i], unit)
                ratio = large[what][i] / small[what][i]
                bench.verdict(f"{what}, {measure}", ratio, f"at most {MOST}x", ratio <= MOST)


if __name__ == "__main__":
    main()
