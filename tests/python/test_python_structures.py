"""Structures that are given field by field, and the options that describe them."""

import dataclasses
import types
from typing import NamedTuple

import pytest

ktune = pytest.importorskip("ktune")
np = pytest.importorskip("numpy")

SOURCE = """
struct Base { int n; };
struct Shift { float by[2]; float2 point; };
struct State : Base {
  const float* x;
  union { float* y; double* unused; };
  Shift shift;
  float scale;
  int* counts[2];
};
__global__ void advance(State s) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < s.n) s.y[i] += s.scale * s.x[i] + s.shift.by[1] + s.shift.point.y;
  if (i == 0 && s.counts[1]) *s.counts[1] += 1;
}
struct Rows { float** rows; int count; };
__global__ void rows(Rows p) { if (threadIdx.x < p.count) p.rows[threadIdx.x][0] += 1; }
"""


class Shift(NamedTuple):
    point: tuple
    by: list


@dataclasses.dataclass
class State:
    x: object
    y: object
    counts: list
    n: int = 2
    scale: float = 2
    shift: object = Shift(point=(0, 100), by=[0, 10])


@pytest.fixture(scope="module")
def advance(session):
    kernel = ktune.Kernel.from_source(SOURCE, "advance", tune={"block_size_x": [32, 64]})
    return session.get(kernel, "host")


def state(**changes):
    x, y = np.float32([1, 2]), np.zeros(2, np.float32)
    return dataclasses.replace(State(x, y, [None, np.zeros(1, np.int32)]), **changes)


@pytest.mark.parametrize(
    "form",
    [
        lambda s: s,
        vars,
        lambda s: types.MappingProxyType(vars(s)),
        lambda s: (s.n, s.x, s.y, ([0, 10], 100j), s.scale, s.counts),
        lambda s: vars(s) | {"shift": np.float32([0, 10, 0, 100]).tobytes()},
        lambda s: vars(s) | {"shift": {"by": np.float32([0, 10]), "point": [0, 100]}},
    ],
)
def test_the_forms_of_a_structure(advance, form):
    given = state()
    advance.launch(2, form(given))
    advance.plan(2).launch(form(given))
    assert (given.y.tolist(), given.counts[1].tolist()) == ([224, 228], [2])


def test_buffers_slices_and_copies_in_fields(advance):
    kept = ktune.Buffer("host", np.float32([0, 1, 2]))
    misaligned = np.zeros(9, np.uint8)[1:].view(np.float32)
    advance.launch(2, state(x=kept[1:], y=misaligned))
    assert misaligned.tolist() == [112, 114]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"y": np.zeros(2)}, '"s.y".*double'),
        ({"y": np.frombuffer(bytes(8), np.float32)}, '"s.y".*read-only'),
        ({"x": 4096}, '"s.x".*ktune.view'),
        ({"n": 2**31}, '"s.n".*does not fit'),
        ({"n": 1.5}, '"s.n".*float'),
        ({"counts": [None, "1"]}, r'"s.counts\[1\]".*not an array'),
        ({"counts": [None]}, '"s.counts".*1 items'),
        ({"shift": {"by": [0, 1e39], "point": 0j}}, r'"s.shift.by\[1\]".*does not fit'),
        ({"shift": {"by": [0, 0]}}, '"s.shift".*"point"'),
        ({"shift": {"by": [0, 0], "point": 0j, "name": "a"}}, '"s.shift".*"name"'),
        ({"shift": {1: 2}}, '"s.shift".*key 1'),
    ],
    ids=range(11),
)
def test_a_field_that_does_not_suit_is_named(advance, changes, words):
    with pytest.raises(ktune.InputError, match=words):
        advance.launch(2, state(**changes))


def test_tuning_works_on_copies_of_the_fields(advance):
    given, seen = state(y=np.zeros((1, 2), np.float32)), []

    def check(outputs):
        seen.append(outputs.buffers["s.y"].tolist())
        return True

    result = advance.tune(2, given, check=check, config={"block_size_x": 64})
    assert result.best.config["block_size_x"] == advance.plan(2).block.x == 64
    assert seen[0] == [[112, 114]]
    assert not given.y.any()


def test_options_describe_fields_as_a_manifest_does(session):
    def get(name, **args):
        kernel = ktune.Kernel.from_source(SOURCE, name, sizes={"n": 4}, range="n", args=args)
        return session.get(kernel, "host")

    fields = {"n": "n", "y": {"count": "2 * n"}, "counts": [{"null": True}, {"count": 1}]}
    with pytest.raises(ktune.InputError, match=r'"s.y".*needs 4'):
        get("advance", s=fields).launch(2, state())
    rows = {"count": "n", "each": {"count": 1}}
    values = ktune.Buffer("host", np.float32([1, 2]))
    table = ktune.Buffer("host", np.uint64([values.native, values[1:].native]))
    get("rows", p={"fields": {"count": "n", "rows": rows}}).launch(2, (table, 2))
    assert values.read().tolist() == [2, 3]


def test_a_device_says_which_launch_modes_it_lacks(session, advance):
    limits = advance.device.info.limits
    assert (limits.max_cluster, limits.has_overlap, advance.plan(2).cluster.x) == (1, False, 1)
    with pytest.raises(ktune.InputError, match="cluster"):
        advance.launch(64, state(), cluster=2)
    with pytest.raises(ktune.InputError, match="cluster"):
        session.get(ktune.Kernel.from_source(SOURCE, "advance", cluster=2), "host").plan(64)
