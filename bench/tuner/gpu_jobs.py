"""The parts of versus_kernel_tuner.py that need a fresh Python process on the GPU.

gpu_jobs.py tune CASE BACK_END    Kernel Tuner's search
gpu_jobs.py time CASE CONFIGS     the median times of a JSON list of configurations

Each prints its result as one last line of JSON.
"""

import importlib
import json
import math
import sys
import time
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np
from cases import Case, Config

FILTER_SIDE = 17
ROUNDS = 40
# Launches that are queued between two events, so that the device never waits for Python.
BATCH = 20


@dataclass
class Data:
    arguments: list[Any]  # The first is the output.
    constants: dict[str, Any] = field(default_factory=dict)
    atol: float = 1e-6

    def answer(self) -> Any:
        if not self.constants:
            return self.arguments[1] + self.arguments[2]
        from scipy.signal import correlate

        image, weights = self.arguments[1].astype(float), self.constants["d_filter"].astype(float)
        return correlate(image, weights, mode="valid", method="fft").astype(np.float32)


def data_for(case: Case) -> Data:
    generator = np.random.default_rng(0)

    def uniform(*shape: int) -> Any:
        return generator.random(shape, dtype=np.float32)

    output = np.zeros(case.range[::-1], dtype=np.float32)
    sizes = [np.int32(size) for size in case.range]
    if case.name == "vector_add":
        return Data([output, uniform(output.size), uniform(output.size), *sizes])
    image = uniform(*(size + FILTER_SIDE - 1 for size in output.shape))
    return Data([output, image, *sizes], {"d_filter": uniform(FILTER_SIDE, FILTER_SIDE)}, 1e-3)


def tune(case: Case, back_end: str) -> dict[str, Any]:
    start = time.perf_counter()
    import kernel_tuner

    # tune_kernel would otherwise import these on the clock.
    importlib.import_module("cupy")
    for part in (f"backends.{back_end}", "runners.sequential", "strategies.brute_force"):
        importlib.import_module(f"kernel_tuner.{part}")
    data = data_for(case)
    answer = [data.answer()] + [None] * (len(data.arguments) - 1)
    grid = {f"grid_div_{axis}": names for axis, names in zip("xyz", case.divisors, strict=False)}

    ready = time.perf_counter()
    results, environment = kernel_tuner.tune_kernel(
        case.name,
        case.source,
        tuple(case.range),
        data.arguments,
        case.space,
        answer=answer,
        atol=data.atol,
        cmem_args=data.constants or None,
        lang=back_end,
        **grid,
    )
    seconds = time.perf_counter() - ready
    return {
        "version": kernel_tuner.__version__,
        "set_up": ready - start,
        "seconds": seconds,
        "parts": {
            part: sum(result[f"{part}_time"] for result in results) / 1000
            for part in ("compile", "verification", "benchmark")
        },
        "correct": [case.tuned_part(result) for result in results if "__error__" not in result],
        "best": case.tuned_part(environment["best_config"]),
    }


def time_in_turns(case: Case, configs: list[Config]) -> list[float]:
    """Compiles and times with CuPy alone, so that neither tuner judges its own winner."""
    import cupy

    data = data_for(case)
    arguments = tuple(cupy.asarray(each) if each.ndim else each for each in data.arguments)
    launches = []
    for config in configs:
        macros = "".join(f"#define {name} {value}\n" for name, value in config.items())
        module = cupy.RawModule(code=macros + case.source)
        kernel = module.get_function(case.name)
        for name, value in data.constants.items():
            cupy.ndarray(value.shape, value.dtype, module.get_global(name)).set(value)
        block = tuple(config[names[0]] for names in case.divisors)
        grid = tuple(
            math.ceil(size / math.prod(config[name] for name in names))
            for size, names in zip(case.range, case.divisors, strict=True)
        )
        launches.append((module, kernel, grid, block))

    samples: list[list[float]] = [[] for _ in configs]
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    turns = list(zip(launches, samples, strict=True))
    for _ in range(ROUNDS):
        for (_, kernel, grid, block), times in turns:
            kernel(grid, block, arguments)
            start.record()
            for _ in range(BATCH):
                kernel(grid, block, arguments)
            end.record()
            end.synchronize()
            times.append(cupy.cuda.get_elapsed_time(start, end) / BATCH)
        turns.reverse()
    return [median(times) for times in samples]


def main() -> None:
    job, name, argument = sys.argv[1:]
    case = Case(name)
    result = tune(case, argument) if job == "tune" else time_in_turns(case, json.loads(argument))
    print("\n" + json.dumps(result))


if __name__ == "__main__":
    main()
