"""A launch by range gets a block that the kernel is right for, or is refused."""

import pytest

ktune = pytest.importorskip("ktune")
np = pytest.importorskip("numpy")

SOURCE = """
#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define J (blockIdx.y * blockDim.y + threadIdx.y)
#define TREE(first) \\
  for (int o = first; o > 0; o /= 2) { \\
    __syncthreads(); \\
    if (threadIdx.x < o) s[threadIdx.x] += s[threadIdx.x + o]; \\
  }
__global__ void guarded(float* y, int n) { if (I < n) y[I] += 1; }
__global__ void bare(float* y, int n) { y[I] += 1; }
__global__ void strided(float* y, int n) {
  const int i = blockIdx.x * 96 + threadIdx.x;
  if (i < n) y[i] += 1;
}
__global__ void strided_bare(float* y, int n) { y[blockIdx.x * 64 + threadIdx.x] += 1; }
__global__ void single(float* y, int n) { if (threadIdx.x < n) y[threadIdx.x] += 1; }
__global__ void single_bare(float* y, int n) { y[threadIdx.x] += 1; }
__global__ void by_block(float* y, int n) { y[blockIdx.x] += 1; }
__global__ void once(float* y, int n) { y[0] += 1; }
__global__ void pitched(float* y, int n) { y[blockIdx.x * n + threadIdx.x] += 1; }
__global__ void batched(float* y, int n) { if (I < n) y[blockIdx.y * n + I] += 1; }
__global__ void plane(float* y, int n) { y[J * gridDim.x * blockDim.x + I] += 1; }
__global__ void mirrored(float* y, int n) {
  __shared__ float s[256];
  s[threadIdx.x] = y[I];
  __syncthreads();
  y[I] = s[blockDim.x - 1 - threadIdx.x] + 1;
}
__global__ void total(float* y, int n) {
  __shared__ float s[512];
  s[threadIdx.x] = I < n;
  TREE(256)
  if (threadIdx.x == 0) atomicAdd(y, s[0]);
}
__global__ void partial(float* y, int n) {
  __shared__ float s[256];
  s[threadIdx.x] = y[I];
  TREE(blockDim.x / 2)
  if (threadIdx.x == 0) y[blockIdx.x] = s[0];
}
"""
TILED = """
__global__ void tiled(float* y, int n) {
  const int i = blockIdx.x * TILE + threadIdx.x;
  if (i < n) y[i] += UNROLL / UNROLL;
}
"""
ROWS = """
__global__ void rows(float* y, int n, int square) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = UNROLL;
}
"""


@pytest.fixture(scope="module")
def get(session):
    def get(name, source=SOURCE, **options):
        return session.get(ktune.Kernel.from_source(source, name, **options), "host")

    return get


def assert_adds_one(function, items):
    y = np.zeros(20000, np.float32)
    function.launch(items, y, int(np.ravel(items)[0]))
    assert (y == (np.arange(y.size) < np.prod(items))).all()


@pytest.mark.parametrize(
    ("name", "items", "block"),
    [
        ("guarded", 1000, [256]),
        ("bare", 1024, [256]),
        ("bare", 1000, [250]),
        ("bare", 1009, [1009]),
        ("bare", 1, [1]),
        ("strided", 1000, [96]),
        ("strided_bare", 640, [64]),
        ("single", 100, [256]),
        ("single", 1000, [1024]),
        ("single_bare", 300, [300]),
        ("by_block", 77, [1]),
        ("once", 1, [1]),
        ("batched", (1000, 7), [256, 1]),
        ("plane", (100, 100), [25, 10]),
        ("plane", (64, 32), [16, 16]),
        ("mirrored", 960, [64]),
    ],
)
def test_each_item_is_done_once(get, name, items, block):
    function = get(name)
    config = function.plan(items).config
    assert [config[f"block_size_{axis}"] for axis in "xy"[: len(block)]] == block
    assert_adds_one(function, items)


def test_a_tree_gets_the_block_that_it_starts_from(get):
    y = np.zeros(1, np.float32)
    get("total").launch(3000, y, 3000)
    assert y[0] == 3000


@pytest.mark.parametrize(
    ("name", "items", "reason"),
    [
        ("pitched", 512, "strides by an argument.*`block`"),
        ("strided_bare", 100, "no bounds guard in x"),
        ("single", 5000, "must be one block"),
        ("partial", 1000, "no bounds guard in x"),
    ],
)
def test_what_no_block_suits_is_refused(get, name, items, reason):
    with pytest.raises(ktune.InputError, match=reason):
        get(name).launch(items, np.zeros(20000, np.float32), items)


def test_the_callers_and_the_authors_blocks_stand(get):
    y = np.zeros(120, np.float32)
    get("pitched").launch(ktune.Grid(3), ktune.Block(40), y, 40)
    get("pitched", block=[40]).launch(120, y, 40)
    get("strided").launch(ktune.Grid(1), ktune.Block(120), y, 120)
    assert (y == 3).all()


def test_tuning_tries_only_blocks_that_divide(get):
    function = get("bare")
    result = function.tune(1000, np.zeros(1000, np.float32), 1000)
    sizes = {trial.config["block_size_x"] for trial in result.trials}
    assert {8, 250, 500} <= sizes
    assert all(1000 % size == 0 for size in sizes)
    assert function.plan(1000).config == result.best.config
    assert_adds_one(function, 768)


def test_the_block_follows_a_parameter(get):
    function = get("tiled", TILED, tune={"UNROLL": [16, 2], "TILE": [16, 48]})
    result = function.tune(1000, np.zeros(1000, np.float32), 1000)
    assert [trial.status in ("ok", "pruned") for trial in result.trials] == [True] * 4
    assert all(trial.config["block_size_x"] == trial.config["TILE"] for trial in result.trials)
    assert_adds_one(function, 777)


def test_a_default_that_a_size_rules_out_gives_way(get):
    options = {"tune": {"UNROLL": [2, 4, 3]}, "default": {"UNROLL": 4}}
    function = get("rows", ROWS, where=["range_x % UNROLL == 0"], **options)
    assert [function.plan(n).config["UNROLL"] for n in (8, 6, 9)] == [4, 2, 3]


def test_a_constraint_on_an_unknown_size_is_not_skipped(get):
    options = {"where": ["k % UNROLL == 0"], "sizes": [{"k": 64}], "args": {"square": "k * k"}}
    y = np.zeros(1, np.float32)
    get("rows", ROWS, tune={"UNROLL": [8, 1]}, **options).launch(1, y, 1, 9)
    assert y[0] == 1
    with pytest.raises(ktune.InputError, match="needs the size k"):
        get("rows", ROWS, tune={"UNROLL": [8, 2]}, **options).launch(1, y, 1, 9)


@pytest.mark.parametrize(
    ("wish", "block"),
    [("block_size_x * block_size_y <= 64", (8, 8)), ("block_size_x == 96", (96,))],
)
def test_a_block_that_nobody_asked_for_need_not_compile(get, wish, block):
    source = f'__global__ void k(float* y) {{ static_assert({wish}, "tile"); y[0] = 1; }}'
    y = np.zeros(1, np.float32)
    get("k", source).launch(ktune.Grid(1), ktune.Block(*block), y)
    assert y[0] == 1


def test_an_explicit_block_is_not_kept_for_a_later_launch_by_range(session):
    source = """__global__ void k(int* out, int n) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) out[i] = blockDim.x;
    }"""
    function = session.get(ktune.Kernel.from_source(source, "k"), "host")
    out = np.zeros(1000, np.int32)
    function.launch(ktune.Grid(1), ktune.Block(32), out, 32)
    function.launch(1000, out, 1000)
    assert set(out) == {256}


@pytest.mark.parametrize("shape", [[1024], [256], [ktune.Grid(2), ktune.Block(64)]])
def test_a_loop_over_the_grid_needs_its_whole_count_with_any_range(session, shape):
    source = """__global__ void k(float* out, int n) {
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
            out[i] = 1;
    }"""
    options = {"args": {"out": {"count": "n"}}, "range": "n", "sizes": {"n": 1024}}
    function = session.get(ktune.Kernel.from_source(source, "k", **options), "host")
    for out in np.zeros(10, np.float32), None:
        with pytest.raises(ktune.InputError, match="needs 1000"):
            function.launch(*shape, out, 1000)
