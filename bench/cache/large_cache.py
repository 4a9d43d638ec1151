"""Compares a large cache with a small one: the time of a hit, and the memory of export and import.

Both hold the same real kernels, spread among copies that have other keys and valid checksums.
"""

import shutil
import sys
from statistics import median

from harness import bench_in, parser, show


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--small", type=int, default=1000, help="entries")
    options.add_argument("--large", type=int, default=100_000, help="entries")
    options.add_argument("--kernels", type=int, default=200, help="how many of them are real")
    options.add_argument("--rounds", type=int, default=9, help="fresh processes for each size")
    options.add_argument("--backend", default="host", help="whose first device loads the kernels")
    given = options.parse_args()
    sizes: list[int] = [given.small, given.large]

    with bench_in(given.build) as bench:
        device = bench.device(given.backend)
        print(f"Device: {device['name']} ({device['target']})")
        files = bench.small_kernels(given.kernels, device)
        for size in sizes:
            shutil.copytree(bench.folder / "cache", bench.folder / str(size))
            bench.probe("fill", size, cache=str(size))

        hits: dict[int, list[float]] = {size: [] for size in sizes}
        fetches: dict[int, list[float]] = {size: [] for size in sizes}
        for _ in range(given.rounds):
            for size in sizes:
                hits[size] += bench.probe("get", device["id"], *files, cache=str(size))
                fetches[size] += bench.probe("look-up", given.kernels, cache=str(size))
        for size in sizes:
            show(f"a first Jit::get among {size} entries", median(hits[size]), "us")
            show("  a fetch from the store alone", median(fetches[size]), "us")
        ratio = median(hits[given.large]) / median(hits[given.small])
        bench.verdict("Growth of a hit's time", ratio, "at most 1.5x", ratio <= 1.5)

        for action, cache in [("export", "{}"), ("import", "imported-{}")]:
            peaks = []
            for size in sizes:
                bundle = bench.folder / f"{size}.ktune"
                peaks += bench.probe(action, bundle, cache=cache.format(size))
                what = f"{action} of {size} entries, {bundle.stat().st_size / 2**20:.1f} MiB"
                show(what, peaks[-1] / 1024, "MiB at peak")
            ratio = peaks[1] / peaks[0]
            bench.verdict(f"Growth of {action}'s memory", ratio, "at most 1.5x", ratio <= 1.5)
        for size in sizes:
            if bench.ktune("cache", "stats", cache=f"imported-{size}")["binaries"] != size:
                sys.exit(f"not all {size} entries came through export and import")


if __name__ == "__main__":
    main()
