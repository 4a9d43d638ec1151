"""Scores the search on recorded spaces when time is short, or when it has other devices' trials.

A score is the optimum's time over the best time found. Files whose names agree up to the first
underscore are of one kernel, on different devices.
"""

import argparse
import csv
import json
import random
import subprocess
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

COMPILES, FEW_TRIALS, PRIOR_TRIALS = 32, 16, 100


def replay(ktune: Path, space: Path, seed: int, *options: object) -> Any:
    command = [ktune, "replay", space, "--json", "--seed", seed, *options]
    return json.loads(subprocess.run([*map(str, command)], stdout=subprocess.PIPE).stdout)


def score(result: Any, trials: list[Any]) -> float:
    times = [trial["time_ms"] for trial in trials if trial["time_ms"]]
    return float(result["optimum_ms"] / min(times)) if times else 0


def within(trials: list[Any], usual_ms: float) -> list[Any]:
    """Those that end in the time of some average compiles. With no costs, each counts as one."""
    spent = 0.0
    for count, trial in enumerate(trials):
        spent += trial["compile_ms"] / usual_ms if usual_ms else 1
        if spent > COMPILES:
            return trials[:count]
    return trials


def write_prior(path: Path, trials: list[Any], misleads: bool) -> Path:
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow([*trials[0]["config"], "time_ms", "compile_ms"])
        for trial in trials:
            time = trial["time_ms"] and trial["time_ms"] ** (-1 if misleads else 1)
            rows.writerow([*trial["config"].values(), time, trial["compile_ms"]])
    return path


def measure(ktune: Path, space: Path, others: list[Path], seed: int, folder: Path) -> list[float]:
    with space.open() as file:
        usual_ms = mean(float(row.get("compile_ms") or 0) for row in csv.DictReader(file))
    alone = replay(ktune, space, seed, "--budget", 4 * COMPILES)
    trials = alone["trials"]
    row = [score(alone, each) for each in (within(trials, usual_ms), trials[:FEW_TRIALS])]
    chosen = random.Random(seed).sample(others, min(2, len(others)))
    searches = [replay(ktune, each, 1000 + seed, "--budget", PRIOR_TRIALS) for each in chosen]
    for misleads in False, True:
        priors = [
            f"--prior={write_prior(folder / f'{i}.csv', search['trials'], misleads)}"
            for i, search in enumerate(searches)
        ]
        result = replay(ktune, space, seed, "--budget", FEW_TRIALS, *priors)
        row.append(score(result, result["trials"]))
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", type=Path, help="a folder of recorded spaces, as CSV")
    parser.add_argument("ktune", type=Path, help="the command, from an optimised build")
    parser.add_argument("--seeds", type=int, default=20)
    given = parser.parse_args()
    spaces = sorted(given.spaces.glob("*.csv"))
    if not spaces:
        parser.error(f"{given.spaces} has no .csv files")

    def show(name: str, cells: list[str]) -> None:
        print(f"{name:<24}" + "".join(f"{cell:>13}" for cell in cells), flush=True)

    show("space", ["32 compiles", "16 trials", "with priors", "misleading"])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for space in spaces:
            kernel = space.stem.partition("_")[0]
            others = [s for s in spaces if s != space and s.stem.partition("_")[0] == kernel]
            runs = [
                measure(given.ktune.resolve(), space, others, seed, Path(folder))
                for seed in range(given.seeds)
            ]
            rows.append([mean(column) for column in zip(*runs, strict=True)])
            show(space.stem, [f"{number:.3f}" for number in rows[-1]])
    show("mean", [f"{mean(column):.3f}" for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
