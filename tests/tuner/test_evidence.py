"""What a record may be used for, and what is never launched again."""

import pytest

from sandbox import records
from trust_kit import application, rowsum_project
from tuner_kit import ADD, add_project, column, npy, stage, tune, verdicts

pytest.importorskip("ktune")

NAIVE = 'reference = "naive"'


def test_a_winner_serves_only_the_divisibility_that_it_suits(box):
    rowsum_project(box, [1, 8], 64)
    result = tune(box)
    assert (result["best"]["config"]["UNROLL"], result["scope"][0]) == (8, "k % 8 == 0")
    assert [other["config"]["UNROLL"] for other in result["otherwise"]] == [1]
    assert "k % 8 == 0" in box.ktune("show", ".").stdout
    assert box.json("run", ".", "--size", "k=24")["config"]["UNROLL"] == 8
    assert box.json("run", ".", "--size", "k=67")["config"]["UNROLL"] == 1
    got = application(
        box,
        """
        plans = [load("rowsum").plan(100, sizes=s).config["UNROLL"] for s in ({}, {"k": 16})]
        [plans, [sums(k) for k in (64, 67, 8, 3, 64)]]
        """,
    )
    assert got == [[1, 8], [[64], [67], [8], [3], [64]]]

    box.ktune("cache", "export", "records.json")
    before = records(box)
    box.ktune("cache", "clear", "--records")
    box.ktune("cache", "import", "records.json")
    assert records(box) == before


@pytest.mark.parametrize(("usual", "fastest", "multiple"), [(256, 512, 512), (1024, 32, 1024)])
def test_a_grid_that_is_rounded_down_serves_only_where_nothing_more_is_left_out(
    box, usual, fastest, multiple
):
    add_project(
        box, f"block_size_x = {[usual, fastest]}", 'grid = ["n // block_size_x"]', sizes=[4096]
    )
    stage(box, f"{fastest}=0.5")
    assert f"n % {multiple} == 0" in tune(box)["scope"]


@pytest.mark.parametrize(
    ("room", "scope"), [("", "t < n"), ("+ (blockDim.x == 64 && t > 16)", "t == 0")]
)
def test_a_step_may_be_anything_below_the_size_that_it_counts_through(box, room, scope):
    """Beyond the size the bound wraps around, and each grid goes as far as it reaches."""
    source = ADD.replace("int n)", "int n, int t)").replace("const int i", "const unsigned i")
    source = source.replace("i < n) out[i] = in[i]", f"i < n - t) out[i + t] = in[i] {room}")
    add_project(box, "block_size_x = [4, 64]", source=source)
    manifest = box.path / "ktune.toml"
    manifest.write_text(manifest.read_text().replace("args = { ", "args = { t = 0, "))
    stage(box, "64=0.5")
    assert scope in tune(box)["scope"]


def test_data_that_is_nearly_all_zeros_hides_no_fault(box):
    source = ADD.replace("in[i] + 1", "in[blockDim.x == 64 && i > 8 ? 9 : i] + 1")
    add_project(box, "block_size_x = [32, 64]", source=source)
    (box.path / "in.npy").write_bytes(npy([5] + 255 * [0]))
    manifest = box.path / "ktune.toml"
    manifest.write_text(manifest.read_text().replace("in = { ", 'in = { fill = "in.npy", '))
    stage(box, "64=0.5")
    assert tune(box)["best"]["config"] == {"block_size_x": 32}


def test_probes_give_the_reference_the_range_that_the_sizes_name(box):
    """To its source, both sizes of the tuned kernel bound x."""
    source = """
        __global__ void flat(int* out, int w, int h) {
          for (int i = blockIdx.x * 32 + threadIdx.x; i < w * h; i += gridDim.x * 32)
            out[i] = i + 1;
        }
        __global__ void naive(int* out, int w, int h) {
          const int x = blockIdx.x * blockDim.x + threadIdx.x;
          const int y = blockIdx.y * blockDim.y + threadIdx.y;
          if (x < w && y < h) out[y * w + x] = y * w + x + 1;
        }"""
    manifest = f"""
        [kernel.flat]
        source = "k.cu"
        sizes = [{{ w = 128, h = 128 }}]
        range = ["w", "h"]
        block = [32, 1]
        grid = [4, 1]
        args = {{ out = {{ count = "w * h" }} }}
        {NAIVE}"""
    box.write("k.cu", source)
    box.write("ktune.toml", manifest)
    assert tune(box)["scope"] == []


def test_a_size_that_a_scoped_winner_fails_at_does_not_cost_it_its_own(box):
    rowsum_project(box, [1, 8], "64 }, { n = 256, k = 67")
    box.ktune("tune", ".")
    picked = [box.json("run", ".", "--size", f"k={k}")["config"]["UNROLL"] for k in (64, 67)]
    assert picked == [8, 1]


def test_others_that_agree_against_the_default_leave_no_winner(box):
    rowsum_project(box, [8, 1, 4, 16], 20)
    assert "agree with each other and not with the default" in tune(box, status=1)["error"]
    assert records(box) == []
    rowsum_project(box, [1, 8], 20)
    assert verdicts(tune(box)) == ["ok", "wrong_result"]


def test_a_wrong_default_is_never_launched_again(box):
    rowsum_project(box, [8, 1], 20, NAIVE)
    assert verdicts(tune(box)) == ["wrong_result", "ok"]
    launches = "[sums(20), sums(20, ktune.Grid(2), ktune.Block(64))]"
    assert application(box, launches) == [[20], [20]]
    assert application(box, launches, env={"KTUNE_TUNING": "off"}) == [[20], [20]]
    rowsum_project(box, [8, 1], 20, NAIVE, out=", rtol = 1e-6")
    assert application(box, launches) == [[20], [20]]
    rowsum_project(box, [8, 1], 20)
    assert application(box, launches) == [[20], [20]]
    assert tune(box)["best"]["config"]["UNROLL"] == 1


def test_a_winner_that_is_proved_wrong_stays_out_after_an_import_and_an_undone_edit(box):
    rowsum_project(box, [8, 1], 20)
    assert tune(box)["best"]["config"]["UNROLL"] == 8
    box.ktune("cache", "export", "old.ktune")
    rowsum_project(box, [8, 1], 20, NAIVE)
    tune(box, "--budget", "2")
    rowsum_project(box, [8, 1], 20)
    box.ktune("cache", "import", "old.ktune")
    assert application(box, "sums(20)", env={"KTUNE_BUNDLES": "old.ktune"}) == [20]


def test_a_search_in_which_all_are_wrong_stops_launches_until_the_reference_is_edited(box):
    rowsum_project(box, [8], 20)
    tune(box)
    rowsum_project(box, [8], 20, NAIVE)
    tune(box, status=1)
    assert box.json("show", ".")["records"] == []
    assert "gives wrong results" in application(box, "refused(lambda: sums(20))")
    rowsum_project(box, [8], 20)
    assert application(box, "sums(16)") == [16]


def test_a_wider_tolerance_clears_what_a_narrower_one_rejected(box):
    rowsum_project(box, [1, 8], 65, NAIVE, a=", fill = 1", out=", rtol = 1e-6")
    assert verdicts(tune(box)) == ["ok", "wrong_result"]
    rowsum_project(box, [1, 8], 65, NAIVE, a=", fill = 1", out=", rtol = 1")
    assert not box.json("run", ".")["tuned"]
    assert tune(box)["best"]["config"]["UNROLL"] == 8
    assert box.json("run", ".")["config"]["UNROLL"] == 8


def test_an_edit_of_an_expected_file_retires_the_record(box):
    rowsum_project(box, [8, 4], 20, a=", fill = 1", out=', expect = "want.npy"')
    for total, unroll in ((16, 8), (20, 4)):
        box.write("want.npy", npy([total] * 256))
        assert not box.json("run", ".")["tuned"]
        (result,) = box.json("build", ".", "--tune")["tuned"]
        assert result["best"]["config"]["UNROLL"] == unroll
    (box.path / "want.npy").unlink()
    assert application(box, "sums(20)") == [20], "a deployment need not have the file"


def test_a_new_default_retires_a_winner_that_was_compared_with_the_old_one(box):
    rowsum_project(box, [8, 16, 4], 20)
    assert tune(box)["best"]["config"]["UNROLL"] == 16
    rowsum_project(box, [8, 16, 4], 20, "default = { UNROLL = 4, block_size_x = 16 }")
    assert application(box, "sums(20)") == [20]


def test_two_tables_never_share_a_record(box):
    rowsum_project(box, [1, 8], 65, a=", fill = 1", out=", rtol = 1e-6")
    strict = (box.path / "ktune.toml").read_text()
    loose = strict.replace("kernel.rowsum]", 'kernel.loose]\nentry = "rowsum"').replace("1e-6", "1")
    box.write("ktune.toml", strict + loose)
    box.ktune("tune", ".")
    winners = {record["kernel"]: record["config"]["UNROLL"] for record in records(box)}
    assert winners == {"rowsum": 1, "loose": 8}
    assert application(box, "sums(65)") == [65]


@pytest.mark.parametrize(
    ("keys", "a", "out"),
    [
        (NAIVE, "", ""),
        ('reference = "other"\n[kernel.other]\nsource = "other.cu"\nentry = "naive"', "", ""),
        ("", ", fill = 1", ', expect = "want.npy"'),
    ],
    ids=["kernel", "table", "expect"],
)
def test_a_launch_and_its_capture_are_held_to_the_manifests_results(box, keys, a, out):
    rowsum_project(box, [8, 4], 20, keys, a, out)
    source = (box.path / "k.cu").read_text()
    box.write("other.cu", source[source.index("__global__ void naive") :])
    box.write("want.npy", npy([20] * 256))
    application(box, "sums(20, n=256)", env={"KTUNE_CAPTURE": "rowsum"})
    (capture,) = box.path.glob("*.ktcap")
    elsewhere = {"KTUNE_CACHE": box.path / "elsewhere.db"}
    statuses = application(
        box,
        """
        a, out = np.ones(256 * 20, np.float32), np.zeros(256, np.float32)
        [trial.status for trial in load("rowsum").tune(256, a, out, 256, 20).trials]
        """,
        env=elsewhere,
    )
    assert statuses == ["wrong_result", "ok"]
    assert verdicts(tune(box, path=capture)) == ["wrong_result", "ok"]
    assert application(box, "[sums(20), load('rowsum').plan(256, sizes={'k': 20}).tuned]") == [
        [20],
        True,
    ]


def test_other_data_than_the_expected_files_is_compared_with_the_default(box):
    rowsum_project(box, [1, 4], 20, a=", fill = 1", out=', expect = "want.npy"')
    box.write("want.npy", npy([20] * 256))
    script = """
        a, out = np.full(256 * 20, 2, np.float32), np.zeros(256, np.float32)
        load("rowsum").tune(256, a, out, 256, 20).best.config["UNROLL"]
    """
    assert application(box, script) == 4


def test_a_parameter_that_changes_the_result_is_tuned_for_each_value(box):
    stage(box, "64=0.5")
    box.write(
        "window.cu",
        """
        __global__ void window(float* out, const float* in) {
          const int i = blockIdx.x * block_size_x + threadIdx.x;
          out[i] = 0;
          for (int j = 0; j < width; j++) out[i] += in[i + j];
        }
        """,
    )
    box.write(
        "window.json",
        """
        {"ConfigurationSpace": {"TuningParameters": [
           {"Name": "width", "Values": [3, 5]}, {"Name": "block_size_x", "Values": [32, 64]}]},
         "KernelSpecification": {"Language": "CUDA", "KernelName": "window",
           "KernelFile": "window.cu", "ProblemSize": [256], "LocalSize": {"X": "block_size_x"},
           "Arguments": [
             {"Type": "float", "MemoryType": "Vector", "Size": 256},
             {"Type": "float", "MemoryType": "Vector", "Size": 300, "FillType": "Random"}]}}
        """,
    )
    assert "`--vary width`" in tune(box, path="window.json", status=1)["error"]
    assert '"width"' in box.ktune("tune", "window.json", "--vary", "wdth", status=2).stderr
    results = box.json("tune", "window.json", "--vary", "width")["results"]
    assert [result["variant"] for result in results] == [{"width": 3}, {"width": 5}]
    assert [column(result, "width") for result in results] == [[3, 3], [5, 5]]
    for defines, width in (([], 3), (["-Dwidth=5"], 5)):
        assert box.json("run", "window.json", *defines)["config"] == {
            "block_size_x": 64,
            "width": width,
        }
    assert len(box.json("show", "window.json")["records"]) == 2


@pytest.mark.parametrize("keys", ["", NAIVE])
def test_a_pinned_winner_serves_other_launches_only_where_it_agrees_with_their_default(box, keys):
    rowsum_project(box, [1, 8], 64, keys)
    assert tune(box, "-DUNROLL=8")["scope"][0] == "k % 8 == 0"
    picked = [box.json("run", ".", "--size", f"k={k}")["config"]["UNROLL"] for k in (64, 67)]
    assert picked == [8, 1]
    assert box.json("run", ".", "-DUNROLL=8")["tuned"]


def test_a_pinned_winner_with_other_results_serves_only_launches_with_that_pin(box):
    rowsum_project(box, [1, 8], 67)
    tune(box)
    assert "only launches that also set UNROLL=8" in tune(box, "-DUNROLL=8")["note"]
    usual, pinned = box.json("run", "."), box.json("run", ".", "-DUNROLL=8")
    assert (usual["config"]["UNROLL"], usual["tuned"], pinned["tuned"]) == (1, True, True)
