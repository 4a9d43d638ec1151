"""Times `ktune build` of compile-heavy variants: with one job, with many, and unchanged."""

from statistics import median

from harness import CORES, bench_in, parser, show
from heavy_set import HeavySet, add_options


def main() -> None:
    options = parser(__doc__)
    add_options(options, variants=200)
    options.add_argument("--jobs", type=int, default=CORES, help="of the parallel build")
    given = options.parse_args()

    with bench_in(given.build) as bench:
        heavy = HeavySet(bench, given)
        serial = heavy.seconds("serial", given.variants, "-j1")
        show("cold, -j1", serial, "s")
        parallel = heavy.seconds("parallel", given.variants, f"-j{given.jobs}")
        show(f"cold, -j{given.jobs}", parallel, "s")
        unchanged = median(heavy.seconds("parallel", 0, f"-j{given.jobs}") for _ in range(5))
        show(f"unchanged, -j{given.jobs} (median of 5)", unchanged, "s")

        ratio, least = serial / parallel, given.jobs * 10 / 16
        target = f"at least {least:g}x with {given.jobs} jobs"
        bench.verdict("Speed-up of the parallel build", ratio, target, ratio >= least)
        ratio = parallel / unchanged
        bench.verdict("Speed-up of the unchanged rebuild", ratio, "at least 50x", ratio >= 50)


if __name__ == "__main__":
    main()
