"""Times builds of kernels that use large libraries, and of a file with many kernels."""

import time
from pathlib import Path
from statistics import median

from harness import SMALL_CUDA, Bench, bench_in, parser, show

TARGET = ("--target", "cuda:sm_90")
CUB = """\
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

__global__ void sum(const float* in, float* out) {
  using Reduce = cub::BlockReduce<float, BLOCK_THREADS>;
  __shared__ Reduce::TempStorage storage;
  float items[ITEMS];
  const float* first = in + blockIdx.x * BLOCK_THREADS * ITEMS;
  cub::LoadDirectStriped<BLOCK_THREADS>(threadIdx.x, first, items);
  const float total = Reduce(storage).Sum(items);
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}
"""
CUB_MANIFEST = """\
[kernel.sum]
source = "sum.cu"
variants = { BLOCK_THREADS = [64, 128, 256], ITEMS = [1, 2, 4, 8] }
"""
CUTE = """\
#include <cute/tensor.hpp>

__global__ void twice(float* data, int rows, int columns) {
  using Tile = cute::Shape<cute::_32, cute::_32>;
  using Threads = cute::Layout<cute::Shape<cute::_32, cute::_4>>;
  auto matrix = cute::make_tensor(cute::make_gmem_ptr(data), cute::make_shape(rows, columns));
  auto tile = cute::local_tile(matrix, Tile{}, cute::make_coord(blockIdx.x, blockIdx.y));
  auto mine = cute::local_partition(tile, Threads{}, threadIdx.x);
  for (int i = 0; i < cute::size(mine); ++i) mine(i) *= 2;
}
"""


def seconds(bench: Bench, *command: object, cache: str = "") -> float:
    """With no `cache`, the run has a new one."""
    start = time.monotonic()
    bench.run(*command, cache=cache or f"cold-{start}")
    return time.monotonic() - start


def in_turns(bench: Bench, runs: int, commands: dict[str, list[object]], cache: str = "") -> float:
    """Shows the median time of each of two commands, and returns the second's over the first's."""
    rounds = [
        [seconds(bench, *each, cache=cache) for each in commands.values()] for _ in range(runs)
    ]
    first, second = map(median, zip(*rounds, strict=True))
    for what, value in zip(commands, (first, second), strict=True):
        show(what, value, "s")
    return float(second / first)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--cutlass", type=Path, help="CUTLASS's include folder, for CuTe")
    options.add_argument("--runs", type=int, default=5)
    given = options.parse_args()

    with bench_in(given.build) as bench:
        build: list[object] = [bench.bin / "ktune", "build", *TARGET]
        (bench.folder / "sum.cu").write_text(CUB)
        (bench.folder / "ktune.toml").write_text(CUB_MANIFEST)
        one = [*build, "sum.cu", "-DBLOCK_THREADS=128", "-DITEMS=4"]
        ratio = in_turns(
            bench, given.runs, {"one variant of a CUB kernel": one, "twelve": [*build, "sum.cu"]}
        )
        bench.verdict("Twelve variants against one", ratio, "at most 4x", ratio <= 4)

        if given.cutlass:
            (bench.folder / "cute.cu").write_text(CUTE)
            cute = ["cute.cu", f"-I{given.cutlass.resolve()}"]
            nvcc: list[object] = ["nvcc", "-cubin", "-arch=sm_90", "-std=c++17", *cute]
            ratio = in_turns(
                bench, given.runs, {"a CuTe kernel with nvcc": nvcc, "with ktune": [*build, *cute]}
            )
            bench.verdict("ktune against nvcc", ratio, "at most 1.5x", ratio <= 1.5)

        files = {}
        for count in (100, 1000):
            text = "".join(SMALL_CUDA.format(index=index) for index in range(count))
            (bench.folder / f"many{count}.cu").write_text(text)
            files[f"an unchanged file of {count} kernels"] = [*build, f"many{count}.cu"]
            bench.run(*build, f"many{count}.cu")
        ratio = in_turns(bench, given.runs, files, cache="cache")
        bench.verdict("Ten times the kernels", ratio, "at most 10x", ratio <= 10)


if __name__ == "__main__":
    main()
