"""PyOpenCL's arrays, buffers and queues."""

import pytest

pytest.importorskip("ktune")
pytest.importorskip("pyopencl")

# PyOpenCL brings an OpenCL loader of its own, which is kept out of the process of the other tests.
SCRIPT = """
import numpy as np, pyopencl as cl, pyopencl.array as cla, pytest, ktune

(platform,) = (each for each in cl.get_platforms() if "Portable" in each.name)
context = cl.Context(platform.get_devices()[:1])
queue, other = cl.CommandQueue(context), cl.CommandQueue(context)
source = "__kernel void add(__global const float* x, __global float* y) { *y += *x; }"
kernel, one = ktune.Kernel.from_source(source, "add"), (ktune.Grid(1), ktune.Block(1))
add = ktune.get(kernel, queue)
assert add.device == ktune.get(kernel, queue).device
assert add.device.native.context == context.int_ptr

values = np.arange(3072, dtype=np.float32)
x, y = cla.to_device(queue, values), cla.to_device(queue, np.zeros(2048, np.float32))
add.launch(*one, x[1024:], y[1024:])
add.launch(*one, x.data[4096:], y.data)
inner = cla.Array(queue, 2048, np.float32, data=x.data[4096:])
add.launch(*one, inner[1024:], y)
add.launch(*one, ktune.Buffer(queue, values[5:]), y)
add.tune(1, x[1024:], y, budget=1)
assert y.get()[::1024].tolist() == [3077, 1024]

# Its work waits for the array's events, and PyOpenCL's later work waits for it.
gate = cl.UserEvent(context)
x.add_event(cl.enqueue_copy(other, x.data, values[7:8], wait_for=[gate], is_blocking=False))
add.launch(*one, x, y)
late, event = y.get_async(other)
gate.set_status(cl.command_execution_status.COMPLETE)
event.wait()
assert late[0] == 3084

constant = cl.Buffer(context, cl.mem_flags.READ_ONLY, 4)
for wrong, words in [
    (y[1:], "cannot start at byte 4"),
    (y[::2], "contiguous"),
    (y.view(np.int32), "int"),
    (constant, "read-only"),
    (y.with_queue(other), "another stream"),
    (cl.Buffer(cl.Context(context.devices), 0, 4), "another OpenCL context"),
]:
    with pytest.raises(ktune.InputError, match=f'"y".*{words}'):
        add.launch(*one, x, wrong)
add.launch(*one, x, y.with_queue(other), stream=other)
assert y.get()[0] == 3091

twice = ktune.step(kernel)(lambda s, x, y: [s.launch(kernel, *one, x, y[1024:]) for _ in "12"])
ktune.get(twice, queue).launch(x, y)
ktune.get(twice, queue).plan(x, y).launch()
ktune.Event(ktune.Stream(queue, queue)).synchronize()
assert y.get()[1024] == 1052
with pytest.raises(ktune.InputError, match="on an OpenCL device, and this function is on host"):
    on_host = ktune.Kernel.from_source("void k(float* x) {}", "k", language="c")
    ktune.get(on_host, "host").launch(1, x)
"""


def test_its_arrays_are_used_in_place_and_in_order(python, pocl):
    python(SCRIPT)
