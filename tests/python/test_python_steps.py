"""Steps that are Python functions, and those of manifests."""

import functools
import weakref

import pytest

ktune = pytest.importorskip("ktune")
np = pytest.importorskip("numpy")

from ktune._versions import version_of  # noqa: E402

SOURCE = """
#ifndef PARTS
#define PARTS 1
#endif
__global__ void fold(const float* x, float* sums, int rows, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x, part = blockIdx.y;
  if (i >= n) return;
  float sum = 0;
  for (int row = part; row < rows; row += PARTS) sum += x[row * n + i];
  sums[part * n + i] = sum;
}
__global__ void add(const float* sums, float* y, float scale, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int part = 0; part < PARTS; ++part) y[i] += scale * sums[part * n + i];
}
"""
MANIFEST = """
[kernel.fold]
source = "k.cu"
range = ["n", "PARTS"]
block = [32, 1]
[kernel.add]
source = "k.cu"
range = ["n"]
block = [32]
args = { scale = 1 }
[step.total]
kernels = ["fold", "add"]
sizes = [{ rows = 4, n = 8 }]
tune = { PARTS = [1, 2] }
[step.total.buffers]
x = { count = "rows * n" }
sums = { count = "PARTS * n", compare = "none" }
y = { count = "n" }
"""
ROWS, N = 6, 40
FOLD, ADD = (ktune.Kernel.from_source(SOURCE, name, block=32) for name in ("fold", "add"))
step = functools.partial(ktune.step, kernels=[FOLD, ADD], tune={"PARTS": [1, 2]})


def total(s, x, y, rows, n, *, scale=1.0):
    sums = s.workspace((s["PARTS"] + 1, n), "float32")[1:]
    s.launch("fold", (n, s["PARTS"]), x, sums, rows, n)
    s.launch(ADD, n, sums, y, scale, n)


def arrays():
    return np.arange(ROWS * N, dtype=np.float32).reshape(ROWS, N), np.zeros(N, np.float32)


def test_launching_tuning_and_planning(session):
    calls = []

    @step()
    def counted(s, x, y, rows, n):
        calls.append((s.config["PARTS"], x, rows, n))
        total(s, x, y, rows, n)

    function, (x, y) = session.get(counted, "host"), arrays()
    function.launch(x, y, ROWS, N)
    np.testing.assert_array_equal(y, x.sum(0))
    assert not function.plan(x, y, ROWS, N).tuned

    result = function.tune(x, y, ROWS, n=N, config={"PARTS": 2})
    assert result.best.config["PARTS"] == 2
    assert all(given is x for _, given, *_ in calls)
    assert {type(number) for *_, rows, n in calls for number in (rows, n)} == {int}
    assert len({n for *_, n in calls}) > 2, "probes have other numbers"

    plan, kept = function.plan(x, y, ROWS, N), weakref.ref(x)
    want = 3 * x.sum(0)
    calls.clear()
    del x
    plan.launch()
    assert plan.time() >= 0
    np.testing.assert_array_equal(y, want)
    assert (plan.tuned, plan.config["PARTS"], calls) == (True, 2, [])
    del plan
    assert kept() is None


def test_arrays_may_be_anywhere_in_the_arguments(session):
    class Solver:
        x, y = arrays()

    @step()
    def hidden(s, solver, more, label):
        assert label == "first"
        total(s, solver.x[1:], more["y"][0], ROWS - 1, N, scale=more["scale"])

    misaligned = np.zeros(4 * N + 1, np.uint8)[1:].view(np.float32)
    more = {"y": [misaligned], "scale": 2, "names": np.array(["a"]), "gaps": Solver.y[::2]}
    more["itself"] = more
    function, seen = session.get(hidden, "host"), {}
    function.tune(Solver(), more, "first", check=lambda out: not seen.update(out.buffers), budget=1)
    function.launch(Solver(), more, "first")
    assert list(seen) == ["add.y"]  # A workspace is no result.
    np.testing.assert_array_equal(seen["add.y"], misaligned, strict=True)
    np.testing.assert_array_equal(misaligned, 2 * Solver.x[1:].sum(0))


def test_keywords_and_defaults(session):
    function, (x, y) = session.get(step()(total), "host"), arrays()
    function.launch(x, y, n=N, rows=ROWS)
    function.launch(x, y, ROWS, N, scale=np.float32(2))
    np.testing.assert_array_equal(y, 3 * x.sum(0))
    with pytest.raises(ktune.InputError, match="total.*missing.*'n'"):
        function.launch(x, y, ROWS)
    with pytest.raises(ktune.InputError, match='add: argument 2, "y".*double'):
        function.launch(x, np.zeros(N), ROWS, N)
    assert function.function(ADD).signature.parameters[2].name == "scale"


def test_the_functions_exception_comes_out_as_itself(session):
    problem, handed = LookupError("no such layout"), []

    @step()
    def picky(s, x, y, n, refused):
        handed.append(s)
        if s["PARTS"] in refused:
            raise problem
        assert n == N
        total(s, x, y, ROWS, n)

    function, (x, y) = session.get(picky, "host"), arrays()
    for call, refused in (function.launch, [1]), (function.plan, [1]), (function.tune, [2]):
        with pytest.raises(LookupError) as caught:
            call(x, y, N, refused)
        assert caught.value is problem
    assert not y.any()
    assert function.tune(x, y, N, []).best.status == "ok", "a probe that it refuses is left out"
    with pytest.raises(ktune.InputError, match="has returned"):
        handed[0].launch("add", N, x, y, 1, N)
    with pytest.raises(ktune.InputError, match='no kernel "sum"'):
        session.get(step()(lambda s: s.launch("sum", 1)), "host").launch()


def test_host_arrays_have_one_copy_on_another_device(session, pocl):
    source = "__kernel void add(__global const float* x, __global float* y) { *y += *x; }"
    one = ktune.Grid(1), ktune.Block(1)

    @ktune.step(kernels=ktune.Kernel.from_source(source, "add"))
    def chain(s, named, kept):
        values = named["values"]
        s.launch("add", *one, values, values[1024:])
        s.launch("add", *one, values[1024:], kept[1024:])
        s.launch("add", *one, kept[1024:], values)

    values, kept = np.ones(2048, np.float32), ktune.Buffer(pocl, np.zeros(2048, np.float32))
    function = session.get(chain, pocl)
    function.launch({"values": values}, kept)
    assert values[::1024].tolist() == [3, 2]
    plan = function.plan({"values": values}, kept)
    values[0] = 10
    plan.launch()
    assert (values[::1024].tolist(), kept[1024].read()) == ([24, 12], 14)


def test_a_manifests_step(session, tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    (tmp_path / "ktune.toml").write_text(MANIFEST)
    function, (x, y) = session.get(ktune.Step.from_file(tmp_path, "total"), "host"), arrays()
    function.launch(x=x, y=y, rows=ROWS, n=N)
    function.plan({"x": x, "add.scale": 0.5}, y=y, rows=ROWS, n=N).launch()
    function.tune(x=x, y=y, rows=ROWS, n=N, scale=2, budget=1)
    np.testing.assert_array_equal(y, 1.5 * x.sum(0))
    with pytest.raises(ktune.InputError, match='"y".*read-only'):
        function.launch(x=x, y=np.frombuffer(y.tobytes(), y.dtype), rows=ROWS, n=N)
    with pytest.raises(ktune.InputError, match="by name"):
        function.launch(x, y)


def test_the_version_follows_the_syntax_tree():
    def first(s, n=2):
        s.launch(f"k{n:>3}", n + 1)

    def respelt(s: object, n=(2)) -> None:  # fmt: skip
        """Does the same."""
        s.launch(f"k{n:>3}", (n + 1))

    def changed(s, n=2):
        s.launch(f"k{n:>3}", n + 2)

    # It is pinned, since records must stay in use with another version of Python.
    assert version_of(first) == version_of(respelt) == "3871a56e8a12f00d"
    assert version_of(changed) != version_of(first)
    assert version_of(eval("lambda s: 1")) != version_of(eval("lambda s: 2"))
