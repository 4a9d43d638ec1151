"""Times building a T1 problem's space: all of `ktune space`, beside Kernel Tuner's Searchspace.

Needs kernel-tuner and no GPU. The file's values are run as Python, as Kernel Tuner runs them.
"""

import json
import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).resolve().parents[1] / "cache"))

from harness import Bench, bench_in, parser, show

MB_PER_KIB = 1024 / 1e6


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MB_PER_KIB


def build_with_kernel_tuner(file: Path, repeats: int) -> tuple[str, int, float, float, float]:
    """Its version, the valid configurations, seconds, and peak MB before and after one build."""
    import kernel_tuner
    from kernel_tuner.searchspace import Searchspace

    space = json.loads(file.read_text())["ConfigurationSpace"]
    parameters = {each["Name"]: eval(each["Values"]) for each in space["TuningParameters"]}
    conditions = [each["Expression"] for each in space["Conditions"]]
    before = peak_mb()
    seconds, peaks = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        built = Searchspace(parameters, conditions, max_threads=1024)
        seconds.append(time.perf_counter() - start)
        peaks.append(peak_mb())
        valid = built.size
        del built
    return kernel_tuner.__version__, valid, median(seconds), before, peaks[0]


def build_with_ktune(bench: Bench, file: Path) -> tuple[int, float, float]:
    """The valid configurations, seconds and peak MB. Linux starts that at this process's peak."""
    command = [str(bench.bin / "ktune"), "space", str(file), "--json"]
    start = time.perf_counter()
    with subprocess.Popen(command, env=bench.env, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, process.returncode, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit("ktune space failed")
    return json.loads(output)["results"][0]["valid"], seconds, usage.ru_maxrss * MB_PER_KIB


def main() -> None:
    options = parser(__doc__)
    options.add_argument("file", type=Path, help="a T1 file, such as hotspot_milo.json")
    options.add_argument("--valid", type=int, default=82_984, help="how many both must find")
    options.add_argument("--repeats", type=int, default=5, help="of which the median is taken")
    given = options.parse_args()

    with bench_in(given.build) as bench:
        # In a process of its own, so that its memory is not counted as ktune's.
        with ProcessPoolExecutor(1) as pool:
            job = pool.submit(build_with_kernel_tuner, given.file, given.repeats)
            version, their_valid, their_seconds, before, after = job.result()
        print(f"Kernel Tuner {version}, {their_valid} valid configurations:")
        show("Searchspace, without imports", their_seconds, "s")
        show("peak memory", after, "MB")
        show("  of which beyond its imports", after - before, "MB")

        runs = [build_with_ktune(bench, given.file) for _ in range(given.repeats)]
        counts, times, peaks = zip(*runs, strict=True)
        print(f"ktune, {counts[0]} valid configurations:")
        show("the whole process", median(times), "s")
        show("peak memory, at most", max(peaks), "MB")

        if {their_valid, *counts} != {given.valid}:
            sys.exit(f"both should find {given.valid} valid configurations")
        ratio = their_seconds / median(times)
        bench.verdict("Speed-up of building the space", ratio, "above 1x", ratio > 1)
        bench.verdict("Peak memory over 100 MB", max(peaks) / 100, "under 1x", max(peaks) < 100)


if __name__ == "__main__":
    main()
