"""Manifests that give structures by field, and buffers that hold pointers."""

import pytest

from tuner_kit import column, npy, tune, verdicts

SOURCE = """
struct Extent { int rows; int columns; };
struct Params { const float* a; float* out[2]; Extent size; float2 scale; float weights[40]; };
__global__ void scale(Params p) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= p.size.rows * p.size.columns) return;
  p.out[0][i] = p.a[i] * p.scale.x + p.weights[3];
  p.out[1][i + (FAULT == 2)] = p.a[i] * p.scale.y + (FAULT == 1) + p.weights[39];
}

struct Item { float* data; int length; };
struct Batch { const Item* items; int count; };
__global__ void add(const Batch* batch, const float* const* rows) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int k = 0; k < batch->count; ++k) {
    if (i < batch->items[k].length) batch->items[k].data[i] += rows[FAULT == 1 ? 0 : k][i];
  }
}
"""
TABLES = """
[kernel.scale]
source = "k.cu"
sizes = [{ rows = 20, columns = 30 }]
range = ["rows * columns"]
tune = { FAULT = [0, 1, 2], block_size_x = [64] }
[kernel.scale.args.p]
a = { count = "rows * columns", fill = 1 }
out = [{ count = "rows * columns" }, { count = "rows * columns", expect = "out.npy" }]
scale = { x = 2, y = 3 }
weights = 0.5

[kernel.add]
source = "k.cu"
sizes = [{ n = 100 }]
range = ["n"]
tune = { FAULT = [0, 1], block_size_x = [64] }
[kernel.add.args]
batch = { count = 1, each.fields = { count = 3, items = { count = 3, each = { data = { count = "n" }, length = "n" } } } }
rows = { count = 3, each = { count = "n" } }
"""  # noqa: E501


@pytest.fixture
def project(box):
    box.write("k.cu", SOURCE)
    box.write("ktune.toml", TABLES)
    box.write("out.npy", npy([3.5] * 600))
    return box


def test_fields_are_filled_guarded_and_compared(project):
    result = tune(project, "-k", "scale")
    assert verdicts(result) == ["ok", "wrong_result", "wrong_result"]
    reasons = column(result, "reason")
    assert "p.out[1]: element 0 is 4.5, and should be 3.5" in reasons[1]
    assert "it wrote past the end of p.out[1]" in reasons[2]
    ran = project.json("run", ".", "-k", "scale")
    assert ran["tuned"]
    assert ran["config"]["FAULT"] == 0


def test_buffers_of_structures_and_of_pointers_lead_to_buffers_of_their_own(project):
    result = tune(project, "-k", "add")
    assert verdicts(result) == ["ok", "wrong_result"]
    assert "batch[0].items[1].data: element 0" in column(result, "reason")[1]
    assert project.json("run", ".", "-k", "add")["tuned"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("scale = { x = 2, y = 3 }", "", "the argument p.scale[0]: `args` lacks it"),
        ("weights = 0.5", "wieghts = 0.5", 'no field "wieghts" (did you mean "weights"?)'),
        ("{ x = 2, y = 3 }", "[1, 2, 3]", "p.scale has type float2, which has no item 2"),
        ('a = { count = "rows * columns", fill = 1 }', "a = 1", "p.a has type const float *"),
        ("fill = 1 }", "fil = 1 }", 'no key "fil" (did you mean "fill"?)'),
    ],
)
def test_a_wrong_field_is_named_with_its_line(project, old, new, message):
    project.write("ktune.toml", TABLES.replace(old, new))
    error = project.ktune("tune", ".", "-k", "scale", status=2).stderr
    assert message in error
    assert "ktune.toml:" in error


def test_a_first_manifest_has_the_fields(box):
    source = "struct F { const float* a; float* b[2]; struct { int n; } size; float2 w; };"
    body = "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < f.size.n) f.b[1][i] = f.a[i];"
    box.write("k.cu", f"{source} __global__ void k(F f) {{ {body} }}")
    box.ktune("init")
    assert box.json("run", ".", "--size", "n=100")["range"] == [100]


def test_a_configuration_of_the_users_choice_is_checked_and_recorded(project):
    project.write("ktune.toml", TABLES.replace("[64]", "[64, 1]"))
    result = tune(project, "-k", "add", "--config", "block_size_x=1")
    assert column(result, "block_size_x") == [64, 1]
    assert project.json("run", ".", "-k", "add")["config"]["block_size_x"] == 1
    wrong = project.ktune("tune", ".", "-k", "add", "--config", "FAULT=1", status=1)
    assert "FAULT=1 block_size_x=64 is not recorded: batch[0].items[1].data" in wrong.stderr
    unlisted = project.ktune("tune", ".", "-k", "add", "--config", "FAULT=7", status=2)
    assert "is not in its space" in unlisted.stderr
    assert project.json("run", ".", "-k", "add")["config"]["block_size_x"] == 1
