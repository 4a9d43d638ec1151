"""Scores the search on recorded spaces: the optimum's time over the best time found.

The time of a choice is the processor time that a replay takes beyond a random search's, per trial.
"""

import argparse
import json
import resource
import subprocess
import sys
from pathlib import Path
from statistics import mean

LEAST_SCORE = 0.96
MOST_MS = 20.0
SEARCHES = [("auto", 1), ("auto", 16), ("random", 1)]


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(
    given: argparse.Namespace, space: Path, strategy: str, batch: int
) -> tuple[float, float]:
    """The mean score, and the milliseconds of a whole replay for each trial."""
    scores, trials = [], 0
    start = children_seconds()
    for seed in range(given.first_seed, given.first_seed + given.seeds):
        options = {"strategy": strategy, "budget": given.budget, "batch": batch, "seed": seed}
        command = [given.ktune, "replay", space, "--json"]
        command += [f"--{name}={value}" for name, value in options.items()]
        result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
        if "error" in result:
            sys.exit(2)
        scores.append(result["optimum_ms"] / result["best"]["time_ms"] if result["best"] else 0)
        trials += len(result["trials"])
    return mean(scores), (children_seconds() - start) * 1000 / trials


def show(name: str, row: list[float]) -> None:
    print(f"{name:<24}" + "".join(f"{number:>13.3f}" for number in row), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", type=Path, help="a folder of recorded spaces, as CSV")
    parser.add_argument("ktune", type=Path, help="the command, from an optimised build")
    parser.add_argument("--budget", type=int, default=100, help="trials")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    given.ktune = given.ktune.resolve()
    spaces = sorted(given.spaces.glob("*.csv"))
    if not spaces:
        parser.error(f"{given.spaces} has no .csv files")

    titles = ["batch 1", "batch 16", "random", "ms a choice"]
    print(f"{'space':<24}" + "".join(f"{title:>13}" for title in titles))
    rows = []
    for space in spaces:
        scores, costs = zip(*(measure(given, space, *search) for search in SEARCHES), strict=True)
        rows.append([*scores, costs[0] - costs[-1]])
        show(space.stem, rows[-1])
    means = [mean(column) for column in zip(*rows, strict=True)]
    show("mean", means)

    goals = {
        f"A score of at least {LEAST_SCORE} at batch 1": means[0] >= LEAST_SCORE,
        f"A choice in under {MOST_MS:g} ms": means[-1] < MOST_MS,
    }
    for goal, met in goals.items():
        print(f"{goal}: {'met' if met else 'MISSED'}")
    sys.exit(0 if all(goals.values()) else 1)


if __name__ == "__main__":
    main()
