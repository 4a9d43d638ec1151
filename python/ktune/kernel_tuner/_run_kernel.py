"""Kernel Tuner's run_kernel."""

from collections.abc import Mapping, Sequence
from typing import Any

from ktune.kernel_tuner._arguments import Arguments
from ktune.kernel_tuner._arrays import DeviceArray, is_on_gpu, is_tensor
from ktune.kernel_tuner._devices import select_device
from ktune.kernel_tuner._formulas import Geometry, block_names
from ktune.kernel_tuner._program import Program, start_log
from ktune.kernel_tuner._source import Source


def run_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    params: Mapping[str, Any],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    log: Any = None,
) -> list[Any]:
    """Launches one configuration once, and returns what each argument then holds."""
    start_log(log)
    source = Source(kernel_name, kernel_source, lang, defines, compiler, compiler_options)
    names = block_names(block_size_names, params)
    geometry = Geometry(problem_size, (grid_div_x, grid_div_y, grid_div_z), names, smem_args)
    where = select_device(source.language, device, platform)
    given = Arguments(where, arguments, in_place=True)
    program = Program(source, geometry, where, given, cmem_args, texmem_args)
    if not quiet:
        print(f"Using: {where.name}")
    function, plan = program.prepare(dict(params))
    values = given.on_device(dict(params))
    program.bind(function, plan, values).time()
    return [_contents(value) for value in values]


def _contents(value: Any) -> Any:
    if isinstance(value, DeviceArray):
        return value.read()
    if is_tensor(value):
        return value.cpu()
    return value.copy() if is_on_gpu(value) else value
