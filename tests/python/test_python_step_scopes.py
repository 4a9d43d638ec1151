"""A winner that is right only for some calls of a step must serve only those."""

import pytest

ktune = pytest.importorskip("ktune")
np = pytest.importorskip("numpy")

# With V = 4, each kernel takes a shortcut.
SOURCE = """
#define V 1
#define I const int i = blockIdx.x * blockDim.x + threadIdx.x;
__global__ void add(const float* x, float* y, int n) { I if (i < n / V * V) y[i] += x[i]; }
__global__ void mix(const float* x, float* y, float b, int n) {
  I if (i < n) y[i] += V > 1 && b != 0 ? x[i] : b * x[i];
}
__global__ void flip(const float* x, float* y, int n) { I if (i < n) y[i] = x[n - 1 - i]; }
__global__ void top(const float* x, float* y, int n) {
  I if (i < n) y[i] = V > 1 ? fmaxf(y[i], x[i]) : x[i];
}
struct Job { const float* x; float* y; int n; };
__global__ void batch(const Job* job) { I if (i < job->n / V * V) job->y[i] += job->x[i]; }
"""
KERNELS = {name: ktune.Kernel.from_source(SOURCE, name) for name in ("add", "mix", "flip", "top")}
N = 256


def second_length(s, x, y, n, more):
    s.launch("add", n, x, y, n)
    s.launch("add", len(more), x, y, len(more))


def tree(s, x, y, n, _):
    while n >= 32:
        s.launch("add", n, x, y, n)
        n //= 2


def branch(s, x, y, n, more):
    s.launch("flip", n, x, y, n)
    if more:
        s.launch("add", 7, x, y, 7)


def weights(s, x, y, n, more):
    for weight in more:
        s.launch("mix", n, x, y, weight, n)


def whole_tiles(s, x, y, _, more):
    n = len(more) // s["V"] * s["V"]
    s.launch("flip", n, x, y, n)


@pytest.mark.parametrize(
    ("function", "tuned", "other"),
    [
        (second_length, (N, [0] * 64), (N, [0] * 63)),
        (tree, (N, None), (16 * 17 * 2 + 16, None)),
        (branch, (N, False), (N, [1])),
        (weights, (N, [0.0, 1.0]), (N, [0.0, 0.5])),
        (whole_tiles, (N, [0] * 64), (N, [0] * 67)),
    ],
)
def test_a_call_unlike_those_that_were_checked_gets_the_defaults_answer(
    session, function, tuned, other
):
    step = ktune.Step(function, KERNELS.values(), tune={"V": [1, 4]})
    x = np.arange(1, 4 * N + 1, dtype=np.float32)

    def answer():
        y = np.zeros_like(x)
        session.get(step, "host").launch(x, y, *other)
        return y.tolist()

    untuned = answer()
    session.get(step, "host").tune(x, np.zeros_like(x), *tuned, config={"V": 4})
    assert answer() == untuned
    if function is not weights:
        assert session.get(step, "host").plan(x, np.zeros_like(x), *tuned).config["V"] == 4


def test_a_winner_that_needs_its_arguments_apart_does_not_serve_them_together(session):
    @ktune.step(kernels=KERNELS.values(), tune={"V": [1, 4]})
    def reverse(s, x, y, n):
        parts, tmp = s["V"], s.workspace(n, "float32")
        for a, b in ((n * i // parts, n * (i + 1) // parts) for i in range(parts)):
            s.launch("flip", b - a, x[n - b : n - a], tmp[a:b], b - a)
            s.launch("mix", b - a, tmp[a:b], y[a:b], 1.0, b - a)

    function, x = session.get(reverse, "host"), np.arange(N, dtype=np.float32)
    function.tune(x, np.zeros_like(x), N, config={"V": 4})
    assert function.plan(x, x.copy(), N).config["V"] == 4
    assert function.plan(x, x, N).config["V"] == 1
    assert function.plan(x[1:], x[:-1], N - 4).config["V"] == 1


def test_a_winner_cannot_count_on_what_a_workspace_held(session):
    @ktune.step(kernels=KERNELS.values(), tune={"V": [1, 4]})
    def stale(s, x, y, n):
        tmp = s.workspace(n, "float32")
        s.launch("top", n, x, tmp, n)
        s.launch("flip", n, tmp, y, n)

    x = np.arange(N, dtype=np.float32)
    with pytest.raises(ktune.TuningError, match="is not recorded"):
        session.get(stale, "host").tune(x, np.zeros_like(x), N, config={"V": 4})


def test_the_sizes_in_a_buffer_of_structures_are_probed(session):
    function = session.get(ktune.Kernel.from_source(SOURCE, "batch", tune={"V": [1, 4]}), "host")
    x, y = (ktune.Buffer(function.device, np.ones(8192, np.float32)) for _ in range(2))
    layout = np.dtype([("x", "u8"), ("y", "u8"), ("n", "i4")], align=True)
    job = ktune.Buffer(function.device, np.array([(x.native, y.native, 8192)], layout))
    with pytest.raises(ktune.TuningError, match="with smaller integers"):
        function.tune(8192, job, config={"V": 4})


def test_steps_run_by_name_from_a_bundle_with_no_sources(box, python):
    box.write("a.c", "#define W 1\nvoid a(int* x) { x[0] += G + 0 * W; }")
    box.write("b.c", "void b(int* x) { x[0] *= 10; }")
    box.write(
        "ktune.toml",
        """
        kernel.a = { source = "a.c", variants = { G = [2, 3] } }
        kernel.b = { source = "b.c" }
        step.listed = { kernels = ["a", "b"], tune = { U = [0, 1] }, buffers.x = { count = 1 } }
        """,
    )
    box.ktune("build", ".")
    box.ktune("tune", ".", "-DG=3", "--config", "U=1")
    program = """
import ktune, numpy as np
session = ktune.Session()
@ktune.step(kernels=[session.kernel("a"), session.kernel("b")], tune={"W": [1, 2]})
def own(s, x):
    s.launch("a", 1, x)
    s.launch("b", 1, x)
x = np.zeros(1, np.int32)
if TUNES: session.get(own).tune(x, config={"W": 2})
listed = session.step("listed")
for step, given in (own, x), (listed, {"x": x}), (listed.with_macros(G=3), {"x": x}):
    x[0], plan = 0, session.get(step).plan(given)
    plan.launch()
    print(x[0], plan.tuned)
"""
    wanted = "20 True\n20 False\n30 True\n"
    assert python(program.replace("TUNES", "True")).stdout == wanted
    box.ktune("cache", "export", "bare.ktune", "--no-sources")
    never = {"KTUNE_COMPILE": "never", "KTUNE_CACHE": "off", "KTUNE_BUNDLES": "bare.ktune"}
    assert python(program.replace("TUNES", "False"), env=never).stdout == wanted
