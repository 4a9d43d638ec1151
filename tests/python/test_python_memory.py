"""Slices, addresses, events and pinned memory, on the host and on OpenCL."""

import ctypes
import weakref

import pytest
from python_kit import SOURCE

ktune = pytest.importorskip("ktune")
np = pytest.importorskip("numpy")

ONE = ktune.Grid(1), ktune.Block(1)
ROW = 1024  # So many floats are aligned for a sub-buffer on any device.


@pytest.fixture(scope="module")
def saxpy(session):
    return session.get(ktune.Kernel.from_source(SOURCE, "saxpy"), "host")


@pytest.fixture
def add(session, pocl):
    source = "__kernel void add(__global const float* x, __global float* y) { *y += *x; }"
    return session.get(ktune.Kernel.from_source(source, "add"), pocl)


@pytest.fixture(params=["host", "opencl"])
def device(request):
    name = "host" if request.param == "host" else request.getfixturevalue("pocl")
    return ktune.Device.select(name)


def test_slices_are_those_of_numpy(device):
    values = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    buffer, at = ktune.Buffer(device, values), np.s_
    for index in 1, -1, at[1:], at[:0], at[1, 1:], at[1:, 2, 1:3], at[0, 0, 3], at[::2], at[5:]:
        np.testing.assert_array_equal(buffer[index].read(), values[index], strict=True)
    assert buffer[1][1:][1].read().tolist() == [20, 21, 22, 23]
    assert buffer.reshape(-1, 6)[1].view("int64").shape == (3,)
    assert [len(each) for each in buffer] == [3, 3]
    for index in at[:, 0], at[0, 0, ::2], at[::-1]:
        with pytest.raises(ktune.InputError, match="contiguous"):
            buffer[index]
    with pytest.raises(IndexError):
        buffer[2]
    with pytest.raises(ktune.InputError, match="shape"):
        buffer.reshape(5, -1)


def test_offsets_count_elements(device):
    buffer, out = ktune.Buffer(device, np.zeros((2, 3), np.int16)), np.zeros(2, np.int16)
    buffer.write([1, 2], offset=2)
    buffer[1, 1:] = 7
    assert buffer.read().tolist() == [[0, 0, 1], [2, 7, 7]]
    assert buffer.read(out, offset=3).tolist() == [2, 7]
    assert buffer.read(offset=4).tolist() == [7, 7]
    for offset in -1, 5:
        with pytest.raises(ktune.InputError, match=f"6 elements has no 2 at offset {offset}"):
            buffer.write([1, 2], offset)


def test_a_slice_is_an_argument_and_outlives_its_buffer(saxpy):
    x = ktune.Buffer("host", np.arange(1 << 20, dtype=np.float32))[5:7]
    y = ktune.Buffer("host", np.zeros(4, np.float32))
    saxpy.launch(2, 1, x, y[1:], 2)
    assert y.read().tolist() == [0, 5, 6, 0]
    assert y[1:].native == y.native + 4
    with pytest.raises(ktune.InputError, match='"y".*not aligned to 4'):
        saxpy.launch(1, 1, x, y.view("uint8")[1:5].view("float32"), 1)


def test_a_slice_of_a_handle_is_a_sub_buffer(add):
    buffer = ktune.Buffer(add.device, np.arange(3 * ROW, dtype=np.float32))
    add.launch(*ONE, buffer[ROW:][ROW:], buffer[:1])
    whole = ktune.view(buffer.native, (3, ROW), "float32")
    add.launch(*ONE, whole[2], whole[1])
    assert buffer.read()[::ROW].tolist() == [2 * ROW, 3 * ROW, 2 * ROW]
    with pytest.raises(ktune.InputError, match='"y".*cannot start at byte 4.*a multiple of'):
        add.launch(*ONE, buffer, buffer[1:])
    assert add.plan(*ONE).native != 0


def test_an_address_with_a_length(saxpy):
    values = np.arange(4, dtype=np.float32)
    x = ktune.view(values.ctypes.data, 4, "float32", owner=values)
    y = ktune.view(ctypes.c_void_p(values.ctypes.data), 2, np.float32)
    saxpy.launch(2, 1, x[2:], y, 2)
    saxpy.tune(2, 1, x.view("void")[8:], y, 2, budget=1)
    assert values.tolist() == [2, 4, 2, 3]
    with pytest.raises(ktune.InputError, match='"y".*bfloat16'):
        saxpy.launch(2, 1, x, y.view("bfloat16"), 2)
    with pytest.raises(ktune.InputError, match='"y".*ktune.view'):
        saxpy.launch(2, 1, x, values.ctypes.data, 2)
    with pytest.raises(ktune.InputError, match="null"):
        ktune.view(0, 1, "float32")

    adopted = ktune.Buffer.adopt("host", values.ctypes.data, 4, "float32", owner=values)[1:]
    owner = weakref.ref(values)
    del values, x
    adopted[0] = 9
    assert owner().tolist() == [2, 9, 2, 3]
    del adopted
    assert owner() is None


def test_copies_and_events_take_their_turn(device):
    first, second = ktune.Stream(device), ktune.Stream(device)
    staged, out = ktune.pinned(device, (2, 2), "int32"), ktune.pinned(device, 3, np.int32)
    staged[...] = [[1, 2], [3, 4]]
    buffer, other = (ktune.Buffer(device, np.zeros(5, np.int32)) for _ in range(2))
    start = ktune.Event(first)
    buffer.write_async(staged, first, offset=1)
    second.wait(ktune.Event(first))
    other.write_async(buffer, second)
    other.read_async(out, second, offset=2)
    end = ktune.Event(ktune.Stream(device, second.native))
    end.synchronize()
    assert (out.tolist(), end.done()) == ([2, 3, 4], True)
    assert end.milliseconds_since(start) >= 0
    with pytest.raises(ktune.InputError, match="int64, and its own elements are int32"):
        buffer.write_async(np.zeros(5, np.int64), first)


def test_an_array_is_not_freed_during_its_copy(device):
    count, stream = 1 << 22, ktune.Stream(device)
    buffer = ktune.Buffer.empty(device, count, "int32")
    for make in (np.empty, lambda *how: ktune.pinned(device, *how)):
        values = make(count + 1, np.int32)
        values[:] = 3
        buffer.write_async(values[1:], stream)
        del values
        assert (buffer.read() == 3).all()
