"""Times a kernel's first get from a warm cache, in a fresh process, beside a peer's.

Each side has its context already, and reads the source, finds the binary and loads it.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from harness import CORES, Bench, bench_in, numbers, parser, show

PEERS = {
    "cuda": ["CuPy's RawKernel"],
    "pocl": ["PyOpenCL with PoCL's cache", "PyOpenCL with its own cache"],
}
KTUNE = "Kernel::from_file and Jit::get"
FLOOR = "the driver's load alone"


def time_peer(bench: Bench, peer: str, files: list[Path]) -> list[float]:
    return numbers(
        bench.run(sys.executable, Path(__file__).resolve().with_name("peers.py"), peer, *files)
    )


def warm_peer(bench: Bench, peer: str, files: list[Path]) -> None:
    shares = [files[start::CORES] for start in range(min(CORES, len(files)))]
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda share: time_peer(bench, peer, share), shares))
    # Whatever the processes lost to each other's locks is compiled now.
    time_peer(bench, peer, files)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("backend", choices=PEERS)
    options.add_argument("--kernels", type=int, default=200, help="how many")
    options.add_argument("--rounds", type=int, default=5, help="fresh processes for each side")
    given = options.parse_args()
    on_gpu, peers = given.backend == "cuda", PEERS[given.backend]

    with bench_in(given.build) as bench:
        device = bench.device("cuda" if on_gpu else "opencl:pocl")
        print(f"Device: {device['name']} ({device['target']})")
        files = bench.small_kernels(given.kernels, device)
        for peer in peers:
            warm_peer(bench, peer, files)

        times: dict[str, list[float]] = {}
        for _ in range(given.rounds):
            times.setdefault(KTUNE, []).extend(bench.probe("get", device["id"], *files))
            for peer in peers:
                times.setdefault(peer, []).extend(time_peer(bench, peer, files))
            if on_gpu:
                times.setdefault(FLOOR, []).extend(bench.probe("load"))

        print(f"Median over {given.kernels} kernels in each of {given.rounds} processes:")
        for side, samples in times.items():
            show(side, median(samples), "us")
        fastest = min(peers, key=lambda peer: median(times[peer]))
        ratio = median(times[fastest]) / median(times[KTUNE])
        target, met = ("at least 2x", ratio >= 2) if on_gpu else ("over 1x", ratio > 1)
        bench.verdict(f"Speed-up over {fastest}", ratio, target, met)


if __name__ == "__main__":
    main()
