"""Kernel Tuner's tune_kernel."""

import math
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ktune.kernel_tuner._arguments import Arguments
from ktune.kernel_tuner._benchmark import Benchmark, ObservedDevice, make_observers
from ktune.kernel_tuner._cache_file import CacheFile
from ktune.kernel_tuner._devices import environment, select_device
from ktune.kernel_tuner._formulas import (
    BLOCK_NAMES,
    GRID_NAMES,
    Geometry,
    block_names,
    warn_of_missing_block,
)
from ktune.kernel_tuner._objectives import Objectives
from ktune.kernel_tuner._program import Program, start_log
from ktune.kernel_tuner._runner import Runner
from ktune.kernel_tuner._search import Search
from ktune.kernel_tuner._source import Source
from ktune.kernel_tuner._space import as_list, list_space
from ktune.kernel_tuner._strategy import Strategy
from ktune.kernel_tuner._verification import Verification
from ktune.kernel_tuner.util import Result

_DEVICE_SETTINGS = ("nvml_", "tegra_gr_clock", "cuda_sm_percentage")


def tune_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    tune_params: Mapping[str, Iterable[Any]],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    restrictions: Any = None,
    answer: Any = None,
    atol: float = 1e-6,
    verify: Callable[..., Any] | None = None,
    verbose: bool = False,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    log: Any = None,
    iterations: int = 7,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    strategy: Any = None,
    strategy_options: Mapping[str, Any] | None = None,
    cache: str | os.PathLike[str] | None = None,
    metrics: Mapping[str, Any] | None = None,
    simulation_mode: bool | None = None,
    parallel: bool | int | None = None,
    observers: Sequence[Any] | None = None,
    objective: str | Sequence[str] | None = None,
    objective_higher_is_better: bool | Sequence[bool] | None = None,
    objectives: Mapping[str, bool] | None = None,
    seed: int | None = None,
) -> tuple[list[Result], dict[str, Any]]:
    """Times configurations, and returns a result for each and a description of the search.

    Compiles always run side by side and trials always on one device, whatever `parallel` says.
    """
    start = time.perf_counter()
    start_log(log)
    values = _checked_values(tune_params, bool(simulation_mode))
    _check_metrics(metrics)
    goals = Objectives(objective, objective_higher_is_better, objectives)
    chooser = Strategy(strategy, strategy_options, seed)
    conditions = as_list(restrictions)
    env: dict[str, Any] = {"iterations": iterations, "compiler_options": compiler_options}
    runner = None
    if not simulation_mode:
        source = Source(
            kernel_name, kernel_source, lang, defines, compiler, compiler_options, values
        )
        names = block_names(block_size_names, values)
        geometry = Geometry(problem_size, (grid_div_x, grid_div_y, grid_div_z), names, smem_args)
        where = select_device(source.language, device, platform)
        given = Arguments(where, arguments, in_place=False)
        program = Program(source, geometry, where, given, cmem_args, texmem_args)
        env = environment(where) | env
        watching = make_observers(observers, device=device, platform=platform, lang=lang)
        benchmark = Benchmark(ObservedDevice(where.name, env, iterations), watching)
        runner = Runner(program, Verification(answer, atol, verify, watching), benchmark, verbose)
        if source.language != "c++":
            warn_of_missing_block(block_size_names, values)
            conditions.append(_block_limit(values, program.info.limits.max_threads))
    elif not cache:
        raise ValueError("simulation_mode needs a `cache`")
    file = None
    if cache:
        own_name = env.get("device_name")
        file = CacheFile(cache, own_name, kernel_name, problem_size, values, goals.names)
        env["device_name"] = file.device_name
    if not quiet:
        print(f"{'Simulating' if simulation_mode else 'Using'}: {env['device_name']}")
    space = list_space(values, conditions)
    if verbose:
        print(f"Searchspace has {len(space)} configurations after restrictions.")
    search = Search(values, metrics or {}, goals, runner, file, quiet, start)
    search.run(space, chooser)
    return search.results, env | search.conclude()


def _checked_values(given: Mapping[str, Any], is_simulated: bool) -> dict[str, list[Any]]:
    values = {}
    for name, listed in given.items():
        if name in (*GRID_NAMES, "time"):
            raise ValueError(f"a parameter cannot be called {name}")
        if name.startswith(_DEVICE_SETTINGS) and not is_simulated:
            raise NotImplementedError(f"ktune has no equivalent of {name}, a device's setting")
        if isinstance(listed, str) or not isinstance(listed, Iterable):
            raise TypeError(f"tune_params must have a list for {name}, not {listed!r}")
        # A cache tells values apart by their text.
        values[name] = list({str(value): value for value in listed}.values())
        if not values[name]:
            raise ValueError(f"tune_params has no values for {name}")
    return values


def _check_metrics(metrics: Mapping[str, Any] | None) -> None:
    if metrics is not None and not (
        isinstance(metrics, Mapping)
        and all(isinstance(each, str) or callable(each) for each in metrics.values())
    ):
        raise ValueError("metrics must be a dict of strings or functions")


def _block_limit(values: Mapping[str, Any], most: int) -> tuple[Callable[..., bool], list[str]]:
    """Under other names, a block that is too large stays in the space, and is an InvalidConfig."""
    names = [name for name in BLOCK_NAMES if name in values]
    return lambda *sizes: math.prod(map(int, sizes)) <= most, names
