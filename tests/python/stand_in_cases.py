"""Run by test_python_stand_ins.py. The stand-ins have only what the binding may use."""

import ctypes
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from python_kit import SOURCE

import ktune

current = {}  # By library and GPU.


class CupyArray:
    def __init__(self, values, gpu=0):
        self.values, self.size, self.dtype = values, values.size, values.dtype
        self.shape, self.strides = values.shape, values.strides
        self._c_contiguous = values.flags.c_contiguous
        self.data = SimpleNamespace(ptr=values.ctypes.data, device_id=gpu)


class TorchDtype:
    def __init__(self, dtype):
        self.text, self.itemsize = f"torch.{dtype}", dtype.itemsize

    def __str__(self):
        return self.text


class Tensor:
    def __init__(self, values, gpu=0):
        self.dtype, self.is_cuda, self.is_cpu = TorchDtype(values.dtype), gpu >= 0, gpu == -1
        self.get_device = lambda: gpu
        self.data_ptr = lambda: values.ctypes.data
        self.version = 0
        self.numel = lambda: values.size
        self.is_contiguous = lambda: values.flags.c_contiguous
        self.is_neg = lambda: False
        self.shape, self.element_size = values.shape, lambda: values.itemsize
        self.stride = lambda: tuple(each // values.itemsize for each in values.strides)


class Interface:
    def __init__(self, values, gpu=0):
        self.values = values
        self.__dlpack_device__ = lambda: (2, gpu)

    @property
    def __cuda_array_interface__(self):
        return self.values.__array_interface__ | {"stream": current.get((Interface, 0))}


class Dlpack:
    def __init__(self, values):
        self.values = values

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream, max_version):
        self.stream = stream
        return self.values.__dlpack__(max_version=max_version)


class Both(Dlpack):
    """As JAX's arrays are."""

    def __init__(self, values, read_only=False):
        super().__init__(values)
        data = values.ctypes.data, read_only
        self.__cuda_array_interface__ = values.__array_interface__ | {"data": data, "version": 2}


def increment_version(tensors):
    for tensor in tensors:
        tensor.version += 1


sys.modules["cupy"] = SimpleNamespace(
    ndarray=CupyArray,
    cuda=SimpleNamespace(
        runtime=SimpleNamespace(is_hip=False),
        get_current_stream=lambda gpu: SimpleNamespace(ptr=current.get((CupyArray, gpu), 0)),
    ),
)
sys.modules["torch"] = SimpleNamespace(
    Tensor=Tensor,
    version=SimpleNamespace(hip=None),
    cuda=SimpleNamespace(is_initialized=lambda: True),
    _C=SimpleNamespace(
        _cuda_getCurrentRawStream=lambda gpu: current.get((Tensor, gpu), 0),
        _increment_version=increment_version,
    ),
)

KERNEL = ktune.Kernel.from_source(SOURCE, "saxpy")
each_library = pytest.mark.parametrize("wrap", [CupyArray, Tensor, Interface])


@pytest.fixture
def saxpy():
    current.clear()
    return ktune.get(KERNEL, "cuda:0")


def ones(count=4):
    return np.ones(count, np.float32)


def last_stream():
    return int(Path("streams.txt").read_text().split()[-1])


@each_library
def test_in_place_and_on_the_current_stream(saxpy, wrap):
    y, plan = ones(), saxpy.plan(4)
    saxpy.launch(4, 2, wrap(ones()), wrap(y), 4)
    assert (y.tolist(), last_stream()) == ([3] * 4, 0)
    current[wrap, 0] = 4096
    saxpy.launch(4, 2, ones(), wrap(y), 4)
    assert (y.tolist(), last_stream()) == ([5] * 4, 4096)
    current[wrap, 0] = 8192
    plan.launch(2, wrap(y), wrap(y), 4)
    assert (y.tolist(), last_stream()) == ([15] * 4, 8192)


@pytest.mark.parametrize(
    "stream",
    [
        512,
        SimpleNamespace(ptr=512),
        SimpleNamespace(cuda_stream=512),
        SimpleNamespace(__cuda_stream__=lambda: (0, 512)),
    ],
)
def test_libraries_on_different_streams_need_one_named(saxpy, stream):
    current[Tensor, 0] = 4096
    arguments = 2, CupyArray(ones()), Tensor(ones()), 4
    with pytest.raises(ktune.InputError, match='"y".*another stream'):
        saxpy.launch(4, *arguments)
    saxpy.launch(4, *arguments, stream=stream)
    assert last_stream() == 512
    saxpy.plan(4, stream=1024).launch(*arguments)
    assert last_stream() == 1024


def test_dlpack_is_told_the_stream(saxpy):
    x, y = Dlpack(ones()), CupyArray(ones())
    saxpy.launch(4, 2, x, y, 4)
    assert x.stream == 1
    current[CupyArray, 0] = 4096
    saxpy.launch(4, 2, x, y, 4)
    assert (y.values.tolist(), x.stream) == ([5] * 4, 4096)


def test_dlpack_wins_over_an_interface_with_no_stream(saxpy):
    x = Both(ones(), read_only=True)
    saxpy.launch(4, 2, x, ones(), 4, stream=512)
    assert x.stream == 512
    with pytest.raises(ktune.InputError, match='"y".*read-only'):
        saxpy.launch(4, 2, ones(), x, 4)


def test_a_written_tensor_has_a_new_version(saxpy):
    x, y = Tensor(ones()), Tensor(ones())
    saxpy.launch(4, 2, x, y, 4)
    saxpy.plan(4).launch(2, x, y, 4)
    assert (x.version, y.version) == (0, 2)


def test_what_would_fault_a_gpu_is_refused(saxpy):
    hollow, y = Tensor(ones()), ones()
    hollow.data_ptr = lambda: 0
    for given, words in [
        (hollow, "a size and no memory"),
        (CupyArray(np.zeros(17, np.uint8)[1:].view(np.float32)), "not aligned to 4"),
        (ctypes.c_void_p(y.ctypes.data), "a bare address"),
    ]:
        with pytest.raises(ktune.InputError, match=f'"y".*{words}'):
            saxpy.launch(4, 2, ones(), given, 4)


def test_copies_overlap_as_their_arrays_do(saxpy):
    values = ones()
    saxpy.launch(ktune.Grid(1), ktune.Block(1), 2, values[:3], values[1:], 1)
    assert values.tolist() == [1, 3, 1, 1]


@each_library
def test_checks(saxpy, wrap):
    for y, words in [
        (wrap(np.ones(4)), "double"),
        (wrap(ones(8)[::2]), "not C-contiguous"),
        (wrap(ones(), 1), "on cuda:1, and this function is on cuda:0"),
    ]:
        with pytest.raises(ktune.InputError, match=f'"y".*{words}'):
            saxpy.launch(4, 2, ones(), y, 4)
    with pytest.raises(ktune.InputError, match='"y".*on cuda:0, and this function is on host'):
        ktune.get(KERNEL, "host").launch(4, 2, ones(), wrap(ones()), 4)


def test_tensors_that_are_not_on_a_gpu(saxpy):
    y = ones()
    saxpy.launch(4, 2, ones(), Tensor(y, -1), 4)
    assert y.tolist() == [3] * 4
    with pytest.raises(ktune.InputError, match='"y".*another kind of device'):
        saxpy.launch(4, 2, ones(), Tensor(y, -2), 4)


def test_addresses_follow_whichever_library_has_left_the_default_stream(saxpy):
    class Span(ctypes.Structure):
        _fields_ = [("y", ctypes.c_void_p), ("n", ctypes.c_int)]

    y, bump = ones(), ktune.get(ktune.Kernel.from_source(SOURCE, "bump"), "cuda:0")
    view, span = ktune.view(y.ctypes.data, 4, "float32"), Span(y.ctypes.data, 4)
    for library, stream in (Tensor, 4096), (CupyArray, 8192), (Tensor, 0):
        current.clear()
        current[library, 0] = stream
        bump.launch(4, span)
        assert last_stream() == stream
        saxpy.launch(4, 1, ones(), view, 4)
        assert last_stream() == stream
    assert y.tolist() == [7] * 4
    current.update({(Tensor, 0): 4096, (CupyArray, 0): 8192})
    with pytest.raises(ktune.InputError, match='"span".*different streams'):
        bump.launch(4, span)
    bump.launch(4, span, stream=512)
    assert last_stream() == 512


def test_arrays_in_fields_count_as_arguments_do(saxpy):
    y, bump = Tensor(ones()), ktune.get(ktune.Kernel.from_source(SOURCE, "bump"), "cuda:0")
    current[Tensor, 0] = 4096
    bump.launch(4, {"y": y, "n": 4})
    assert (y.version, last_stream()) == (1, 4096)
    on_host = ones()
    bump.launch(4, (on_host, 3))
    assert (on_host.tolist(), last_stream()) == ([2, 2, 2, 1], 0)


def test_a_step_finds_the_stream_of_arrays_that_only_its_function_sees(saxpy):
    state = SimpleNamespace(x=Tensor(ones()), y=Tensor(ones()))
    twice = ktune.step(KERNEL)(lambda s, state: s.launch(KERNEL, 4, 2, state.x, state.y, 4))
    current[Tensor, 0] = 4096
    function = ktune.get(twice, "cuda:0")
    function.launch(state)
    assert (state.x.version, state.y.version, last_stream()) == (0, 1, 4096)
    plan = function.plan(state)
    current[Tensor, 0] = 8192
    plan.launch()
    assert (state.y.version, last_stream()) == (2, 8192)
    plan.launch(stream=512)
    assert last_stream() == 512
