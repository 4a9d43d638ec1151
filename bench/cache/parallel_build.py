"""Times `ktune build` of compile-heavy variants: with one job, with many, and unchanged."""

import shutil
import sys
import time
from pathlib import Path
from statistics import median

from harness import CORES, bench_in, parser, show

MANIFEST = """\
[kernel.heavy]
source = "heavy.cu"
defines = {{ ROUNDS = {rounds} }}
variants = {{ SEED = {seeds} }}
"""


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--variants", type=int, default=200, help="how many")
    options.add_argument("--unroll", type=int, default=16, help="sets the cost of one compile")
    options.add_argument("--jobs", type=int, default=CORES, help="of the parallel build")
    options.add_argument("--target", default="cuda:sm_90", help="needs no device")
    given = options.parse_args()

    with bench_in(given.build) as bench:
        kernels = bench.folder / "kernels"
        kernels.mkdir()
        shutil.copy(Path(__file__).with_name("heavy.cu"), kernels)
        seeds = list(range(1, given.variants + 1))
        (kernels / "ktune.toml").write_text(MANIFEST.format(rounds=given.unroll, seeds=seeds))
        # The compiler's own cache must not serve the second cold build.
        bench.env["CUDA_CACHE_DISABLE"] = "1"

        def seconds(jobs: int, cache: str, compiles: int, *more: str) -> float:
            command = ["build", kernels, "--target", given.target, f"-j{jobs}", *more]
            start = time.perf_counter()
            report = bench.ktune(*command, cache=cache)
            took = time.perf_counter() - start
            if report["compiled"] != compiles:
                sys.exit(f"expected {compiles} compiles, and there were {report['compiled']}")
            return took

        seconds(1, "reads-the-compiler-from-disk", 1, "-DSEED=1")
        print(f"{given.variants} variants for {given.target}:")
        serial = seconds(1, "serial", given.variants)
        show("cold, -j1", serial, "s")
        parallel = seconds(given.jobs, "parallel", given.variants)
        show(f"cold, -j{given.jobs}", parallel, "s")
        unchanged = median(seconds(given.jobs, "parallel", 0) for _ in range(5))
        show(f"unchanged, -j{given.jobs} (median of 5)", unchanged, "s")

        ratio, least = serial / parallel, given.jobs * 10 / 16
        target = f"at least {least:g}x with {given.jobs} jobs"
        bench.verdict("Speed-up of the parallel build", ratio, target, ratio >= least)
        ratio = parallel / unchanged
        bench.verdict("Speed-up of the unchanged rebuild", ratio, "at least 50x", ratio >= 50)


if __name__ == "__main__":
    main()
