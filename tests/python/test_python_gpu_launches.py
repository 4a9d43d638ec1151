"""Structures, descriptors, clusters, steps and copies, with PyTorch on a real GPU."""

import ctypes
import dataclasses

import pytest
from python_kit import SOURCE

ktune = pytest.importorskip("ktune")
np = pytest.importorskip("numpy")

DESCRIPTORS = r"""
#include <cuda.h>
__global__ void corner(const __grid_constant__ CUtensorMap map, const float* x, float* y) {
  __shared__ alignas(128) float tile[ROWS * 32];
  __shared__ alignas(8) unsigned long long barrier;
  const unsigned to = __cvta_generic_to_shared(tile), flag = __cvta_generic_to_shared(&barrier);
  asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" :: "r"(flag) : "memory");
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(flag), "n"(ROWS * 128));
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
               " [%0], [%1, {32, 1}], [%2];" :: "r"(to), "l"(&map), "r"(flag) : "memory");
  asm volatile("{ .reg .pred p; W: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra W; }"
               :: "r"(flag) : "memory");
  *y = tile[32];
}
__global__ void fetch(cudaTextureObject_t image, float* y) { *y = tex1Dfetch<float>(image, 3); }
__global__ void blocks(float* y) { *y = __clusterSizeInBlocks(); }
"""


@dataclasses.dataclass
class Span:
    y: object
    n: int


class RawSpan(ctypes.Structure):
    _fields_ = [("y", ctypes.c_void_p), ("n", ctypes.c_int)]


@pytest.fixture(scope="module")
def torch(survey):
    if not any(device["id"] == "cuda:0" for device in survey["devices"]):
        pytest.skip("there is no CUDA device")
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return torch


@pytest.fixture(scope="module")
def get(session, torch):
    def get(source, name, **options):
        return session.get(ktune.Kernel.from_source(source, name, **options), "cuda:0")

    return get


# A graph holds only what was launched on the stream that is being captured.
def test_fields_and_addresses_are_on_the_current_stream(get, torch):
    bump, y = get(SOURCE, "bump"), torch.zeros(32, device="cuda")
    view = ktune.view(y.data_ptr(), y.shape, y.dtype)
    forms = Span(y, 32), RawSpan(y.data_ptr(), 32), Span(view, 32)
    for span in forms:
        bump.tune(32, span, budget=1, fresh=True)
        bump.launch(32, span)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for span in forms:
            bump.launch(32, span)
    for _ in range(2):
        graph.replay()
    assert (y.tolist(), y._version) == ([9] * 32, 2)


def test_descriptors_and_clusters(get, torch):
    x, y = torch.arange(4096.0, device="cuda"), torch.zeros(1, device="cuda")
    options = {"defines": {"ROWS": 2}, "block": 1}
    if torch.cuda.get_device_capability() < (9, 0):
        pytest.skip("this GPU has no tensor maps")
    recipe = {"shape": [64, 64], "box": [32, "ROWS"]}
    for more, given in ({"type": "float"}, (x, None)), ({"buffer": "x"}, (None, x)):
        corner = get(DESCRIPTORS, "corner", args={"map": {"tensor_map": recipe | more}}, **options)
        corner.launch(1, *given, y.zero_())
        assert y.item() == 2 * 64 + 32
    texture = {"image": {"texture": {"type": "float", "shape": 8}}}
    for image in x, np.arange(8, dtype=np.float32):
        get(DESCRIPTORS, "fetch", args=texture, **options).launch(1, image, y.zero_())
        assert y.item() == 3
    blocks = get(DESCRIPTORS, "blocks", **options)
    blocks.launch(ktune.Grid(4), ktune.Block(1), y, cluster=4)
    assert y.item() == 4
    assert get(DESCRIPTORS, "blocks", cluster=2, overlap=True, **options).plan(2).cluster.x == 2


def test_a_step(session, torch):
    saxpy, bump = (ktune.Kernel.from_source(SOURCE, name) for name in ("saxpy", "bump"))

    @ktune.step(kernels=[saxpy, bump], tune={"ORDER": [0, 1]})
    def both(s, span, x, n):
        for kernel in [saxpy, bump][:: -1 if s["ORDER"] else 1]:
            s.launch(kernel, n, *((2, x, span.y, n) if kernel is saxpy else (Span(span.y, n),)))

    function, x, y = session.get(both, "cuda:0"), *torch.ones(2, 32, device="cuda")
    assert function.tune(Span(y, 32), x, 32, budget=2).best.status == "ok"
    plan = function.plan(Span(y, 32), x, 32)
    assert (plan.is_graph, plan.tuned, y[0].item()) == (True, True, 1)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        y.zero_()
        plan.launch()
        function.launch(Span(y, 32), x, 32)
        assert y.tolist() == [6] * 32


def test_slices_and_copies(get, torch):
    saxpy, theirs = get(SOURCE, "saxpy"), torch.cuda.Stream()
    stream, buffer = ktune.Stream("cuda:0", theirs), ktune.Buffer.empty("cuda:0", (3, 4), "float32")
    staged, out = ktune.pinned("cuda:0", 8, "float32"), torch.zeros(4).pin_memory()
    staged[:] = range(8)
    start = ktune.Event(stream)
    buffer.write_async(staged, theirs, offset=0)
    saxpy.launch(4, 2, buffer[0], buffer[1], 4, stream=stream)
    buffer[2].write_async(buffer[1], stream)
    buffer[2].read_async(out, stream)
    assert ktune.Event(stream).milliseconds_since(start) > 0
    assert (out.tolist(), saxpy.plan(4).native != 0) == ([4, 7, 10, 13], True)
