"""Runs generated kernels in several ways, and reports those whose results differ.

    cuda:   as loops over threads on the host, against -fno-thread-loops
    opencl: translated for the host, against PoCL

Where there is a CUDA device, the kernels run there too.
"""

import argparse
import logging
import math
import re
import signal
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from generator import generate, source_of
from scope import CELLS, INPUT_SIZE

import ktune

LOOPS = "as loops over threads"
SECONDS_FOR_A_SOURCE = 600


@dataclass
class Outcome:
    ways: Counter = field(default_factory=Counter)  # How the host ran the kernels.
    faults: list[str] = field(default_factory=list)


class Notes(logging.Handler):
    """Keeps what the first compile of each kernel says of how it runs."""

    def __init__(self):
        super().__init__()
        self.ways = {}

    def emit(self, record):
        for name, way in re.findall(r"note: \S*?(k\d+)\S* runs (.*)", record.getMessage()):
            self.ways.setdefault(name, re.sub(r"`.*`|\w*\d+\w*", "_", way))


def ways_to_run(language):
    """Each way's name, device and options. The first is the one under test."""
    ways = [("host", "host", {})]
    devices = ktune.devices()
    if language == "cuda":
        ways.append(("-fno-thread-loops", "host", {"host": ["-fno-thread-loops"]}))
    else:
        pocl = [each.id for each in devices if any("opencl:pocl" in name for name in each.targets)]
        if not pocl:
            sys.exit("there is no PoCL device")
        ways.append(("PoCL", pocl[0], {}))
    return ways + [("the GPU", each.id, {}) for each in devices if each.id == "cuda:0"]


def results_of(function, kernel):
    """The buffers after each of two launches. The guards cut the first one short."""
    numbers = np.random.default_rng(kernel.seed)
    width, threads = kernel.grid[0] * kernel.block[0], math.prod(kernel.grid + kernel.block)
    results = {}
    for n in (int(numbers.integers(1, max(width, 2))), width + 1):
        sizes = (INPUT_SIZE, threads * CELLS, INPUT_SIZE, 3, 2)
        given, out, wide, totals, scalars = (
            numbers.integers(2**32, size=each, dtype=np.uint32) for each in sizes
        )
        shape = ktune.Grid(*kernel.grid), ktune.Block(*kernel.block)
        function.launch(*shape, given, out, out, wide, totals, n, *scalars.tolist())
        results |= {(n, "out"): out, (n, "wide"): wide, (n, "totals"): totals}
    return results


def difference(ours, theirs):
    for (n, name), buffer in ours.items():
        if len(wrong := np.flatnonzero(buffer != theirs[n, name])):
            at = wrong[0]
            return (
                f"with n = {n}, {len(wrong)} elements of {name} differ, "
                f"and [{at}] is {buffer[at]} against {theirs[n, name][at]}"
            )
    return None


def described(kernel, fault):
    return f"seed {kernel.seed}, grid {kernel.grid}, block {kernel.block}: {fault}\n{kernel.text}\n"


def compare_source(seeds, language, ways):
    """Runs in a process of its own, since a wrong kernel may crash or never end."""
    signal.alarm(SECONDS_FOR_A_SOURCE)
    notes, logger = Notes(), logging.getLogger("ktune")
    logger.setLevel(logging.INFO)
    logger.addHandler(notes)
    kernels, outcome = [generate(seed, language) for seed in seeds], Outcome()
    source = source_of(kernels, language)
    with tempfile.TemporaryDirectory() as folder:
        session = ktune.Session(cache=Path(folder) / "cache.db", bundles=[], compile=True)
        for kernel in kernels:
            results = {}
            for way, device, options in ways:
                made = ktune.Kernel.from_source(
                    source, kernel.name, language=language, options=options
                )
                try:
                    results[way] = results_of(session.get(made, device), kernel)
                except ktune.Error as error:
                    raise RuntimeError(f"{way}: {error}") from None
            ours = results.pop("host")
            faults = [(way, difference(ours, theirs)) for way, theirs in results.items()]
            if said := "; ".join(f"host against {way}: {fault}" for way, fault in faults if fault):
                outcome.faults.append(described(kernel, said))
            outcome.ways[notes.ways.get(kernel.name, "in a way that the log does not give")] += 1
    return outcome


def compare(seeds, language, ways):
    """Gives outcomes. A source that fails as a whole is halved until the kernel is found."""
    try:
        with ProcessPoolExecutor(1) as process:
            yield process.submit(compare_source, seeds, language, ways).result()
    except RuntimeError as error:
        if len(seeds) > 1:
            yield from compare(seeds[: len(seeds) // 2], language, ways)
            yield from compare(seeds[len(seeds) // 2 :], language, ways)
        else:
            fault = "it crashed or hung" if isinstance(error, BrokenProcessPool) else error
            yield Outcome(faults=[described(generate(seeds[0], language), fault)])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("language", choices=["cuda", "opencl"])
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=1, help="how many seeds")
    parser.add_argument("--together", type=int, default=25, help="kernels in one source")
    parser.add_argument("--print", action="store_true", help="print the source, and run nothing")
    given = parser.parse_args()
    seeds = range(given.first, given.first + given.count)
    if given.print:
        print(source_of([generate(seed, given.language) for seed in seeds], given.language))
        return 0

    with ProcessPoolExecutor(1) as process:  # So that this process has no threads when it forks.
        ways = process.submit(ways_to_run, given.language).result()
    counts, faults = Counter(), 0
    for start in range(0, len(seeds), given.together):
        for outcome in compare(seeds[start : start + given.together], given.language, ways):
            counts += outcome.ways
            faults += len(outcome.faults)
            for fault in outcome.faults:
                print(fault, flush=True)
    for way, count in counts.most_common():
        print(f"{count:6} ran {way}")
    print(
        f"{len(seeds)} kernels against {' and '.join(way for way, _, _ in ways[1:])}: "
        f"{100 * counts[LOOPS] // len(seeds)}% ran as loops, {faults} failed"
    )
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
