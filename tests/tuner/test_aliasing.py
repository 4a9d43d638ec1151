"""Winners that are wrong when buffers share memory, or that write beyond scratch space.

A configuration with a block of 64 has the fault, so that all of a source's share one binary.
"""

import pytest

from trust_kit import application
from tuner_kit import column, stage, tune, verdicts

SOURCE = """
#define START const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i >= n) return;
#define FAST (blockDim.x == 64)
__device__ void add_one(float* out, const float* in, int i, bool early) {
  if (early) out[i] = 1, out[i] += in[i]; else out[i] = in[i] + 1;
}
struct Item { float* out; const float* in; };
__global__ void stores_early(const Item* items, int n) {
  START for (int k = 0; k < 3; ++k) add_one(items[k].out, items[k].in, i, FAST);
}
__global__ void loads_once(const Item* items, int n) {
  START const float x = items->in[i];
  items->out[i] += x;
  items->out[i] += FAST ? x : items->in[i];
}
__global__ void two_rows(float* const* rows, int n) {
  START const float old = rows[1][i];
  rows[0][i] += 1;
  rows[1][i] = (FAST ? old : rows[1][i]) + 2;
}
__global__ void to_argument(float* out, const float* const* rows, int n) {
  START add_one(out, rows[1], i, FAST);
}
__global__ void from_argument(float* const* rows, const float* in, int n) {
  START add_one(rows[0], in, i, FAST);
}
__global__ void races(const Item* items, int n) {
  START const int j = FAST ? n - 1 - i : i;
  items->out[j] = items->in[max(j - 1, 0)] + items->in[min(j + 1, n - 1)];
}
__global__ void plain(float* out, const float* a, const float* b, int n) {
  START const float x = a[i];
  add_one(out, b, i, FAST);
  out[i] += x;
}
__global__ void spills(float* __restrict__ out, float* scratch, int n) {
  START out[i] = scratch[i] = i;
  if (FAST && i == n - 1) scratch[i | 63] = 1;
}
"""
ROWS = "rows = { count = 2, each = { count = 'n' } }"
ITEMS = "items = { count = 3, each = { out = { count = 'n' }, in = { count = 'n' } } }"
SCRATCH = "out = { count = 'n' }, scratch = { count = 'n', compare = 'none' }"
ARGS = {
    "stores_early": ITEMS,
    "loads_once": ITEMS,
    "two_rows": ROWS,
    "to_argument": "out = { count = 'n' }, " + ROWS,
    "from_argument": "in = { count = 'n' }, " + ROWS,
    "races": ITEMS,
    "plain": "",
    "spills": SCRATCH,
}
TABLE = """
[kernel.{}]
source = "k.cu"
sizes = [{{ n = 1024 }}]
range = ["n"]
tune = {{ block_size_x = [32, 64] }}
args = {{ {} }}
"""


@pytest.fixture
def project(box):
    stage(box, "64=0.5")
    box.write("k.cu", SOURCE)
    box.write("ktune.toml", "".join(TABLE.format(*each) for each in ARGS.items()))
    return box


def test_a_winner_must_bear_the_tables_that_the_default_bears(project):
    for kernel, pointers in {
        "stores_early": "items[0].in and items[0].out",
        "loads_once": "items[0].in and items[0].out",
        "two_rows": "rows[0] and rows[1]",
        "to_argument": "rows[1] and out",
        "from_argument": "in and rows[0]",
    }.items():
        result = tune(project, "-k", kernel)
        assert verdicts(result) == ["ok", "wrong_result"], kernel
        assert f"with {pointers} at one address" in column(result, "reason")[1]
    # Here the default has no right result either.
    assert tune(project, "-k", "races")["best"]["config"] == {"block_size_x": 64}

    pytest.importorskip("ktune")
    script = """
        k = load("stores_early")
        arena = ktune.Buffer(k.device, np.ones(6 * 256, np.float32))
        items = ktune.Buffer(k.device, arena.native + 1024 * np.arange(6, dtype="u8"))
        [trial.status for trial in k.tune(256, items, 256).trials]
    """
    assert application(project, script) == ["ok", "wrong_result"]


def test_a_winner_serves_only_the_overlaps_that_it_was_tuned_with(project):
    pytest.importorskip("ktune")
    script = """
        import os  # With one core, threads that share memory run in the same order each time.
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        k = ktune.get(ktune.Kernel.from_file(".", "plain"), "host")
        x, y, fast = np.ones(512, "f4"), np.ones(256, "f4"), dict(block_size_x=64)
        def launch(out, a, b):
            x[:] = 5
            k.launch(100, out, a, b, 100)
            return sorted(set(out[:100].tolist()))
        shifted = k.tune(256, x[256:], y, x, 256, config=fast).scope, launch(x, y, x)
        in_place = k.tune(256, x, x, y, 256, config=fast).scope, launch(x, x, x)
        [*shifted, *in_place]
    """
    assert application(project, script) == [
        ["out starts 1024 bytes after what it overlaps"],
        [7],
        ["out is a", "b is no other argument"],
        [11],
    ]


def test_scratch_space_is_held_to_its_count_at_every_size(project):
    assert tune(project, "-k", "spills")["scope"] == ["n % 64 == 0"]
    with (project.path / "ktune.toml").open("a") as manifest:
        manifest.write("[step.alone]\nkernels = ['spills']\nsizes = [{ n = 1024 }]\n")
    assert "n % 64 == 0" in tune(project, "--step", "alone")["scope"]

    pytest.importorskip("ktune")
    script = 'load("spills").tune(512, np.zeros(512, "f4"), np.zeros(512, "f4"), 512).scope'
    assert application(project, script) == ["n % 64 == 0"]


def test_slices_of_an_opencl_buffer_are_seen_to_overlap(box, pocl):
    pytest.importorskip("ktune")
    source = """__kernel void k(__global float* out, __global const float* in, int n) {
        const int i = get_global_id(0);
        if (i < n && MODE == 0) out[i] = in[i] + 1;
        if (i < n && MODE == 1) out[i] = 1, out[i] += in[i];
    }"""
    script = f"""
        tune = dict(MODE=[0, 1], block_size_x=[32])
        k = ktune.get(ktune.Kernel.from_source({source!r}, "k", tune=tune), "{pocl}")
        x = ktune.Buffer(k.device, np.full(4096, 5, np.float32))
        def scope(out, source):
            return k.tune(1024, out, source, 1024, config=dict(MODE=1)).scope
        apart = scope(x[1024:2048], x[2048:3072])
        k.launch(1024, x[1024:2048], x[1024:], 1024)
        shifted = scope(x[2048:3072], x[1024:])
        same = refused(lambda: scope(x[1024:2048], x[1024:]))
        [apart, x.read()[::1024].tolist(), shifted, "is not recorded" in same]
    """
    assert application(box, script) == [
        ["out is no other argument"],
        [5, 6, 5, 5],
        ["out starts 4096 bytes after what it overlaps"],
        True,
    ]
