"""PyTorch's own tensors, which need no GPU."""

import pytest

ktune = pytest.importorskip("ktune")
np = pytest.importorskip("numpy")
torch = pytest.importorskip("torch")

SOURCE = """
struct __nv_fp8_e4m3 { unsigned char bits; };
__device__ float kept[1];
__global__ void twice(const float* x, float* y) { if (!threadIdx.x) *kept = *y = 2 * *x; }
__global__ void careless(float* x, float* y) { *y = *x; }
__global__ void small(const __nv_fp8_e4m3* x) {}
"""


class Subclass(torch.Tensor):
    pass


class Wrapper(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, *_):
        raise NotImplementedError


@pytest.fixture(scope="module")
def get(session):
    return lambda name: session.get(ktune.Kernel.from_source(SOURCE, name), "host")


@pytest.mark.parametrize("kind", [torch.Tensor, Subclass])
def test_writing_raises_the_version(get, kind):
    function, x, y = get("twice"), torch.ones(1), torch.zeros(3).as_subclass(kind)
    for write in [
        lambda: function.launch(1, x, y[1:]),
        lambda: function.plan(1).launch(x, y),
        lambda: function.plan(1).time(x, y),
        lambda: function.read_variable("kept", y[2:]),
        lambda: ktune.Buffer("host", y.numpy()).read(y),
    ]:
        before = y._version
        write()
        assert (x._version, y._version) == (0, before + 1)
    assert y.tolist() == [2, 2, 2]
    with torch.inference_mode():
        inferred = torch.zeros(1)
    function.launch(1, x, inferred)


def test_a_pointer_that_is_only_read_leaves_the_version(get):
    x, y = torch.ones(1), torch.zeros(1)
    get("careless").launch(1, x, y)
    assert (x._version, y._version) == (0, 1)


def test_autograd_notices(get):
    saved = torch.ones(1, requires_grad=True) * 1
    loss = (saved * saved).sum()
    get("twice").launch(1, saved, saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.filterwarnings("ignore")
def test_tensors_with_no_memory(get):
    from torch._subclasses import FakeTensorMode

    freed = torch.ones(8)[4:]
    freed.untyped_storage().resize_(0)
    for y in [
        freed,
        torch.ones(4, device="meta"),
        FakeTensorMode().from_tensor(torch.ones(4)),
        torch.Tensor._make_wrapper_subclass(Wrapper, (4,)),
        torch.Tensor._make_wrapper_subclass(Wrapper, (4,), (1,), 2**31),
    ]:
        with pytest.raises(ktune.InputError, match='"y"'):
            get("twice").launch(1, torch.ones(1), y)


def test_what_does_not_suit(get):
    for y, words in [
        (torch.ones(4, dtype=torch.float64), "double"),
        (torch.ones(2, 2).T, "contiguous"),
        (torch.ones(2, dtype=torch.complex64).conj(), "conjugation"),
        (ktune.strided(torch.ones(2, dtype=torch.complex64).conj().imag), "negation"),
        (torch.ones(1, dtype=torch.complex64).conj().imag, "negation"),
        (torch.ones(2).to_sparse(), ""),
    ]:
        with pytest.raises(ktune.InputError, match=f'"y".*{words}'):
            get("twice").launch(1, torch.ones(1), y)
    get("small").launch(1, torch.ones(1).to(torch.float8_e4m3fn))
    with pytest.raises(ktune.InputError, match="float8_e5m2, where the kernel has e4m3"):
        get("small").launch(1, torch.ones(1).to(torch.float8_e5m2))


@pytest.mark.parametrize(
    "name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz"]
)
def test_a_check_gets_tensors_of_types_that_numpy_lacks(session, name):
    source = """
        void k(void* y) { for (int i = 0; i < 256; ++i) ((unsigned char*)y)[i] = i * (WAY > 0); }"""
    kernel = ktune.Kernel.from_source(source, "k", language="c", tune={"WAY": [1, 2]})
    right = torch.arange(256, dtype=torch.uint8).view(getattr(torch, name)).reshape(2, -1)
    seen = []

    def check(outputs):
        seen.append(outputs.buffers["y"])
        return True

    function = session.get(kernel, "host")
    function.tune(1, torch.zeros_like(right), check=check, fresh=True)
    assert (seen[0].dtype, seen[0].shape) == (right.dtype, right.shape)
    assert torch.equal(seen[0].view(torch.uint8), right.view(torch.uint8))

    function.tune(1, ktune.Buffer.empty("host", right.shape, name), check=check, fresh=True)
    np.testing.assert_array_equal(seen[-1], right.float().numpy(), strict=True)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_expected_reals_are_rounded_as_pytorch_does(name):
    from ktune._array_kinds import Form

    dtype = getattr(torch, name)
    reals = torch.cat([torch.linspace(-400, 400, 3201), torch.linspace(0.001, 2, 4000)])
    form = Form(torch.zeros(len(reals), dtype=dtype), len(reals) * dtype.itemsize, "other")
    assert form.opaque(reals.numpy(), "").tobytes() == bytes(reals.to(dtype).untyped_storage())
