"""Arguments and launches, on the host and on OpenCL."""

import array
import ctypes
import logging
import pickle
import threading
from fractions import Fraction

import pytest
from python_kit import SOURCE

ktune = pytest.importorskip("ktune")
np = pytest.importorskip("numpy")

ONE = ktune.Grid(1), ktune.Block(1)
PAIR = np.dtype([("whole", "i4"), ("real", "f4")])


@pytest.fixture(scope="module")
def get(session):
    return lambda name: session.get(ktune.Kernel.from_source(SOURCE, name), "host")


def floats(count, value=1):
    return np.full(count, value, np.float32)


def read_only(values):
    values.flags.writeable = False
    return values


class OnlyDlpack:
    def __init__(self, values):
        self.__dlpack__ = values.__dlpack__
        self.__dlpack_device__ = values.__dlpack_device__


class OldDlpack(OnlyDlpack):
    def __init__(self, values):
        super().__init__(values)
        self.__dlpack__ = lambda stream=None: values.__dlpack__()


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, OnlyDlpack, OldDlpack])
def test_host_arrays_are_used_in_place(get, wrap):
    y = floats((4, 3))
    get("saxpy").launch(9, 2, array.array("f", range(9)), wrap(y[1:]), 9)
    assert y.ravel().tolist() == [1, 1, 1, *range(1, 19, 2)]


def test_scalars_convert_by_the_signature(get):
    out = np.zeros(6)
    get("scalars").launch(*ONE, out, -128, 2**32 - 1, 2**64 - 1, True, 3, 0.1)
    assert out.tolist() == [-128, 2**32 - 1, 2.0**64, 1, 3, 0.1]
    numpys = np.int64(7), np.uint8(8), np.int8(9), np.False_, np.float64(0.1), np.float32(0.5)
    get("scalars").launch(*ONE, out, *numpys)
    assert out.tolist() == [7, 8, 9, 0, np.float32(0.1), 0.5]


def test_half_types_round_to_the_nearest(session):
    source = """
        #include <cuda_fp16.h>
        __global__ void k(__half* out, __half value) { out[0] = value; }"""
    function = session.get(ktune.Kernel.from_source(source, "k"), "host")
    out = np.zeros(1, np.float16)
    function.launch(*ONE, out, 0.1)
    assert out[0] == np.float16(0.1)
    with pytest.raises(ktune.InputError, match='"value".*70000, which does not fit'):
        function.launch(*ONE, out, 70000)
    with pytest.raises(ktune.InputError, match='"value".*it would be 0'):
        function.launch(*ONE, out, -1e-8)
    for least in -0.0, np.float32(0), 2.0**-24:
        function.launch(*ONE, out, least)
        assert out[0] == least


@pytest.mark.parametrize(
    ("position", "value", "words"),
    [
        (0, 128, '"tiny".*128, which does not fit'),
        (1, -1, '"count".*-1, which does not fit'),
        (1, 1.0, '"count".*float'),
        (2, 2**64, '"huge".*does not fit'),
        (2, -(2**63) - 1, '"huge".*does not fit'),
        (3, 2, '"flag".*does not fit'),
        (4, 1e39, '"single".*does not fit'),
        (4, 1e-46, '"single".*1e-46, which is so small that it would be 0'),
        (5, Fraction(1, 10**400), '"real".*it would be 0'),
        (5, "1", '"real".*str'),
        (5, 10**400, '"real".*does not fit'),
    ],
    ids=range(11),
)
def test_a_scalar_that_does_not_suit_is_named(get, position, value, words):
    values = [0] * 6
    values[position] = value
    with pytest.raises(ktune.InputError, match=words):
        get("scalars").launch(*ONE, np.zeros(6), *values)


def test_vectors_structures_null_and_variables(get):
    class Pair(ctypes.Structure):
        _fields_ = [("whole", ctypes.c_int), ("real", ctypes.c_float)]

    function, out = get("compounds"), floats(6)
    function.launch(*ONE, out, (1, 2.5), [0, 0, 0, 255], Pair(4, 0.5), floats(4, 7))
    assert out.tolist() == [1, 2.5, 255, 4, 0.5, 7]

    function.write_variable("offset", floats(2, 9))
    pair = np.array((-4, 1.5), PAIR)[()]
    function.launch(*ONE, out, 3 + 4j, np.arange(4, dtype=np.uint8), pair, None)
    assert out.tolist() == [3, 4, 3, -4, 1.5, 9]
    function.read_variable("offset", out[:2])
    assert out[:2].tolist() == [9, 9]

    for position, value, words in [
        (0, (1, 2, 3), '"point".*3 numbers, not 2'),
        (0, np.zeros(2, np.int32), '"point".*int32'),
        (1, (0, 0, 0, 256), '"colour".*256, which does not fit'),
        (2, b"123", '"pair".*3 bytes, not 8'),
        (2, 1, '"pair".*dict, dataclass or named tuple'),
    ]:
        values = [(0, 0), (0, 0, 0, 0), pair, None]
        values[position] = value
        with pytest.raises(ktune.InputError, match=words):
            function.launch(*ONE, out, *values)


@pytest.mark.parametrize(
    ("y", "words"),
    [
        (np.ones(4), "double"),
        (np.ones(4, np.complex64), "complex numbers"),
        (floats(8)[::2], "not C-contiguous"),
        (floats((2, 2)).T, "not C-contiguous"),
        (OnlyDlpack(floats(8)[::2]), "not C-contiguous"),
        (read_only(floats(4)), "read-only"),
        (OnlyDlpack(read_only(floats(4))), "read-only"),
        (np.ones(4, ">f4"), "byte order"),
        (np.ones(4, object), "Python objects"),
        ([1.0] * 4, "list, which is not an array"),
    ],
)
def test_an_array_that_does_not_suit_is_named(get, y, words):
    with pytest.raises(ktune.InputError, match=f'argument 3, "y".*{words}'):
        get("saxpy").launch(4, 1, read_only(floats(4)), y, 4)


def test_a_short_array_is_checked_against_its_count(session):
    counts = {"x": {"count": "n"}, "y": {"count": "n"}}
    kernel = ktune.Kernel.from_source(SOURCE, "saxpy", sizes={"n": 8}, range="n", args=counts)
    misaligned = np.zeros(17, np.uint8)[1:].view(np.float32)
    for y in (
        floats(4),
        floats(0),
        misaligned,
        OnlyDlpack(floats(4)),
        ktune.Buffer("host", floats(4)),
    ):
        with pytest.raises(ktune.InputError, match='"y"'):
            session.get(kernel, "host").launch(8, 1, floats(8), y, 8)


def test_shapes_and_plans(get):
    function, out = get("shape"), np.zeros(3, np.int32)
    function.launch(ktune.Grid(3, 2), ktune.Block(1, 5), out)
    assert out.tolist() == [3, 2, 5]

    plan = function.plan((100, np.int16(40)), stream=ktune.Stream(function.device))
    assert plan.time(out) >= 0
    assert out.tolist() == [plan.grid.x, plan.grid.y, plan.block.y]
    assert plan.grid.x == -(-100 // plan.config["block_size_x"])
    assert not plan.tuned
    assert pickle.loads(pickle.dumps(plan.grid)) == plan.grid

    for shape in [(-1,), (1.5,), ((1, 1, 1, 1),), (ktune.Grid(1),)]:
        with pytest.raises(ktune.InputError, match="range|Block"):
            function.launch(*shape, out)
    with pytest.raises(ktune.InputError, match="takes 1 arguments .* given 2"):
        function.launch(1, out, out)
    with pytest.raises(ktune.InputError, match="no option `out`"):
        function.launch(1, out=out)


def test_other_threads_run_during_a_launch(get):
    function, flags = get("wait_for"), np.zeros(3, np.int32)
    thread = threading.Thread(target=function.launch, args=(*ONE, flags))
    thread.start()
    while not flags[0] and thread.is_alive():
        thread.join(0.001)
    flags[1] = 1
    thread.join()
    assert flags[2] == 1


def test_errors_have_their_classes(session, get):
    with pytest.raises(ktune.DeviceError):
        get("trap").launch(1)
    with pytest.raises(ktune.CompileError) as caught:
        session.get(ktune.Kernel.from_source("void f() {\n nonsense; }", "f", language="c"), "host")
    error = pickle.loads(pickle.dumps(caught.value))
    assert "nonsense" in error.log
    assert str(error).endswith(error.log)
    with pytest.raises(ValueError, match="host"):
        ktune.Device.select("host+memory>=1000000G")


def test_messages_go_to_logging(tmp_path, caplog, capfd):
    (tmp_path / "broken.ktune").write_text("not a bundle")
    kernel = ktune.Kernel.from_source("void f(void) {}", "f", language="c")
    with caplog.at_level(logging.INFO, "ktune"):
        ktune.Session(cache="off", bundles=tmp_path / "broken.ktune").get(kernel, "host")
    assert {record.name for record in caplog.records} == {"ktune"}
    assert {record.levelname for record in caplog.records} == {"WARNING", "INFO"}
    assert "broken.ktune" in caplog.text
    assert capfd.readouterr().err == ""


def test_a_buffer_takes_only_what_it_can_hold():
    buffer = ktune.Buffer("host", np.zeros(2, np.int32))
    for wrong, words in ([1, 2.5], "2.5"), ([2**32 + 5, 1], "4294967301"), (1j, "complex"):
        with pytest.raises(ktune.InputError, match=words):
            buffer.write(wrong)
    buffer.write([3.0, 4])
    assert np.asarray(buffer).tolist() == [3, 4]


def test_a_listed_device_can_be_used(session):
    (host,) = (info for info in session.survey().devices if info.id == "host")
    assert session.get(ktune.Kernel.from_source(SOURCE, "saxpy"), host).device.id == "host"
    assert ktune.Buffer.empty(host, 1, "float32").device.id == "host"


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "k.cu").write_text(SOURCE)
    assert ktune.Kernel.from_file("~/k.cu", "saxpy").file == str(tmp_path / "k.cu")


def test_copies_and_buffers_on_a_device_with_memory_of_its_own(session, get, pocl):
    source = """
        __kernel void k(__global const float* x, __global float* y, __global float* z,
                        __local float* scratch) {
          scratch[1] = x[0];
          y[0] += scratch[1];
          z[0] += 10;
          ((__global float*)x)[1] = -1;
        }"""
    device = ktune.Device.select(pocl)
    function = session.get(ktune.Kernel.from_source(source, "k"), device)
    x, y = floats(2, 2), floats(2)
    function.launch(*ONE, x, y, y, 2, stream=ktune.Stream(device))
    assert y.tolist() == [13, 1], "an array that is given twice has one copy"
    assert x.tolist() == [2, 2], "what is const is not copied back"
    with pytest.raises(ktune.InputError, match='"z".*overlaps part of "y"'):
        function.launch(*ONE, x, y, y[1:], 2)

    kept, other = ktune.Buffer(device, floats((2, 2))), ktune.Buffer.empty(device, 1, "float32")
    other.write(5)
    for _ in range(2):
        function.plan(*ONE).launch(x, kept, other, 2)
    assert kept.read().tolist() == [[5, 1], [1, 1]]
    assert other.read().tolist() == [25]
    with pytest.raises(ktune.InputError, match="shape"):
        kept.write(floats(3))
    with pytest.raises(ktune.InputError, match=f'"y".*a buffer on {pocl}'):
        get("saxpy").launch(1, 1, x, kept, 1)
    with pytest.raises(ktune.InputError, match=f"`stream` is on {pocl}"):
        get("saxpy").launch(1, 1, x, y, 1, stream=ktune.Stream(device))
