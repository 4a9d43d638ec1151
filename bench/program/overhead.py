"""What `ktune capture` costs a program once its launches are stored. It needs nvcc and a GPU."""

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def microseconds(command: list[str | Path], folder: str) -> dict[str, float]:
    output = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    lines = (line.split(": ") for line in output.splitlines())
    return {name: float(time) for name, time in lines}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ktune", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        build: list[str | Path] = ["nvcc", "-O2", "-arch=native", HERE / "loops.cu", "-o", "loops"]
        subprocess.run(build, cwd=folder, check=True)
        # With no source under that folder, nothing is compiled afterwards.
        watched = [options.ktune.resolve(), "capture", "--from", folder, "--", "./loops"]
        runs = [
            (microseconds(["./loops"], folder), microseconds(watched, folder))
            for _ in range(options.runs)
        ]
    print("| Loop | Alone, µs | Watched, µs | Ratio |\n|---|--:|--:|--:|")
    for name in runs[0][0]:
        alone, under = (statistics.median(run[side][name] for run in runs) for side in (0, 1))
        print(f"| {name} | {alone:.2f} | {under:.2f} | {under / alone:.2f} |")


if __name__ == "__main__":
    main()
