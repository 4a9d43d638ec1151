"""CuPy's and PyTorch's arrays on a real GPU."""

import pytest
from python_kit import SOURCE

ktune = pytest.importorskip("ktune")
np = pytest.importorskip("numpy")

N = 1 << 16


@pytest.fixture(scope="module")
def saxpy(session, survey):
    if not any(device["id"] == "cuda:0" for device in survey["devices"]):
        pytest.skip("there is no CUDA device")
    return session.get(ktune.Kernel.from_source(SOURCE, "saxpy"), "cuda:0")


@pytest.fixture
def cupy(saxpy):
    return pytest.importorskip("cupy")


@pytest.fixture
def torch(saxpy):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return torch


def test_numpy_arrays_and_buffers(saxpy):
    x, y = np.arange(N, dtype=np.float32), np.ones(N, np.float32)
    saxpy.launch(N, 2, x, y, N)
    np.testing.assert_array_equal(y, 2 * x + 1)
    kept = ktune.Buffer(saxpy.device, y)
    saxpy.launch(N, 1, x, kept, N, stream=ktune.Stream(saxpy.device))
    np.testing.assert_array_equal(kept.read(), 3 * x + 1)


# A graph holds only what was launched on the stream that is being captured, and copies nothing.


def test_cupy_arrays_on_the_current_stream(saxpy, cupy):
    x, y = cupy.ones(N, cupy.float32), cupy.zeros(N + 1, cupy.float32)
    plan, view = saxpy.plan(N), y[1:]
    saxpy.launch(N, 1, x, view, N)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        saxpy.launch(N, 10, x, view, N)
        plan.launch(100, x, view, N)
        graph = stream.end_capture()
        for _ in range(2):
            graph.launch(stream)
        stream.synchronize()
    assert y.get().tolist() == [0] + [221] * N


def test_torch_tensors_on_the_current_stream(saxpy, torch):
    x, y = torch.ones(N, device="cuda"), torch.zeros(N + 1, device="cuda")
    view = y[1:]
    saxpy.launch(N, 1, torch.nn.Parameter(x), view, N)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        saxpy.launch(N, 10, x, view, N)
    for _ in range(2):
        graph.replay()
    assert y.tolist() == [0] + [21] * N


def test_both_libraries_and_their_streams(saxpy, cupy, torch):
    x, y = cupy.ones(N, cupy.float32), torch.zeros(N, device="cuda")
    saxpy.launch(N, 1, x, y, N)
    for stream in cupy.cuda.Stream(), torch.cuda.Stream():
        torch.cuda.synchronize()
        saxpy.launch(N, 1, x, y, N, stream=stream)
        stream.synchronize()
    on_cpu = torch.zeros(N)
    saxpy.launch(N, 1, y, on_cpu, N)
    assert on_cpu.tolist() == [3] * N
    with cupy.cuda.Stream(), pytest.raises(ktune.InputError, match="another stream"):
        saxpy.launch(N, 1, x, y, N)


@pytest.mark.parametrize(
    "protocol", [["__cuda_array_interface__"], ["__dlpack__", "__dlpack_device__"]]
)
def test_the_general_protocols(saxpy, cupy, torch, protocol):
    class Foreign:
        def __init__(self, array):
            vars(self).update({name: getattr(array, name) for name in protocol})

    x, y = torch.ones(N, device="cuda"), cupy.ones(N, cupy.float32)
    saxpy.launch(N, 2, Foreign(x), Foreign(y), N)
    assert y.get().tolist() == [3] * N


def test_what_does_not_suit(saxpy, cupy, torch):
    x = cupy.ones(8, cupy.float32)
    for y, words in [
        (cupy.ones(8), "double"),
        (x[::2], "contiguous"),
        (torch.ones(8, device="cuda", dtype=torch.bfloat16), "bfloat16"),
        (torch.ones(8, device="cuda")[::2], "contiguous"),
        (torch.ones(8, device="meta"), ""),
    ]:
        with pytest.raises(ktune.InputError, match=f'"y".*{words}'):
            saxpy.launch(4, 1, x, y, 4)


def test_trials_find_a_gpu_that_has_since_been_hidden(saxpy, python):
    python(f"""
        import os, ktune, numpy as np
        function = ktune.get(ktune.Kernel.from_source({SOURCE!r}, "saxpy"), "cuda:0")
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        x = np.ones(4096, np.float32)
        assert function.tune(4096, 2, x, x.copy(), 4096, budget=2).best.status == "ok"
    """)


def test_tuning_leaves_the_arrays_alone(saxpy, cupy):
    x, y = cupy.arange(N, dtype=cupy.float32), cupy.ones(N, cupy.float32)
    for mode in "worker", "in_place":
        result = saxpy.tune(N, 2, x, y, N, budget=4, mode=mode, fresh=True)
        assert result.best.status == "ok"
        assert y.get().tolist() == [1] * N
    assert saxpy.plan(N).tuned


def test_advice_after_a_real_fault(saxpy, python):
    ran = python("""
        import ktune
        from ktune._faults import advice
        source = "__global__ void k(int* x) { x[1 << 30] = 1; }"
        function = ktune.get(ktune.Kernel.from_source(source, "k"), "cuda:0")
        try:
            function.launch(1, None)
            function.device.synchronize()
        except ktune.DeviceError as error:
            print(advice(error))
    """)
    assert "faulted on cuda:0" in ran.stdout
