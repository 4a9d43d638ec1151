"""A script's kernel on its device: what tune_kernel, run_kernel and PythonKernel share."""

import contextlib
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy

import ktune
from ktune import Block, CacheError, CompileError, Device, Function, InputError, Kernel, Plan
from ktune.kernel_tuner._arguments import Arguments
from ktune.kernel_tuner._arrays import bytes_of
from ktune.kernel_tuner._formulas import Geometry, Params, Shape
from ktune.kernel_tuner._source import Source, Unit

_TOO_MUCH_SHARED = re.compile(
    r"too much shared data|local memory limit exceeded|local memory \(\d+\) exceeds limit"
)
# Kernel Tuner leaves PTX to the driver, which on Hopper allows over 48 KiB of static shared memory.
# So does the target sm_90a, which ktune takes for a source that tests for it.
_FOR_THIS_CHIP = "\n\n#ifdef __CUDA_ARCH_SPECIFIC__\n#endif\n"


def needs_too_much_shared(error: Exception) -> bool:
    return _TOO_MUCH_SHARED.search(str(error)) is not None


def start_log(level: Any) -> None:
    """For a script's `log`."""
    if level:
        logging.basicConfig(filename="ktune.log", level=level)


@dataclass(frozen=True)
class Launch:
    """A configuration with its arguments."""

    plan: Plan
    arguments: list[Any]
    own_time: Any = None  # Where a host function leaves what it returns.

    def time(self) -> float:
        measured = self.plan.time(*self.arguments)
        is_own = self.own_time is not None and self.own_time[0] >= 0
        return float(self.own_time[0]) if is_own else measured


class Program:
    def __init__(
        self,
        source: Source,
        geometry: Geometry,
        device: Device,
        arguments: Arguments,
        cmem_args: Mapping[str, Any] | None,
        texmem_args: Mapping[str, Any] | None,
    ) -> None:
        if texmem_args:
            raise NotImplementedError(
                "ktune has no equivalent of texmem_args, since CUDA 12 removed texture references; "
                "pass a cudaTextureObject_t as an argument"
            )
        self.source, self.geometry = source, geometry
        self.device, self.arguments = device, arguments
        self.info = device.info
        self._constants = {name: bytes_of(value) for name, value in (cmem_args or {}).items()}
        # Left to choose, ktune would offer nvcc each configuration that has too much shared memory.
        self._compiler = ["nvrtc"] if self.info.backend == "cuda" else []

    def unit(self, params: Params, shape: Shape) -> Unit:
        chosen = self.arguments.chosen(params)
        return self.source.unit(params, shape, self.geometry.block_names, chosen)

    def compile(self, unit: Unit, block: Block) -> Kernel:
        """From any thread. It does not disturb a launch that is being timed on a GPU."""
        try:
            return self._compile_with_any(unit, block)
        except CompileError as error:
            has_specific_target = f"{self.device.target}a" in self.info.targets
            is_as_ptx = self.source.lang in ("CUDA", "NVCUDA")
            if not (has_specific_target and is_as_ptx and needs_too_much_shared(error)):
                raise
        return self._compile_with_any(replace(unit, text=unit.text + _FOR_THIS_CHIP), block)

    def _compile_with_any(self, unit: Unit, block: Block) -> Kernel:
        # One that includes a library may need nvcc, which NVRTC would be slow to find out.
        compiler = [] if "#include" in unit.text else self._compiler
        try:
            return self._compile_with(compiler, unit, block)
        except (CompileError, CacheError) as error:
            if not compiler or needs_too_much_shared(error):
                raise
        kernel = self._compile_with([], unit, block)
        self._compiler = []
        return kernel

    def _compile_with(self, compiler: Sequence[str], unit: Unit, block: Block) -> Kernel:
        kernel = self.source.kernel(unit, block, self.info.backend, compiler)
        if self.info.backend in ("cuda", "hip"):
            # Loading a module may hold up a launch between its events, so that is left for later.
            # Whatever keeps it from being stored, such as a block that does not fit, shows then.
            with contextlib.suppress(InputError, CacheError):
                ktune.build(kernel, self.device.target)
                return kernel
        ktune.get(kernel, self.device)
        return kernel

    def load(self, kernel: Kernel) -> Function:
        function = ktune.get(kernel, self.device)
        # Each configuration starts with its variables as the source has them, in a new session.
        if self.source.language == "c++" or function.signature.variables:
            function = ktune.Session().get(kernel, self.device)
        for name, contents in self._constants.items():
            function.write_variable(name, contents)
        return function

    def plan(self, function: Function, shape: Shape) -> Plan:
        """Raises an InputError if the compiled kernel or the device does not allow the shape."""
        if self.source.language == "c++":
            return function.plan(1)
        return function.plan(shape.grid, shape.block, shared=shape.shared)

    def bind(self, function: Function, plan: Plan, values: Sequence[Any]) -> Launch:
        own_time = numpy.zeros(1) if self.source.language == "c++" else None
        given = values if own_time is None else [*values, own_time]
        return Launch(plan, self.arguments.for_launch(given, function.signature), own_time)

    def prepare(self, params: Params) -> tuple[Function, Plan]:
        shape = self.geometry.shape(params)
        function = self.load(self.compile(self.unit(params, shape), shape.block))
        return function, self.plan(function, shape)
