"""A folder of variants of one kernel that is slow to compile."""

import argparse
import json
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from harness import Bench

MANIFEST = """\
[kernel.heavy]
source = "heavy.cu"
defines = {{ ROUNDS = {rounds} }}
variants = {{ SEED = {seeds} }}
"""


def add_options(options: argparse.ArgumentParser, variants: int) -> None:
    options.add_argument("--variants", type=int, default=variants, help="how many")
    options.add_argument("--unroll", type=int, default=16, help="sets the cost of one compile")
    options.add_argument("--target", default="cuda:sm_90", help="needs no device")


class HeavySet:
    def __init__(self, bench: Bench, given: argparse.Namespace) -> None:
        self.bench = bench
        kernels = bench.folder / "kernels"
        kernels.mkdir()
        shutil.copy(Path(__file__).with_name("heavy.cu"), kernels)
        seeds = list(range(1, given.variants + 1))
        (kernels / "ktune.toml").write_text(MANIFEST.format(rounds=given.unroll, seeds=seeds))
        self.command = [bench.bin / "ktune", "build", kernels, "--target", given.target, "--json"]
        # The compiler's own cache must not serve the second cold build.
        bench.env["CUDA_CACHE_DISABLE"] = "1"
        self.seconds("reads-the-compiler-from-disk", 1, "-DSEED=1")
        print(f"{given.variants} variants for {given.target}:")

    def seconds(self, cache: str, compiles: int, *more: str, launcher: Sequence[str] = ()) -> float:
        """Times a whole build, which must compile so many."""
        start = time.perf_counter()
        output = self.bench.run(*launcher, *self.command, *more, cache=cache)
        took = time.perf_counter() - start
        if (compiled := json.loads(output)["compiled"]) != compiles:
            sys.exit(f"expected {compiles} compiles, and there were {compiled}")
        return took
