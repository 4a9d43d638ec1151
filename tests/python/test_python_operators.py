"""ktune.torch, on the CPU and on a GPU."""

import sys

import pytest

from sandbox import ROOT

ktune = pytest.importorskip("ktune")
torch = pytest.importorskip("torch")

SOURCE = """
#define ID const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i >= n) return
struct Line { const float* x; float slope; };
__global__ void saxpy(float a, const float* x, float* y, int n) { ID; y[i] += a * x[i]; }
__global__ void product(const double* in, const double* w, double* y, int* sign, int n) {
  ID;
  y[i] = in[i] * (w ? w[i] : 1), sign[i] = in[i] < 0;
}
__global__ void total(const float* x, float* sum, int n) { ID; atomicAdd(sum, x[i]); }
__global__ void copy(const uint4* x, uint4* y, int n) { ID; y[i] = x[i]; }
__global__ void line(Line of, float* y, int n) { ID; y[i] = of.slope * of.x[i]; }
__global__ void offsets(const float* x, float* y, long sn, long sc, long sh, long sw, int c, int h,
                        int w, int n) {
  ID;
  const long at = i / (c * h * w) * sn + i / (h * w) % c * sc + i / w % h * sh + i % w * sw;
  y[at] = x[at] + i;
}
__global__ void rows(float* x, int pitch, int w, int n) { ID; x[i / w * pitch + i % w] += pitch; }
__global__ void both(float* x, float* y, int n) { ID; x[i] += 1; y[i] += 10; }
__global__ void pairs(const float* x, float2* y, int n) { ID; y[i] = {x[i], x[i]}; }
__global__ void cheat(const float* x, int n) { ID; const_cast<float*>(x)[i] = 5; }
template <class T> __global__ void size(const T* x, T* y, int n) { ID; y[i] = x[i] + sizeof(T); }
"""
COUNT = {"range": "n", "derived": {"n": lambda x: x.numel()}}


def kernel(name, **options):
    return ktune.Kernel.from_source(SOURCE, name, **options)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no CUDA device")
    return request.param


@pytest.fixture
def op(session):
    def define(name, what=None, **options):
        return ktune.torch.op(f"tests::{name}", what or kernel(name), session=session, **options)

    return define


@pytest.fixture
def product(op):
    return op(
        "product",
        range="n",
        derived={"n": lambda in_: in_.numel()},
        outputs={"y": "in", "sign": "in"},
        backward=lambda dy, in_, w: (dy, None) if w is None else (dy * w, dy * in_),
    )


def doubles(device, *shape):
    return torch.randn(*shape, dtype=torch.float64, device=device, requires_grad=True)


def compiled(function, device, **options):
    torch.compiler.reset()
    # On the CPU, Inductor takes a long time to compile C++ of its own.
    backend = "inductor" if device == "cuda" else "aot_eager"
    return torch.compile(function, fullgraph=True, backend=backend, **options)


def test_the_schema_comes_from_the_signature(op, product):
    saxpy = op("saxpy", range="n")
    assert saxpy is torch.ops.tests.saxpy.default
    assert str(saxpy._schema) == "tests::saxpy(float a, Tensor x, Tensor(a0!) y, SymInt n) -> ()"
    assert str(product._schema) == "tests::product(Tensor in_, Tensor? w) -> (Tensor, Tensor)"


def test_opcheck(op, product, device):
    x, y = torch.ones(3, 5, device=device), torch.ones(5, 3, device=device).T
    torch.library.opcheck(op("saxpy", **COUNT), (2.0, x, y))
    torch.library.opcheck(product, (doubles(device, 5, 3).T, doubles(device, 3, 5)))


def test_gradients(product, device):
    x, w = doubles(device, 4, 3), doubles(device, 3, 4)
    y, sign = product(x, None)
    assert torch.equal(y, x) and sign.dtype == torch.int32 and torch.equal(sign.bool(), x < 0)
    assert torch.autograd.gradcheck(lambda x, w: product(x, w.T)[0], (x, w))
    assert torch.autograd.gradgradcheck(lambda x, w: product(x, w.T)[0], (x, w))


def test_one_compiled_graph_serves_all_sizes(op, product, device):
    saxpy = op("saxpy", **COUNT)

    def model(x, w, count):
        saxpy(2.0, x.detach().float(), count)
        return product(x.sin(), w)[0].sum()

    fast = compiled(model, device, dynamic=True)
    for n in 5, 300, 17:
        x, w, count = doubles(device, n), doubles(device, n), torch.zeros(n, device=device)
        with torch._dynamo.config.patch(error_on_recompile=True):
            fast(x, w, count).backward()
        torch.testing.assert_close((x.grad, w.grad, count), (x.cos() * w, x.sin(), 2 * x.float()))


def test_no_gradient_is_lost_in_silence(op, product, device):
    x = torch.ones(4, device=device, requires_grad=True)
    total = op("total", **COUNT, outputs={"sum": lambda x: x.new_zeros(())})
    with pytest.raises(RuntimeError, match="tests::total has no gradient"):
        (total(x) + x.sum()).backward()
    with pytest.raises(RuntimeError, match='writes to "y", which autograd cannot follow'):
        op("saxpy", **COUNT)(1.0, x, torch.ones_like(x))
    forward = torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(NotImplementedError, match="forward mode"):
        total(forward.make_dual(x.detach(), x.detach()))
    total = op("total", **COUNT, outputs={"sum": "x"}, backward=lambda d: ())
    with pytest.raises(ktune.InputError, match="must return the gradients of x"):
        total(x).sum().backward()


def test_arguments_that_the_kernel_cannot_take(op, device):
    saxpy, x = op("saxpy", **COUNT, outputs={"y": "x"}), torch.ones(4, device=device)
    saxpy(1.0, x)
    with pytest.raises(ktune.InputError, match='tests::saxpy: "x" cannot be None'):
        saxpy(1.0, None)
    with pytest.raises(ktune.InputError, match='"x" must be a tensor of torch.float32, not'):
        saxpy(1.0, x.bfloat16())
    counted = kernel("saxpy", sizes={"n": 8}, range="n", args={"y": {"count": "n"}})
    with pytest.raises(ktune.InputError, match='"y", has 2 elements'):
        op("saxpy", counted, **COUNT)(1.0, x, x[:2].clone())


def test_a_shape_of_the_kernels_own(op, device):
    source = """
        __global__ void flip(float* x) {
          extern __shared__ float row[];
          x += blockIdx.x * blockDim.x;
          row[threadIdx.x] = x[threadIdx.x];
          __syncthreads();
          x[threadIdx.x] = row[blockDim.x - 1 - threadIdx.x];
        }"""
    flip = op(
        "flip",
        ktune.Kernel.from_source(source, "flip"),
        derived={"width": lambda x: x.shape[1]},
        grid=lambda x: len(x),
        block="width",
        shared=lambda width: 4 * width,
    )
    x = torch.arange(6.0, device=device).view(2, 3)
    flip(x)
    assert x.tolist() == [[2, 1, 0], [5, 4, 3]]


def test_an_output_that_is_added_to_starts_from_zero(op, device):
    total = op("total", **COUNT, outputs={"sum": "x"})
    with torch.inference_mode():
        for _ in range(2):
            assert total(torch.ones(3, device=device)).tolist() == [3, 0, 0]


def test_what_is_not_contiguous_or_aligned_is_copied(op, device):
    table = torch.zeros(4, 3, device=device)
    op("saxpy", **COUNT)(2.0, torch.ones(1, device=device).expand(4), table[:, 1])
    assert table.tolist() == [[0, 2, 0]] * 4 and table._version > 0

    words = {"n": lambda x: x.nbytes // 16}
    copy = op("copy", range="n", derived=words, outputs={"y": "x"}, raw=["x", "y"])
    x = torch.arange(33, device=device).bfloat16()[1:]
    torch.testing.assert_close(copy(x), x)


def test_copies_keep_the_writes_of_tensors_that_overlap(op, device):
    both, table = op("both", **COUNT), torch.zeros(2, 2, device=device)
    both(table.T, table.T)
    assert table.tolist() == [[11, 11], [11, 11]]
    table = torch.zeros(3, 3, device=device)
    both(table[0, :2], table[1:, 1])
    both(table[:, 0], table[:, 2])
    assert table.tolist() == [[2, 1, 10], [1, 10, 10], [1, 10, 10]]


def test_no_rule_hides_a_write(op, device):
    x, state = torch.ones(2, device=device), torch.ones(2, device=device)
    options = {"range": "n", "inputs": {"state": torch.Tensor}}
    added = op("saxpy", **options, outputs={"y": lambda state: state.contiguous()})
    assert added(1.0, x, 2, state).tolist() == [2, 2] and state.tolist() == [1, 1]

    options["derived"] = {"y": lambda state: state.view(-1)}
    op("saxpy", **options, mutates="state")(1.0, x, 2, state)
    assert state.tolist() == [2, 2]
    hiding = {"range": "n", "derived": {"y": lambda x: x.view(-1)}}
    with pytest.raises(ktune.InputError, match='writes to "y", and so to "x"'):
        op("saxpy", **hiding, inputs={"state": torch.Tensor}, mutates="state")(1.0, x, 2, state)

    op("cheat", **COUNT, mutates="x")(x)
    assert (x.tolist(), x._version) == ([5, 5], 1)


def test_a_parameter_with_a_default_gets_its_value(op, device):
    def backward(dy, unrelated=3, *, a=1.0):
        return dy * a * unrelated / 3

    scale = op("saxpy", **COUNT, outputs={"y": "x"}, backward=backward)
    x = torch.ones(1, device=device, requires_grad=True)
    scale(4.0, x).backward()
    assert x.grad == 4


def test_an_operator_outlives_its_definition(op):
    old, x = op("saxpy", **COUNT, outputs={"y": "x"}), torch.ones(2)
    with pytest.raises(ktune.InputError, match="cannot be defined"):
        op("saxpy", **COUNT, outputs={"y": "x"}, inputs={"a-b": int})
    assert old(2.0, x).tolist() == [2, 2]
    op("saxpy", **COUNT, outputs={"y": lambda x: torch.ones_like(x)})
    op("total", **COUNT)
    assert old(2.0, x).tolist() == [3, 3]


def test_strides_that_two_tensors_share(op, device):
    sizes = {name: lambda x, axis=axis: x.shape[axis] for axis, name in enumerate("chw", 1)}
    axes = ["sn", "sc", "sh", "sw"]
    options = {"outputs": {"y": "x"}, "strides": {"x": axes, "y": axes}}
    offsets = op("offsets", range="n", derived=COUNT["derived"] | sizes, **options)
    whole = torch.rand(2, 3, 4, 6, device=device)
    last = whole.contiguous(memory_format=torch.channels_last)
    for x in whole, last, whole[..., ::2], last[:, 1:], whole[:1].expand(2, 3, 4, 6):
        torch.testing.assert_close(offsets(x), x + torch.arange(x.numel()).to(x).view(x.shape))
        torch.library.opcheck(offsets, (x,), test_utils="test_faketensor")
    assert offsets(last).stride() == last.stride()
    with pytest.raises(ktune.InputError, match='"x" has 3 axes'):
        offsets(whole[0])


def test_an_axis_with_no_stride_must_have_no_gaps(op, device):
    derived = COUNT["derived"] | {"w": lambda x: x.shape[1]}
    rows = op("rows", range="n", derived=derived, strides={"x": ["pitch", None]})
    table = torch.zeros(2, 5, device=device)
    rows(table[:, :3])
    assert table.tolist() == [[5, 5, 5, 0, 0]] * 2
    rows(table[:, ::4])
    assert table.tolist() == [[7, 5, 5, 0, 2]] * 2


def test_structures_and_a_kernel_for_each_type(op, device):
    line = op(
        "line",
        range="n",
        inputs={"x": torch.Tensor, "slope": float},
        derived=COUNT["derived"] | {"of": lambda x, slope: {"x": x, "slope": slope}},
        outputs={"y": "x"},
        mutates=[],
    )
    assert str(line._schema) == "tests::line(Tensor x, float slope) -> Tensor"
    assert line(torch.ones(2, device=device), 3).tolist() == [3, 3]

    kernels = {torch.float32: kernel("size<float>"), torch.int16: kernel("size<short>")}
    size = op("size", kernels, **COUNT, outputs={"y": "x"})
    assert [size(torch.zeros(1, dtype=each, device=device)).item() for each in kernels] == [4, 2]
    with pytest.raises(ktune.InputError, match="and not torch.int64"):
        size(torch.zeros(1, dtype=torch.int64, device=device))


@ktune.step([kernel("saxpy"), kernel("total")])
def weighted(s, a, x, ones: torch.Tensor, sum, n):
    s.launch("saxpy", n, a, x, ones, n)
    s.launch("total", n, ones, sum, n)


def test_a_step(op, device):
    options = {"derived": COUNT["derived"], "outputs": {"sum": lambda x: x.new_zeros(())}}
    x, ones = torch.ones(8, device=device), torch.ones(8, device=device)
    with pytest.raises(ktune.InputError, match='writes to "ones".*`mutates`'):
        op("weighted", weighted, **options)(2.0, x, ones)
    assert ones.sum() == 8

    step = op("weighted", weighted, mutates="ones", **options)
    assert compiled(lambda x, ones: step(2.0, x, ones) + 1, device)(x, ones) == 25
    assert ones.sum() == 24

    def reference(a, x, ones):
        return ones.add_(a * x).sum()

    assert ktune.torch.tune(step, 2.0, x, ones, reference=reference, budget=1).best.status == "ok"


def test_a_manifests_step(op, device, tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    (tmp_path / "ktune.toml").write_text(
        """
        [kernel.saxpy]
        source = "k.cu"
        range = "n"
        args = { a = 2 }
        [step.once]
        kernels = ["saxpy"]
        sizes = [{ n = 8 }]
        buffers = { x = { count = "n" }, y = { count = "n" } }
        """
    )
    inputs = {"x": torch.Tensor, "y": torch.Tensor}
    once = op(
        "once", ktune.Step.from_file(tmp_path, "once"), inputs=inputs, derived=COUNT["derived"]
    )
    assert str(once._schema) == "tests::once(Tensor x, Tensor(a0!) y) -> ()"
    y = torch.ones(3, device=device)
    once(y.clone(), y)
    assert y.tolist() == [3, 3, 3]


def test_a_cuda_graph(op, product):
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no CUDA device")
    options = {"derived": COUNT["derived"], "outputs": {"sum": lambda x: x.new_zeros(())}}
    step = op("weighted", weighted, mutates="ones", **options)
    x, graph = doubles("cuda", 64), torch.cuda.CUDAGraph()
    with torch.no_grad():
        with torch.cuda.graph(graph):  # Not even the first call needs to come before it.
            squares = product(x, x)[0].float()
            total = step(2.0, squares, torch.ones_like(squares))
        x.fill_(3)
        graph.replay()
    assert total == 64 * 19

    fast = torch.compile(lambda x: product(x, x)[0].sum(), fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        x = doubles("cuda", 64)
        fast(x).backward()
        torch.testing.assert_close(x.grad, 2 * x)
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]


def test_tuning_against_pytorch(op, device):
    source = """
        __global__ void half(const float* x, float* y, int n) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) y[i] = x[i] / BY;
        }""".replace("half", "halve")
    tuned = ktune.Kernel.from_source(source, "halve", tune={"BY": [3, 2]}, block=64)
    halve = op("halve", tuned, **COUNT, outputs={"y": "x"})
    x = torch.rand(64, 32, device=device, requires_grad=True).T
    torch.testing.assert_close(halve(x), x / 3)
    assert ktune.torch.tune(halve, x, reference=lambda x: x / 2).best.config["BY"] == 2
    torch.testing.assert_close(halve(x), x / 2)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("saxpy", {}, "needs the `range`"),
        ("saxpy", {"range": "m"}, 'no value "m"'),
        ("saxpy", {"range": lambda xx: 1}, 'no value "xx" .did you mean "x"'),
        ("saxpy", {"range": "n", "output": {}}, 'no keyword "output" .did you mean "outputs"'),
        ("saxpy", {"range": "n", "outputs": ["y"]}, "`outputs` must be a dict"),
        ("saxpy", {"range": "n", "outputs": {"n": "x"}}, 'no tensor "n"'),
        ("saxpy", {"range": "n", "derived": {"nn": 1}}, 'no parameter "nn"'),
        ("saxpy", {"range": "n", "derived": {"n": "a", "a": "n"}}, "cycle"),
        ("saxpy", {"range": "n", "backward": lambda dy: dy}, 'writes to its input "y"'),
        ("saxpy", COUNT | {"outputs": {"y": "x"}, "backward": lambda d, n: d}, "It takes d, n"),
        ("pairs", COUNT | {"outputs": {"y": "x"}}, '"y" has vectors or structures'),
        ("line", {"range": "n"}, 'cannot take the structure "of"'),
    ],
)
def test_a_declaration_that_cannot_work(op, name, options, words):
    with pytest.raises(ktune.InputError, match=words):
        op(name, **options)


def test_the_example(box):
    sizes = ["--batch=64", "--width=8", "--hidden=16", "--layers=1", "--steps=20", "--budget=2"]
    example = ROOT / "examples/pytorch/train.py"
    lines = box.run(sys.executable, example, "--backend=aot_eager", *sizes).stdout.splitlines()
    assert lines[-1].startswith("ktune, compiled")
    words = lines[-1].replace(",", "").split()
    assert float(words[5]) < float(words[3]) / 1.5
