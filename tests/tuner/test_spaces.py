"""Parameters of every kind, constraints, variables and references."""

import pytest

from tuner_kit import add_project, column, plain_project, stage, take_calls, tune, verdicts


def test_parameters_may_be_numbers_strings_types_and_compiler_options(box):
    source = """
        template <class Index> __global__ void add(float* out, const float* in, Index n) {
          const Index i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) out[i] = in[i] OP STEP + EXTRA;
        }
    """
    parameters = """
        INDEX = ["int", "unsigned long", "signed char"], OP = ["+", "-"], STEP = [0.5, -0.5],
        compiler_options = ["-DEXTRA=0", "-DEXTRA=1 -fno-math-errno"], block_size_x = [64]
    """.replace("\n", "")
    keys = """
        entry = "add<INDEX>"
        where = [
          "(OP == '+') == (STEP > 0)",
          "(INDEX != 'int') + (STEP < 0) + ('1' in compiler_options) < 2",
        ]
    """
    add_project(box, parameters, keys, source)
    result = tune(box)
    assert verdicts(result) == ["ok", "wrong_result", "ok", "ok", "invalid"]
    assert "n: 256 does not fit" in result["trials"][4]["reason"]
    assert (
        box.json("run", ".", env={"KTUNE_COMPILE": "never"})["config"] == result["best"]["config"]
    )


def test_a_register_cap_reaches_the_compiler_and_the_key(box, needs):
    plain_project(box, "*out = 1;", "max_registers = [0, 32], shared_carveout = [-1, 50]")
    stage(box)
    result = tune(box)
    assert sorted(call.detail for call in take_calls(box, "compile")) == [0, 32]
    assert "shared_carveout has no effect on this device" in result["note"]

    needs("cuda")
    greedy = """
        __global__ void add(float* out, const float* in, int n) {
          float held[64];
          for (int i = 0; i < 64; ++i) held[i] = ((volatile const float*)in)[i];
          for (int i = 0; i < 64; ++i) ((volatile float*)out)[i] = held[63 - i];
        }
    """
    add_project(box, "max_registers = [0, 32]", source=greedy, folder="cuda")

    def registers(cap):
        found = box.json("inspect", "cuda", "--target", "cuda:sm_90", f"-Dmax_registers={cap}")
        return found["results"][0]["kernels"][0]["resources"]["registers"]

    assert registers(32) <= 32 < registers(0)


@pytest.mark.parametrize(
    ("parameters", "keys", "complaint"),
    [
        ("shared_carveout = [101]", "", "a percentage from 0 to 100"),
        ("max_registers = [-1]", "", "a number of registers"),
        ('compiler_options = ["-I/usr"]', "", "is refused"),
        ("", 'dialect = "triton"', "ktune.toml:7: `dialect` must be"),
        ("", 'strategy = "exhaustiv"', 'did you mean "exhaustive"'),
        ("", "variables = { step = { fill = 1 } }", "the variable step needs a `type`"),
        ("", 'variables = { stp = { type = "float" } }', 'has no variable "stp"'),
        ("", 'reference = "ad"', 'has no kernel "ad"'),
        ("A = [1, 0]", 'where = ["8 // A > 0"]', "zero"),
    ],
)
def test_a_wrong_space_says_where_and_why(box, parameters, keys, complaint):
    box.write("add.c", "void add(float* out, const float* in, int n) { *out = 1; }")
    add_project(box, parameters, keys)
    manifest = box.path / "ktune.toml"
    manifest.write_text(manifest.read_text().replace("add.cu", "add.c"))
    assert complaint in box.ktune("tune", ".", status=2).stderr


def test_variables_get_their_contents_and_a_reference_kernel_overrules_the_default(box):
    source = """
        __constant__ float weights[2];
        __global__ void add(float* out, const float* in, int n) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) out[i] = in[i] + (blockDim.x == 32 ? 0 : weights[1]);
        }
        __global__ void plain(float* out, const float* in, int n) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) out[i] = in[i] + 7;
        }
    """
    variables = 'variables = { weights = { type = "float", count = 2, fill = 7 } }\n'
    add_project(box, "block_size_x = [32, 64]", variables + 'reference = "plain"', source)
    result = tune(box)
    assert (verdicts(result), result["best"]["config"]) == (
        ["wrong_result", "ok"],
        {"block_size_x": 64},
    )
    assert box.json("run", ".")["tuned"]

    box.write(
        "other.c", "void slow(float* out, const float* in, int n) { while (n--) out[n] = in[n]; }"
    )
    add_project(
        box,
        "block_size_x = [32, 64]",
        variables + 'reference = "slow"\n[kernel.slow]\nsource = "other.c"',
        source,
    )
    assert verdicts(tune(box, "--kernel", "add")) == ["ok", "wrong_result"]
    assert column(tune(box, "--kernel", "add"), "reused") == [False, True]


def test_a_default_is_found_far_from_the_start_of_a_huge_space(box):
    names = [f"P{i}" for i in range(10)]
    plain_project(box, "*out = 1;", ", ".join(f'{name} = "range(100)"' for name in names))
    with (box.path / "ktune.toml").open("a") as manifest:
        manifest.write(f'where = ["{" + ".join(names)} >= 500"]\n')
    assert sum(box.json("run", ".")["config"].values()) >= 500


def test_a_space_too_large_to_list_is_sampled(box):
    parameters = ", ".join(f'P{i} = "range(100)"' for i in range(8))
    plain_project(box, "*out = 1;", parameters)
    with (box.path / "ktune.toml").open("a") as manifest:
        manifest.write('where = ["P0 <= P7"]\nbudget = 4\n')
    (space,) = box.json("space", ".")["results"]
    assert (space["combinations"], space["sampled"]) == (1e16, True)
    assert (space["valid"], space["accuracy"]) == (pytest.approx(5.05e15, rel=0.02), "estimate")
    result = tune(box, "--strategy", "random", "--output", "now.html")
    assert "too large to list" in result["note"]
    assert (result["space_size"], result["space_accuracy"]) == (space["valid"], "estimate")
    assert "<small>of about 5" in (box.path / "now.html").read_text()
    box.ktune("report", "-o", "later.html")
    assert "<small>of " not in (box.path / "later.html").read_text()
    assert set(result["default"]["config"].values()) == {0}
    assert len(result["trials"]) == 4 and max(column(result, "P0")) > 0
    assert all(trial["config"]["P0"] <= trial["config"]["P7"] for trial in result["trials"])


def test_a_slow_listing_ends_with_the_time_and_says_so(box):
    plain_project(box, "*out = 1;", 'A = "range(1000)", B = "range(1000)"')
    with (box.path / "ktune.toml").open("a") as manifest:
        manifest.write('where = ["sum(a for a in range(10**5)) > A + B"]\nbudget = 1\n')
    done = box.ktune("space", ".", "--time", "50ms")
    assert "gave up listing the space after 0.05 s" in done.stderr
    assert "at least" in done.stdout
    result = tune(box, "--time", "10ms")
    assert "gave up listing" in result["note"] and result["space_accuracy"] != "exact"


def test_a_first_launch_tunes_where_no_record_is_near(box):
    add_project(box, "block_size_x = [32, 64]")
    stage(box, "64=0.5")
    box.env |= {"KTUNE_TUNING": "first-launch", "KTUNE_TUNING_TIME": "60s"}
    for n, records in [(1000, 1), (2000, 1), (500, 1), (2001, 2)]:
        ran = box.json("run", ".", "--size", f"n={n}")
        assert (ran["config"], len(box.json("show")["records"])) == ({"block_size_x": 64}, records)
    refused = box.ktune("run", ".", env={"KTUNE_TUNING": "first_launch"}, status=2)
    assert 'did you mean "first-launch"' in refused.stderr
