"""ktune tune, build --tune and show, and the program that then uses the winners."""

import signal
from pathlib import Path

from sandbox import KTUNE, wait_until
from tuner_kit import ADD, add_project, column, npy, plain_project, stage, tune, verdicts

SPIN = """
__global__ void spin(float* out, const float* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (volatile int step = 0; step < SPINS; step = step + 1) {}
  if (i < n) out[i] = in[i] + OFFSET;
}
"""


def project(box, tune="SPINS = [3000, 1], block_size_x = [64]", keys="", out=""):
    box.write("spin.cu", SPIN)
    manifest = f"""
        defines = {{ OFFSET = 1, SPINS = 1 }}
        [kernel.spin]
        source = "spin.cu"
        sizes = [{{ n = 256 }}]
        range = ["n"]
        tune = {{ {tune} }}
        args = {{ out = {{ count = "n" {out} }}, in = {{ count = "n", fill = 2 }} }}
        {keys}
    """
    box.write("ktune.toml", manifest)


def test_the_winner_is_recorded_shown_and_run_without_a_compile(box):
    project(box)
    result = tune(box)
    assert (result["source"], result["kernel"], result["device"]) == ("spin.cu", "spin", "host")
    assert (result["size"], result["variant"], result["compiled"]) == ({"n": 256}, {}, 2)
    assert result["default"]["config"]["SPINS"] == 3000
    assert result["best"]["config"] == {"SPINS": 1, "block_size_x": 64}
    assert verdicts(result) == ["ok", "ok"]

    assert [r["config"] for r in box.json("show", ".")["records"]] == [result["best"]["config"]]
    ran = box.json("run", ".", env={"KTUNE_COMPILE": "never"})
    assert (ran["config"], ran["tuned"]) == (result["best"]["config"], True)
    assert box.json("run", ".", env={"KTUNE_TUNING": "off"})["config"]["SPINS"] == 3000

    box.write("spin.cu", SPIN + "// edited")
    assert box.json("show", ".")["records"] == []
    assert len(box.json("show")["records"]) == 1
    assert not box.json("run", ".")["tuned"]


def test_build_tunes_what_has_no_record_for_todays_space(box):
    project(box)
    first = box.json("build", ".", "--tune")
    assert (first["compiled"], len(first["tuned"])) == (2, 1)
    second = box.json("build", ".", "--tune")
    assert (second["compiled"], second["cached"], second["tuned"]) == (0, 2, [])
    project(box, "SPINS = [3000, 1, 2000], block_size_x = [64]")
    third = box.json("build", ".", "--tune")
    assert (third["compiled"], len(third["tuned"][0]["trials"])) == (1, 3)


def test_a_partial_search_does_not_replace_a_fuller_record(box):
    project(box)
    box.ktune("tune", ".")
    assert "it stays" in box.ktune("tune", ".", "--budget", "1").stdout
    assert box.json("run", ".")["config"]["SPINS"] == 1


def test_a_winner_does_not_outlast_a_check_that_it_fails(box):
    source = ADD.replace("+ 1", "+ (blockDim.x == 64 ? 1.01f : 1)")

    def write(rtol):
        add_project(box, "block_size_x = [32, 64]", source=source)
        manifest = box.path / "ktune.toml"
        manifest.write_text(manifest.read_text().replace("fill = -1", f"rtol = {rtol}"))

    stage(box, "64=0.5")
    for again in (["build", ".", "--tune"], ["tune", ".", "--budget", "1"]):
        write(0.1)
        assert tune(box)["best"]["config"]["block_size_x"] == 64
        write(1e-6)
        box.ktune(*again)
        assert box.json("run", ".")["config"]["block_size_x"] == 32


def test_a_default_that_was_wrong_puts_the_stored_trials_in_doubt(box):
    plain_project(box, "*out = 1 + (V == 1);", "V = [0, 1]")
    assert verdicts(tune(box)) == ["ok", "wrong_result"]
    plain_project(box, "*out = 1 + (V == 1);", "V = [1, 0]")
    result = tune(box)
    assert (verdicts(result), column(result, "reused")) == (["ok", "wrong_result"], [False, False])


def test_a_pinned_search_says_what_it_replaces(box):
    stage(box, "64=0.5")
    add_project(box, "block_size_x = [32, 64]")
    tune(box)
    assert "replaces a faster record" in tune(box, "-Dblock_size_x=16")["note"]


def test_a_parameter_that_nothing_uses_is_pointed_out(box):
    project(box, "SPIN = [1], block_size_x = [64]")
    assert "nothing uses the parameter SPIN;" in box.ktune("tune", ".").stdout


def test_the_built_in_sweep_is_one_compile(box):
    project(box, "")
    result = tune(box)
    blocks = column(result, "block_size_x")
    assert (blocks[0], sorted(blocks), result["compiled"]) == (256, [2**i for i in range(11)], 1)


def test_a_budget_and_a_seed_fix_what_is_tried(box):
    project(box, "")

    def tried(seed):
        result = tune(box, "--strategy", "random", "--budget", "4", "--seed", seed)
        return column(result, "block_size_x")

    first = tried(1)
    assert len(first) == 4 and first == tried(1) != tried(2)
    assert "exhaustive" in box.ktune("tune", ".", "--strategy", "exhaustiv", status=2).stderr


def test_an_expected_file_overrules_the_default(box):
    project(box, "OFFSET = [5, 1], block_size_x = [64]", out=', expect = "want.npy"')
    box.write("want.npy", npy([3.0] * 256))
    result = tune(box)
    assert (result["default"]["status"], result["default"]["time_ms"]) == ("wrong_result", None)
    assert result["best"]["config"]["OFFSET"] == 1

    box.write("want.npy", npy([4.0] * 256))
    result = tune(box, status=1)
    assert result["best"] is None and "the reference may be wrong" in result["error"]


def test_time_is_divided_by_work(box):
    project(box, "SPINS = [500, 1000], block_size_x = [64]", keys='work = "SPINS ** 6"')
    assert tune(box)["best"]["config"]["SPINS"] == 1000


def test_a_consumed_input_is_restored_before_each_launch(box):
    source = (
        "void drain(int* queue, int* out) { if (!*queue) __builtin_trap(); *queue = 0; *out = 1; }"
    )
    box.write("drain.c", source)
    manifest = """
        [kernel.drain]
        source = "drain.c"
        args = { queue = { count = 1, fill = 1 RESET }, out = { count = 1 } }
    """
    box.write("ktune.toml", manifest.replace("RESET", ', reset = "launch"'))
    assert tune(box)["best"]["samples"] >= 3
    box.write("ktune.toml", manifest.replace("RESET", ""))
    assert tune(box, status=1)["default"]["status"] == "crashed"


def test_a_kernel_with_no_arguments_in_a_manifest_says_what_it_needs(box):
    box.write("k.cu", "__global__ void k(float* x) { *x = 1; }")
    assert "ktune init" in box.ktune("tune", "k.cu", status=2).stderr
    assert "`range`" in box.ktune("run", "k.cu", "--kernel", "k", status=2).stderr


def test_opencl_is_tuned_beside_the_host(box, pocl):
    project(box)
    kernel = """
        kernel void reverse(global float* x, local float* tile) {
          tile[get_local_id(0)] = x[get_global_id(0)];
          barrier(CLK_LOCAL_MEM_FENCE);
          x[get_global_id(0)] = tile[get_local_id(0) ^ 1];
        }
    """
    box.write("cl/reverse.cl", kernel)
    manifest = """
        [kernel.reverse]
        source = "reverse.cl"
        range = [4096]
        tune = { block_size_x = [8, 64] }
        args = { x = { count = 4096 }, tile = { local = "block_size_x" } }
    """
    box.write("cl/ktune.toml", manifest)
    results = box.json("tune", ".", "--device", pocl, "--device", "host")["results"]
    tuned = [(r["kernel"], r["device"]) for r in results]
    assert tuned == [("reverse", pocl), ("reverse", "host"), ("spin", "host")]
    assert verdicts(results[0]) == verdicts(results[1]) == ["ok", "ok"]
    assert box.json("run", "cl", "--device", pocl)["config"] == results[0]["best"]["config"]


def test_no_worker_or_file_outlives_a_tuner_that_is_killed(box):
    box.write("hang.c", '#include <stdio.h>\nvoid hang(int* x) { fopen(MARK, "w"); for (;;) {} }')
    manifest = f"""
        [kernel.hang]
        source = "hang.c"
        defines = {{ MARK = '"{box.path}/running"' }}
        args = {{ x = {{ count = 1 }} }}
    """
    box.write("ktune.toml", manifest)
    scratch = box.path / "scratch"
    scratch.mkdir()

    def workers():
        def command(path):
            try:
                return path.read_bytes()
            except OSError:
                return b""

        return [p for p in Path("/proc").glob("*/cmdline") if bytes(scratch) in command(p)]

    with box.start(KTUNE, "tune", ".", "--timeout", "1h", env={"TMPDIR": scratch}) as tuner:
        wait_until((box.path / "running").exists)
        assert workers()
        tuner.send_signal(signal.SIGKILL)
    wait_until(lambda: not workers() and not list(scratch.iterdir()))
