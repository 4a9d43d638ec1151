"""The right results from Python, and arrays that are marked as raw or strided."""

import dataclasses

import pytest

ktune = pytest.importorskip("ktune")
np = pytest.importorskip("numpy")

# Each has a default that is wrong, so only the caller's word can find the winner. WAY 3 is lazy.
SOURCE = """
#include <stdint.h>
typedef struct { uint32_t lanes[4]; } __attribute__((aligned(16))) Wide;
typedef struct { float* planes[2]; } Pair;
static float right(float x) { return WAY == 1 ? 5 * x : 2 * x; }

void twice(const float* x, float* y, int n) {
  for (int i = 1; i < (WAY == 3 ? n / 2 : n); ++i) y[i] = right(x[i]);
}
void apart(const float* x, float* y, float* z, int stride, int n) {
  for (int i = 0; i < n; ++i) y[i * stride] = right(x[i]), z[i * stride] = -x[i];
}
void wide(const Wide* x, Wide* y, int n) {
  for (int i = 0; i < n; ++i) ((float*)y)[i] = right(((const float*)x)[i]);
}
void pair(Pair p, int n) {
  for (int i = 0; i < n; ++i) p.planes[1][i] += right(p.planes[0][i]);
}
"""
N = 4096


def kernel(name, **options):
    return ktune.Kernel.from_source(SOURCE, name, language="c", tune={"WAY": [1, 2, 3]}, **options)


def statuses(result):
    ways = {trial.config["WAY"]: trial.status for trial in result.trials}
    return ["right" if ways[way] in ("ok", "pruned") else ways[way] for way in sorted(ways)]


def doubled(x, y, n):
    y[1:] = 2 * x[1:]


@pytest.fixture
def x():
    return np.random.default_rng(0).random(N, np.float32)


@pytest.fixture
def twice(session):
    return session.get(kernel("twice"), "host")


@pytest.mark.parametrize("factor", [7, 2, 5], ids=["other", "the right", "the default's"])
def test_a_function_says_what_is_right_whatever_results_the_output_holds(twice, x, factor):
    y = factor * x
    first, seen = y.copy(), []

    def reference(own_x, own_y, n):
        seen.append((own_x.shape, np.shares_memory(own_y, y), n))
        doubled(own_x, own_y, n)
        own_x[:] = 0

    result = twice.tune(1, x, y, N, reference=reference, fresh=True)
    assert statuses(result) == ["wrong_result", "right", "wrong_result"]
    assert seen == [((N,), False, N)] and x.any() and np.array_equal(y, first)
    twice.launch(1, x, y, N)
    np.testing.assert_array_equal(y[1:], 2 * x[1:])


def test_an_array_says_what_is_right(session, twice, x):
    right = np.concatenate([[0], 2 * x[1:].astype(np.float64)])
    y = np.zeros(N, np.float32)
    listed = session.get(kernel("twice", args={"y": {"expect": right, "rtol": 1e-3}}), "host")
    for function, options in [
        (twice, {"expect": right}),
        (twice, {"expect": {"y": ktune.Buffer("host", right)}}),
        (listed, {}),
    ]:
        result = function.tune(1, x, ktune.Buffer("host", y), N, fresh=True, **options)
        assert statuses(result) == ["wrong_result", "right", "wrong_result"]


def test_a_wrong_reference_leaves_the_kernel_usable(tmp_path, x):
    own = ktune.Session(cache=tmp_path / "cache.db", bundles=[])
    function, y = own.get(kernel("twice"), "host"), np.zeros(N, np.float32)
    with pytest.raises(ktune.TuningError, match="reference"):
        function.tune(1, x, y, N, expect=x + 1)
    function.launch(1, x, y, N)
    assert y[1] == 5 * x[1]


def test_what_cannot_be_the_right_results(twice, x):
    def fails(x, y, n):
        raise KeyError("mine")

    for options, error, words in [
        ({"reference": lambda x, y, n: 2 * x}, ktune.InputError, "must write the right results"),
        ({"expect": [None, x, None]}, ktune.InputError, "a dict of arrays"),
        ({"expect": x, "rtol": 0.1}, ktune.InputError, "tolerances belong to a kernel's `args`"),
        ({"reference": fails}, KeyError, "mine"),
        ({"reference": 3}, ktune.InputError, "a Kernel or a function"),
        ({"expect": x[1:]}, ktune.InputError, r"shape \(4095,\)"),
        ({"expect": x * 1j}, ktune.InputError, "complex64 that float32 cannot hold"),
        ({"expect": {"x": x}}, ktune.InputError, r"names 'x', and the outputs are \['y'\]"),
    ]:
        with pytest.raises(error, match=words):
            twice.tune(1, x, np.zeros(N, np.float32), N, **options)


def test_fields_of_a_structure(session, x):
    @dataclasses.dataclass
    class Pair:
        planes: list

    def reference(p, n):
        p.planes[1] += 2 * p.planes[0]

    function, given = session.get(kernel("pair"), "host"), Pair([x, np.ones(N, np.float32)])
    result = function.tune(1, given, N, reference=reference)
    assert statuses(result) == ["wrong_result", "right", "right"]


def test_a_step(session, x):
    inner = ktune.Kernel.from_source(SOURCE, "twice", language="c", defines={"WAY": 1})

    @ktune.step(inner, tune={"WAY": [1, 2, 3]})
    def both(s, x, state, *, n):
        s.launch(inner, 1, x, state["y"][:n], n)

    function, state = session.get(both, "host"), {"y": np.zeros(N + 8, np.float32)}
    result = function.tune(
        x, state, n=N, reference=lambda x, state, *, n: doubled(x, state["y"][:n], n)
    )
    assert statuses(result) == ["wrong_result", "right", "wrong_result"]
    assert not state["y"].any()
    with pytest.raises(ktune.InputError, match="writes to none of the buffers"):
        function.tune(x, state, n=N, expect={"x": x})


def test_strided_arrays(session, x):
    function, table = session.get(kernel("apart"), "host"), np.ones((N, 3), np.float32)
    columns = [ktune.strided(table[:, i]) for i in (0, 2)]

    def reference(x, y, z, stride, n):
        assert y.strides == (12,)
        y[:], z[:] = 2 * x, -x

    result = function.tune(1, x, *columns, 3, N, reference=reference)
    assert statuses(result) == ["wrong_result", "right", "right"]
    function.launch(1, x, *columns, 3, N)
    np.testing.assert_array_equal(table.T, [2 * x, np.ones(N), -x])

    with pytest.raises(ktune.InputError, match='"y".*not C-contiguous.*ktune.strided'):
        function.launch(1, x, table[:, 0], columns[1], 3, N)
    with pytest.raises(ktune.InputError, match='"y".*negative stride'):
        function.launch(1, x, ktune.strided(table[::-1, 0]), columns[1], -3, N)


def test_a_strided_array_is_copied_to_a_device_and_back(session, pocl):
    source = "kernel void clear(global float* x, int stride) { x[get_global_id(0) * stride] = 0; }"
    function = session.get(ktune.Kernel.from_source(source, "clear"), pocl)
    table = np.ones((64, 3), np.float32)
    function.launch(64, ktune.strided(table[:, 1]), 3)
    assert table.tolist() == [[1, 0, 1]] * 64


def test_raw_arrays_are_compared_as_their_own_numbers(session, x):
    function = session.get(kernel("wide"), "host")
    y = np.zeros(N, np.float32)
    marked = ktune.raw(x), ktune.raw(y)
    result = function.tune(1, *marked, N, expect=2.00001 * x)
    assert statuses(result) == ["wrong_result", "right", "right"]
    function.launch(1, *marked, N)
    np.testing.assert_array_equal(y, 2 * x)

    with pytest.raises(ktune.InputError, match='"x"'):
        function.launch(1, x, marked[1], N)
    with pytest.raises(ktune.InputError, match='"x".*aligned to 16'):
        function.launch(1, ktune.raw(ktune.Buffer("host", x)[1:]), marked[1], N - 1)
