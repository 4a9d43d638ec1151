"""Times `ktune tune` beside Kernel Tuner on an NVIDIA GPU, with cold caches and results checked.

ktune's time is its whole process. Kernel Tuner's is tune_kernel alone: its imports, its data and
the answer to check against come first. Needs kernel-tuner, CuPy and cuda-bindings.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "cache"))

from cases import NAMES, Case, Config
from harness import Bench, bench_in, parser, show

LEAST_SPEED_UP = {"convolution": 8, "vector_add": 2}
# Both compile with NVRTC, equally fast. The first is Kernel Tuner's default, and copies less.
BACK_ENDS = ["nvcuda", "cupy"]
CACHES = ["XDG_CACHE_HOME", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "KTUNE_CACHE"]


class Failure(Exception):
    pass


def run_cold(bench: Bench, what: str, *command: object) -> tuple[str, float]:
    """Runs a process with caches of its own. Returns its output and its seconds."""
    folder = Path(tempfile.mkdtemp(dir=bench.folder))
    env = bench.env | {name: str(folder / name) for name in CACHES}
    env.pop("KERNEL_TUNER_PARALLEL", None)
    words = [str(word) for word in command]
    start = time.perf_counter()
    done = subprocess.run(words, env=env, cwd=folder, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise Failure(f"{what} failed:\n{done.stdout[-600:]}{done.stderr[-1200:]}")
    return done.stdout, seconds


def gpu_job(bench: Bench, what: str, *arguments: str) -> Any:
    script = Path(__file__).resolve().with_name("gpu_jobs.py")
    return json.loads(run_cold(bench, what, sys.executable, script, *arguments)[0].splitlines()[-1])


def time_in_turns(bench: Bench, case: Case, configs: list[Config]) -> list[float]:
    times: list[float] = gpu_job(bench, "Timing with CuPy", "time", case.name, json.dumps(configs))
    return times


def read_compilers_from_disk(bench: Bench) -> None:
    """So that neither side pays for a slow disk. It keeps nothing that it compiles."""
    case = Case("vector_add")
    try:
        run_cold(bench, "ktune", bench.bin / "ktune", "build", case.folder, "--device", "cuda:0")
        time_in_turns(bench, case, case.configs()[-1:])
    except Failure as failure:
        print(f"While warming up: {failure}", flush=True)


def check_space(bench: Bench, case: Case, tuner: str, correct: list[Config]) -> None:
    if not case.is_whole_space(correct):
        print(f"  NOT COMPARABLE: {tuner} timed {len(correct)} configurations", flush=True)
        bench.all_met = False


def tune_with_ktune(bench: Bench, case: Case) -> tuple[Config, float]:
    options = ["--device", "cuda:0", "--strategy", "exhaustive", "--json"]
    output, seconds = run_cold(bench, "ktune", bench.bin / "ktune", "tune", case.folder, *options)
    [result] = json.loads(output)["results"]
    show(f"ktune, with {result['compiled']} compiles", seconds, "s")
    correct = [trial for trial in result["trials"] if trial["status"] in ("ok", "pruned")]
    check_space(bench, case, "ktune", [trial["config"] for trial in correct])
    return case.tuned_part(result["best"]["config"]), seconds


def tune_with_kernel_tuner(bench: Bench, case: Case, every_back_end: bool) -> tuple[Config, float]:
    runs = []
    for back_end in BACK_ENDS:
        try:
            run = gpu_job(bench, f"Kernel Tuner's {back_end} back end", "tune", case.name, back_end)
        except Failure as failure:
            print(failure, flush=True)
            continue
        show(f"Kernel Tuner {run['version']}, {back_end} back end", run["seconds"], "s")
        for part, seconds in run["parts"].items():
            show(f"  of which {part}", seconds, "s")
        show("  not counted: imports and set-up", run["set_up"], "s")
        check_space(bench, case, "Kernel Tuner", run["correct"])
        runs.append(run)
        if not every_back_end:
            break
    if not runs:
        raise Failure("No back end of Kernel Tuner worked")
    fastest = min(runs, key=lambda run: run["seconds"])
    return fastest["best"], fastest["seconds"]


def compare(bench: Bench, case: Case, every_back_end: bool) -> None:
    print(f"{case.name}, {len(case.configs())} configurations:", flush=True)
    ours, our_seconds = tune_with_ktune(bench, case)
    theirs, their_seconds = tune_with_kernel_tuner(bench, case, every_back_end)
    ratio, least = their_seconds / our_seconds, LEAST_SPEED_UP[case.name]
    bench.verdict("Speed-up of tuning", ratio, f"at least {least}x", ratio >= least)

    print(f"  ktune's winner: {ours}\n  Kernel Tuner's winner: {theirs}", flush=True)
    our_ms, their_ms = time_in_turns(bench, case, [ours, theirs])
    show("ktune's winner, timed again", our_ms * 1000, "µs")
    show("Kernel Tuner's winner, timed again", their_ms * 1000, "µs")
    ratio = our_ms / their_ms
    bench.verdict("Time of ktune's winner over Kernel Tuner's", ratio, "1.02x", ratio <= 1.02)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--case", choices=NAMES, action="append", help="all, if none is named")
    options.add_argument(
        "--every-back-end",
        action="store_true",
        help="count the faster of Kernel Tuner's back ends, not the first that works",
    )
    given = options.parse_args()

    with bench_in(given.build) as bench:
        print(f"GPU: {bench.device('cuda')['name']}", flush=True)
        read_compilers_from_disk(bench)
        for name in given.case or NAMES:
            try:
                compare(bench, Case(name), given.every_back_end)
            except Failure as failure:
                print(failure, flush=True)
                bench.all_met = False


if __name__ == "__main__":
    main()
