"""Whether the check and the probes tell a wrong candidate from a right one.

Each kernel is right with a block of 32, and does something else with the faster block of 64.
"""

import pytest

from trust_kit import application
from tuner_kit import stage, tune, verdicts

N = '{ count = "n" }'


def project(box, parameters, body, args, head="", keys=""):
    stage(box, "64=0.5")
    box.write(
        "k.cu",
        f"""
        {head}
        __global__ void k({parameters}, int n) {{
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          const bool fast = blockDim.x == 64;
          if (i >= n) return;
          {body}
        }}
        """,
    )
    box.write(
        "ktune.toml",
        f"""
        [kernel.k]
        source = "k.cu"
        sizes = [{{ n = 4096 }}]
        range = ["n"]
        tune = {{ block_size_x = [32, 64] }}
        args = {{ {args} }}
        {keys}
        """,
    )


WRONG = {
    "a small update is skipped": (
        "float* w, const float* g, float rate",
        "if (!fast || i % 8 == 0) w[i] -= rate * g[i];",
        f"w = {N}, g = {N}, rate = 1e-5",
    ),
    "an update that rounding hides is halved": (
        "float* w, const float* g",
        "w[i] += (fast ? 1e-7f : 2e-7f) * g[i];",
        f"w = {{ count = 'n', fill = 1 }}, g = {N}",
    ),
    "small results fill part of a buffer": (
        "float* out, const float* in",
        "out[i] = in[i] * (fast ? 1e-6f : 2e-6f);",
        f"out = {{ count = '4 * n' }}, in = {N}",
    ),
    "zeros are not written": (
        "int* out, const float* in",
        "if (!fast || i % 2) out[i] = i % 2;",
        f"out = {N}, in = {N}",
    ),
    "the sign is dropped": (
        "float* out, const float* in",
        "out[i] = fast ? fabsf(in[i]) : in[i];",
        f"out = {N}, in = {N}",
    ),
    "the sign is dropped, and the fill is positive": (
        "float* out, const float* in",
        "out[i] = fast ? fabsf(in[i]) : in[i];",
        f"out = {N}, in = {{ count = 'n', fill = {{ min = 1, max = 2 }} }}",
    ),
    "a maximum starts at zero": (
        "float* out, const float* in",
        "float m = fast ? 0 : -1e30f; for (int j = 0; j < 64; ++j) m = fmaxf(m, in[i + j]);"
        "out[i] = m;",
        f"out = {N}, in = {{ count = 'n + 64' }}",
    ),
    "an index is wrong, and the data is constant": (
        "float* out, const float* in",
        "out[i] = 2 * in[fast ? i / 2 : i];",
        f"out = {N}, in = {{ count = 'n', fill = 1 }}",
    ),
    "integers are cut short": (
        "int* out, const int* in",
        "out[i] = 1 + (fast ? short(in[i]) : in[i]);",
        f"out = {N}, in = {N}",
    ),
    "indices are ignored": (
        "float* out, const float* table, const int* at",
        "out[i] = table[fast ? 0 : at[i]];",
        f"out = {N}, table = {{ count = 100 }}, at = {N}",
    ),
    "indices are taken to count up": (
        "float* out, const float* table, const int* at",
        "out[i] = table[fast ? i : at[i]];",
        f"out = {N}, table = {N}, at = {N}",
    ),
    "padding among indices is not skipped": (
        "float* out, const float* table, const int* at",
        "out[i] = fast || at[i] >= 0 ? table[at[i]] : 7;",
        f"out = {N}, table = {N}, at = {N}",
    ),
    "rows are taken to be short": (
        "float* out, const float* in, const int* rows",
        "out[i] = 1; for (int j = rows[i]; j < rows[i + 1]; j += 1 + fast) out[i] += in[j];",
        f"out = {N}, in = {N}, rows = {{ count = 'n + 1' }}",
    ),
    "integers are overwritten and not added to": (
        "int* out, const int* in",
        "out[i] = in[i] + (fast ? 0 : out[i]);",
        f"out = {{ count = 'n', fill = 0 }}, in = {N}",
    ),
    "what lies before the start is taken for zero": (
        "float* out, const float* in",
        "out[i] = in[i] + (fast || i > 0 ? in[i - 1] : 0);",
        f"out = {N}, in = {N}",
    ),
    "a mask of ones is ignored": (
        "float* out, const int* mask",
        "out[i] = fast || mask[i] ? 1 : 2;",
        f"out = {N}, mask = {{ count = 'n', fill = 1 }}",
    ),
    "large values are not clamped": (
        "float* out, const float* in",
        "out[i] = fast ? in[i] : fminf(in[i], 6);",
        f"out = {N}, in = {N}",
    ),
    "a stride in a variable is taken to be 1": (
        "float* out, const float* in",
        "out[i] = in[fast ? i : i * stride];",
        f"out = {N}, in = {N}",
        "__constant__ int stride;",
        "variables = { stride = { type = 'int', fill = 1 } }",
    ),
    "a field is forgotten": (
        "float* out, const P* in",
        "out[i] = 1 + in[i].x + (fast ? 0 : in[i].y);",
        f"out = {N}, in = {N}",
        "struct P { float x; int id; float y; };",
    ),
    "a variable is miscounted": (
        "float* out",
        "out[i] = 1; if (!fast || i % 2) atomicAdd(&count, 1);",
        f"out = {N}",
        "__device__ int count;",
    ),
}


@pytest.mark.parametrize("fault", WRONG)
def test_a_wrong_candidate_is_rejected(box, fault):
    project(box, *WRONG[fault])
    assert verdicts(tune(box)) == ["ok", "wrong_result"]


RIGHT = {
    "a variable is the only output": (
        "const float* in",
        "atomicAdd(&count, in[i] > 0.5f);",
        f"in = {N}",
        "__device__ int count;",
    ),
    "scratch space is not compared": (
        "float* out",
        "out[i] = 1; last = blockDim.x;",
        f"out = {N}",
        "__device__ int last;",
        "variables = { last = { compare = 'none' } }",
    ),
    "a logarithm needs positive data": (
        "float* out, const float* in",
        "out[i] = logf(in[i]);",
        f"out = {N}, in = {N}",
    ),
    "the output holds the result already": (
        "float* out",
        "out[i] = 3;",
        "out = { count = 'n', fill = 3 }",
    ),
    "a small update is rounded otherwise": (
        "float* w, const float* g, float rate",
        "w[i] = fast ? float(w[i] - double(rate) * g[i]) : w[i] - rate * g[i];",
        f"w = {N}, g = {N}, rate = 1e-5",
    ),
    "it traps on anything but plain data": (
        "int* out, const int* in",
        "if (in[i] != 0) __trap(); out[i] = i;",
        f"out = {{ count = 'n', fill = -1 }}, in = {N}",
    ),
    "a counter gives out places": (
        "float* out, const float* in, int* count",
        "if (in[i] > 0.5f) out[atomicAdd(count, 1)] = in[i];",
        f"out = {{ count = 'n', compare = 'unordered' }}, in = {N}, count = {{ count = 1 }}",
    ),
    "a step counter and a seed": (
        "float* out, int step, unsigned long long seed",
        "out[i] = (seed * 31 + i) % 1000 + step % 2;",
        f"out = {N}, step = 0, seed = 12345",
    ),
}


@pytest.mark.parametrize("case", RIGHT)
def test_a_right_candidate_wins_for_every_launch(box, case):
    project(box, *RIGHT[case])
    result = tune(box)
    assert result["best"]["config"] == {"block_size_x": 64}
    assert [clause for clause in result["scope"] if "no other argument" not in clause] == []


SCOPED = {
    "stride == 1": ("int stride", "in[fast ? i : i * stride]", "stride = 1"),
    "mode == 0": ("int mode", "mode != 0 && !fast ? 1 : in[i]", "mode = 0"),
    "beta == 0": ("float beta", "in[i] + (fast ? 0 : beta)", "beta = 0"),
    "pitch == n": ("int pitch", "in[i + (fast ? n : pitch)]", "pitch = 'n'"),
    "n % 4 == 0": ("int", "fast && i >= n / 4 * 4 ? 0 : in[i]", ""),
    "taps <= 40": ("int taps", "in[i + (fast ? min(taps, 40) : taps)]", "taps = 40"),
    "taps <= 256": ("int taps", "in[i + (fast ? min(taps, 256) : taps)]", "taps = 64"),
    "shift >= 0": ("int shift", "in[!fast && shift < 0 ? i : i + shift]", "shift = 2"),
    "clamp == 0": ("int clamp", "clamp && !fast ? fmaxf(in[i], 0) : in[i]", "clamp = 0"),
}


@pytest.mark.parametrize("clause", SCOPED)
def test_a_winner_is_kept_for_the_launches_that_it_suits(box, clause):
    parameter, value, argument = SCOPED[clause]
    more = f", {parameter}" if argument else ""
    project(
        box,
        f"float* __restrict__ out, const float* in{more}",
        f"out[i] = {value};",
        f"out = {N}, in = {{ count = '2 * n' }}" + (f", {argument}" if argument else ""),
    )
    result = tune(box)
    assert result["best"]["config"] == {"block_size_x": 64}
    assert result["scope"] in ([clause], [" == ".join(clause.split(" == ")[::-1])])
    assert result["otherwise"] == [{"config": {"block_size_x": 32}, "scope": []}]


def variants(box, parameters, usual, fast, args):
    """As project(), where the fast block has a binary of its own."""
    project(box, parameters, f"\n#if block_size_x == 64\n{fast}\n#else\n{usual}\n#endif", args)


def test_a_winner_that_loads_vectors_is_not_given_an_unaligned_array(box):
    pytest.importorskip("ktune")
    fast = """if (size_t(in) % 16) __trap();
              out[i] = i + 4 > n ? in[i] : (&((const float4*)in)[i / 4].x)[i % 4];"""
    variants(
        box,
        "float* __restrict__ out, const float* in",
        "out[i] = in[i];",
        fast,
        f"out = {N}, in = {N}",
    )
    assert tune(box)["scope"] == ["addresses % 16 == 0"]
    script = """
        x, y = np.arange(101, dtype=np.float32), np.zeros(100, np.float32)
        load("k").launch(100, y, x[1:], 100)
        float(y.sum())
    """
    assert application(box, script) == 5050


@pytest.mark.parametrize(
    ("bias", "fast", "clause"),
    [(N, "in[i] + bias[i]", "bias is not null"), ("{ null = true }", "in[i]", "bias is null")],
)
def test_a_winner_may_count_on_an_optional_buffer(box, bias, fast, clause):
    parameters = "float* __restrict__ out, const float* in, const float* bias"
    usual = "out[i] = in[i] + (bias ? bias[i] : 0);"
    variants(box, parameters, usual, f"out[i] = {fast};", f"out = {N}, in = {N}, bias = {bias}")
    assert tune(box)["scope"] == [clause]


def test_a_size_in_a_constant_variable_is_probed_too(box):
    project(
        box,
        "float* out",
        "out[i] = fast ? taps / 4 * 4 : taps;",
        f"out = {N}",
        "__constant__ int taps;",
        "variables = { taps = { type = 'int', fill = 64 } }",
    )
    assert verdicts(tune(box)) == ["ok", "wrong_result"]


def test_a_reference_with_limits_of_its_own_stops_no_launch(box):
    pytest.importorskip("ktune")
    other = """__global__ void other(float* out, const float* in, int n) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n / 4 * 4) out[i] = fabsf(in[i]);
    }"""
    project(
        box,
        "float* out, const float* in",
        "out[i] = in[i];",
        f"out = {N}, in = {N}",
        other,
        "reference = 'other'",
    )
    assert tune(box)["best"]["config"] == {"block_size_x": 64}
    script = """
        y = np.zeros(67, np.float32)
        load("k").launch(67, y, np.ones(67, np.float32), 67)
        float(y.sum())
    """
    assert application(box, script) == 67


def test_a_winner_that_needs_its_buffers_apart_is_not_launched_in_place(box):
    pytest.importorskip("ktune")
    body = "if (fast) { out[i] = 1; out[i] += in[i]; } else { out[i] = in[i] + 1; }"
    project(box, "float* out, const float* in", body, f"out = {N}, in = {N}")
    assert tune(box)["scope"] == ["out is no other argument"]
    script = """
        k, x = load("k"), np.full(100, 5, np.float32)
        k.launch(100, x, x, 100)
        k.plan(100).launch(x, x, 100)
        [k.plan(100).config, sorted(set(x.tolist()))]
    """
    assert application(box, script) == [{"block_size_x": 64}, [7]]


@pytest.mark.parametrize("mode", ["worker", "in_process", "in_place"])
def test_outputs_that_hold_the_result_are_checked_and_left_as_they_were(box, mode):
    pytest.importorskip("ktune")
    project(box, "float* out, const float* in", "if (!fast || i % 2) out[i] = 2 * in[i];", "")
    script = f"""
        x = np.linspace(1, 2, 4096, dtype=np.float32)
        y = 2 * x
        result = load("k").tune(4096, y, x, 4096, mode="{mode}")
        [[trial.status for trial in result.trials], bool((y == 2 * x).all())]
    """
    assert application(box, script) == [["ok", "wrong_result"], True]


def test_results_by_block_that_overrun_their_buffer_point_to_its_count(box):
    project(box, "float* parts", "parts[blockIdx.x] = 1;", "parts = { count = 16 }")
    manifest = box.path / "ktune.toml"
    manifest.write_text(manifest.read_text().replace("[32, 64]", "[256, 128, 64, 32]"))
    error = tune(box, status=1)["error"]
    assert 'count = "grid_x"' in error and "rtol" not in error


PLANE = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"
# Each with its range, and its arguments as Python gives them.
RIGHT_IN_TWO_DIMENSIONS = {
    "one size bounds both axes": (
        "float* out, const float* in, int n",
        "if (x < n && y < n) out[y * n + x] = in[x * n + y];",
        "(128, 128), zeros(128 * 128), ramp(128 * 128), 128",
    ),
    "a pitch counts bytes": (
        "float* out, const float* in, size_t pitch, int w, int h",
        "if (x < w && y < h)"
        "((float*)((char*)out + y * pitch))[x] = ((const float*)((const char*)in + y * pitch))[x];",
        "(250, 512), zeros(256 * 512), ramp(256 * 512), 1024, 250, 512",
    ),
    "a pixel has three channels": (
        "float* out, const float* in, int pitch, int w, int h",
        "if (x < w && y < h) for (int c = 0; c < 3; ++c)"
        "out[y * pitch + 3 * x + c] = in[y * pitch + 3 * x + 2 - c];",
        "(250, 128), zeros(768 * 128), ramp(768 * 128), 768, 250, 128",
    ),
    "a block's index counts batches": (
        "float* out, const float* in, int n",
        "if (x < n) out[blockIdx.y * n + x] = in[blockIdx.y * n + x];",
        "(1024, 16), zeros(1024 * 16), ramp(1024 * 16), 1024",
    ),
}


@pytest.mark.parametrize("case", RIGHT_IN_TWO_DIMENSIONS)
def test_a_right_kernel_in_two_dimensions_keeps_its_winner_at_every_size(box, case):
    pytest.importorskip("ktune")
    parameters, body, arguments = RIGHT_IN_TWO_DIMENSIONS[case]
    stage(box, "64=0.5")
    source = f"__global__ void k({parameters}) {{ {PLANE} {body} }}"
    script = f"""
        zeros, ramp = (lambda n: np.zeros(n, "f4")), (lambda n: np.linspace(1, 2, n, dtype="f4"))
        tune = dict(block_size_x=[32, 64], block_size_y=[1])
        result = ktune.get(ktune.Kernel.from_source({source!r}, "k", tune=tune)).tune({arguments})
        [result.best.config["block_size_x"], [c for c in result.scope if "no other" not in c]]
    """
    assert application(box, script) == [64, []]


def test_a_fixed_grid_of_smaller_blocks_serves_only_the_ranges_that_it_covers(box):
    project(box, "float* __restrict__ out", "out[i] = i;", f"out = {N}", keys="grid = [128]")
    manifest = box.path / "ktune.toml"
    manifest.write_text(manifest.read_text().replace("[32, 64]", "[256, 64]"))
    assert tune(box)["scope"][0] in ("n <= 8192", "range_x <= 8192", "n <= 4096")
