"""Kernel Tuner's PythonKernel."""

from collections.abc import Mapping, Sequence
from typing import Any

from ktune.kernel_tuner._arguments import Arguments
from ktune.kernel_tuner._arrays import DeviceArray, bytes_of
from ktune.kernel_tuner._devices import select_device
from ktune.kernel_tuner._formulas import Geometry, block_names
from ktune.kernel_tuner._program import Program
from ktune.kernel_tuner._source import Source


class PythonKernel:
    """One configuration as a function. A call copies the `inputs` in, and returns the `outputs`."""

    def __init__(
        self,
        kernel_name: str,
        kernel_string: Any,
        problem_size: Any,
        arguments: Sequence[Any],
        params: Mapping[str, Any] | None = None,
        inputs: Sequence[bool] | None = None,
        outputs: Sequence[bool] | None = None,
        device: int = 0,
        platform: int = 0,
        block_size_names: Sequence[str] | None = None,
        grid_div_x: Any = None,
        grid_div_y: Any = None,
        grid_div_z: Any = None,
        verbose: bool = True,
        lang: str | None = None,
        results_file: str | None = None,
    ) -> None:
        if results_file:
            raise NotImplementedError("ktune has no equivalent of results_file; give `params`")
        self.params = dict(params or {})
        self.inputs = inputs or [True] * len(arguments)
        self.outputs = outputs or [True] * len(arguments)
        source = Source(kernel_name, kernel_string, lang, None, None, None)
        names = block_names(block_size_names, self.params)
        geometry = Geometry(problem_size, (grid_div_x, grid_div_y, grid_div_z), names, None)
        where = select_device(source.language, device, platform)
        given = Arguments(where, arguments, in_place=True)
        self._program = Program(source, geometry, where, given, None, None)
        self._function, self._plan = self._program.prepare(self.params)
        self._values = given.on_device(self.params)

    def run_kernel(self, args: Sequence[Any]) -> list[Any]:
        for index, (value, is_input) in enumerate(zip(args, self.inputs, strict=True)):
            if is_input and isinstance(self._values[index], DeviceArray):
                self._values[index].buffer.write(bytes_of(value))
            elif is_input:
                self._values[index] = value
        self._program.bind(self._function, self._plan, self._values).time()
        return [
            value.read()
            for value, is_output in zip(self._values, self.outputs, strict=True)
            if is_output and isinstance(value, DeviceArray)
        ]

    def __call__(self, *args: Any) -> list[Any]:
        return self.run_kernel(args)
