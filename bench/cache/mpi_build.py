"""Times `mpirun ktune build --mpi -j1` of compile-heavy variants, with one rank and with many.

Each time is that of the whole job, with MPI's start and end.
"""

import shlex

from harness import bench_in, parser, show
from heavy_set import HeavySet, add_options


def main() -> None:
    options = parser(__doc__)
    add_options(options, variants=96)
    options.add_argument("--ranks", type=int, default=8, help="of the larger job")
    options.add_argument("--mpirun", default="mpirun", help="the launcher, with any options")
    given = options.parse_args()

    with bench_in(given.build) as bench:
        heavy = HeavySet(bench, given)
        times: list[float] = []
        for ranks in (1, given.ranks):
            launcher = [*shlex.split(given.mpirun), "-n", str(ranks)]
            cache = f"job-{len(times)}"
            times.append(heavy.seconds(cache, given.variants, "--mpi", "-j1", launcher=launcher))
            show(f"cold, -n {ranks}", times[-1], "s")

        ratio, least = times[0] / times[1], given.ranks * 6 / 8
        target = f"at least {least:g}x with {given.ranks} ranks"
        bench.verdict("Speed-up over one rank", ratio, target, ratio >= least)


if __name__ == "__main__":
    main()
