"""Compares an output with its answer, as numpy.allclose does."""

from collections.abc import Callable
from typing import Any

import numpy

import ktune
from ktune import Block, Buffer, Grid, Kernel
from ktune.kernel_tuner._arrays import DeviceArray, is_tensor, to_numpy
from ktune.results import Values

_RTOL = 1e-5
# Reading back a smaller output is quicker than compiling a kernel.
_LEAST_BYTES = 1 << 20
# The device accepts only what is plainly right, so that its rounding decides nothing.
_MARGIN = 0.98
_SOURCE = """
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
__kernel void find_doubt(__global const ELEMENT* got, __global const ELEMENT* wanted, ulong count,
                         float atol, float rtol, __global int* doubt) {
  for (ulong i = get_global_id(0); i < count; i += get_global_size(0)) {
    if (got[i] == wanted[i]) continue;
#if IS_REAL
    if (fabs(got[i] - wanted[i]) < atol + rtol * fabs(got[i])) continue;
#endif
    *doubt = 1;
  }
}
"""


class Comparison:
    """Of one argument. It is made on the device, and again on the host unless that is sure."""

    def __init__(self, index: int, array: DeviceArray, answer: Any, atol: Any) -> None:
        self._array, self._atol = array, atol
        self._answer = to_numpy(answer).ravel()
        original = array.original
        dtype = to_numpy(original.reshape(-1)[:0]).dtype if is_tensor(original) else original.dtype
        size = original.numel() if is_tensor(original) else original.size
        subject = f"item {index} of `answer`"
        if not numpy.can_cast(dtype, self._answer.dtype):
            raise TypeError(f"{subject} is {self._answer.dtype}, but the argument is {dtype}")
        if self._answer.size != size:
            raise ValueError(f"{subject} has {self._answer.size} elements, the argument {size}")
        self._launch: Callable[[], None] | None = None
        has_same_layout = size * dtype.itemsize == array.buffer.nbytes and (
            is_tensor(original) or original.flags.c_contiguous
        )
        if has_same_layout and array.buffer.nbytes >= _LEAST_BYTES and array.has_room_for_copy():
            self._prepare_device(dtype)

    def _prepare_device(self, dtype: Any) -> None:
        device = self._array.buffer.device
        has_double = "double" in device.info.precisions
        element = {"float32": "float", "float64": "double" if has_double else ""}.get(dtype.name)
        wanted = self._answer
        is_usual = numpy.ndim(self._atol) == 0 and 1e-30 < self._atol < 1e30
        if element and is_usual and wanted.dtype.kind == "f":
            # An answer that overflows here must not match an infinity.
            with numpy.errstate(over="ignore"):
                rounded = wanted.astype(dtype, copy=False)
            if rounded is not wanted:
                rounded[numpy.isinf(rounded)] = numpy.nan
            wanted = rounded
        elif wanted.dtype == dtype:
            element, wanted = None, wanted.view(numpy.uint8)
        else:
            return
        defines: Values = {"ELEMENT": element or "uchar", "IS_REAL": int(bool(element))}
        kernel = Kernel.from_source(_SOURCE, "find_doubt", defines=defines)
        block = Block(min(256, device.info.limits.max_threads))
        plan = ktune.get(kernel, device).plan(Grid(16 * device.info.compute_units), block)
        self._doubt = Buffer(device, numpy.zeros(1, numpy.int32))
        limits = (_MARGIN * float(self._atol), _MARGIN * _RTOL) if element else (0, 0)
        buffers = self._array.buffer.view("void"), Buffer(device, wanted).view("void")
        arguments = (*buffers, wanted.size, *limits, self._doubt)
        self._launch = lambda: plan.launch(*arguments)

    def difference(self) -> str:
        """Empty if the output is right."""
        if self._launch:
            self._doubt.write(0)
            self._launch()
            if not self._doubt.read()[0]:
                return ""
        got = to_numpy(self._array.read()).ravel()
        if numpy.array_equal(got, self._answer):
            return ""
        is_close = numpy.isclose(self._answer, got, _RTOL, self._atol, equal_nan=True)
        wrong = numpy.flatnonzero(~is_close)
        if not wrong.size:
            return ""
        return (
            f"{wrong.size} of {got.size} elements differ, and element {wrong[0]} is "
            f"{got[wrong[0]]} in place of {self._answer[wrong[0]]}"
        )
