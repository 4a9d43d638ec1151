"""What the tuner does with times, on a device whose timer is staged."""

import fcntl
import re

import pytest

from sandbox import KTUNE
from tuner_kit import ADD, add_project, column, overlap, plain_project, stage, take_calls, tune

BLOCKS = "block_size_x = [16, 32, 64, 128, 256]"


def test_a_time_that_is_zero_negative_or_not_a_number_cannot_win(box):
    add_project(box, BLOCKS)
    stage(box, "32=0 64=-1 128=nan 256=0.9")
    result = tune(box)
    assert column(result, "status") == ["ok", *["launch_error"] * 3, "ok"]
    assert (result["best"]["config"], result["best"]["time_ms"]) == ({"block_size_x": 256}, 0.9)


def test_how_long_each_candidate_is_timed_and_what_it_takes_to_win(box):
    add_project(box, BLOCKS)
    stage(box, "32=5 64=0.995")
    result = tune(box)
    assert (result["trials"][1]["status"], result["trials"][1]["time_ms"]) == ("pruned", 5)
    assert result["trials"][1]["samples"] <= 2 < result["best"]["samples"]
    assert result["best"] == result["default"], "half a percent is no gain"
    assert {call.detail for call in take_calls(box, "time")} == {0, 1}

    stage(box, "64=0.97")
    assert tune(box, "--fresh")["best"]["config"]["block_size_x"] == 64
    stage(box, "64=0.97", noise=0.4)
    noisy = tune(box, "--fresh")
    assert noisy["best"] == noisy["default"], "three percent is lost in this noise"
    assert noisy["best"]["samples"] > result["best"]["samples"]


def test_short_launches_are_timed_in_a_row_unless_the_cache_is_flushed(box):
    add_project(box, "block_size_x = [32]")
    stage(box, "32=0.01")
    tune(box)
    calls = take_calls(box)
    assert {call.detail for call in calls if call.what == "time"} == {0, 20}
    assert not [call for call in calls if call.what == "copy"]

    tune(box, "--flush-l2")
    calls = [call for call in take_calls(box) if call.what in ("time", "copy")]
    timed = [i for i, call in enumerate(calls) if call.what == "time" and call.detail]
    assert timed and all(calls[i].detail == 1 for i in timed)
    assert all(calls[i - 1].what == "copy" and calls[i - 1].detail >= 2 << 20 for i in timed)


def test_identical_binaries_are_measured_once(box):
    plain_project(box, "*out = 1 + 0 * IDLE;", "IDLE = [1, 2, 3]")
    stage(box)
    result = tune(box)
    assert (result["compiled"], column(result, "reused")) == (3, [False, True, True])
    assert result["best"]["config"] == {"IDLE": 1}


def test_compiles_run_ahead_of_a_gpu_and_pause_for_a_cpu(box):
    plain_project(box, "volatile int v = V; *out = 1;", 'V = "range(20)"')
    for kind in ("gpu", "cpu"):
        stage(box, type=kind)
        tune(box, "-j", "2", env={"KTUNE_CACHE": "off"})
        calls = take_calls(box)
        compiles = [call for call in calls if call.what == "compile"]
        assert len(compiles) == 20
        assert any(overlap([a], [b]) for a in compiles for b in compiles if a != b)
        assert overlap(compiles, [call for call in calls if call.what == "time"]) == (kind == "gpu")


def test_two_tuners_take_turns_on_one_device(box):
    add_project(box, 'block_size_x = "range(1, 41)"')
    stage(box)
    box.ktune("build", ".")
    tuners = [box.start(KTUNE, "tune", ".", "--fresh") for _ in range(2)]
    assert [tuner.communicate() and tuner.returncode for tuner in tuners] == [0, 0]
    calls = sorted(take_calls(box, "time"), key=lambda call: call.start)
    pairs = list(zip(calls, calls[1:], strict=False))
    assert all(a.end <= b.start for a, b in pairs)
    assert sum(a.tuner != b.tuner for a, b in pairs) > 4, "the lock is for a trial, not a search"

    (lock,) = (box.path / "home").glob("*.lock")
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        waited = box.ktune("tune", ".", "--fresh", "--time", "1s")
    assert waited.stderr.count("another tuner has held staged:0") == 1


def test_different_hardware_is_tuned_side_by_side(box):
    # Each device's first launch ends only once the other's has begun.
    meet = f"""
        static int met;
        if (!met) {{
          FILE* mine = fopen("{box.path}/arrivals", "a");
          fputc(1, mine);
          fclose(mine);
        }}
        while (!met) {{
          FILE* all = fopen("{box.path}/arrivals", "r");
          met = fgetc(all) != EOF && fgetc(all) != EOF;
          fclose(all);
        }}
        *out = 1;
    """
    plain_project(box, meet, "")
    stage(box)
    devices = ["--device", "staged:0", "--device", "staged:1"]
    results = box.json("tune", ".", *devices, "--timeout", "60s", env={"STAGED_COUNT": 2})[
        "results"
    ]
    assert [(r["device"], r["error"]) for r in results] == [("staged:0", None), ("staged:1", None)]


def test_large_results_are_compared_on_the_device(box):
    source = ADD.replace("in[i] + 1", "in[i] + 1 + (i == 70000 ? 1e-3f * ERROR : 1e-6f * ERROR)")
    source = source.replace("ERROR", "(blockDim.x == 32 ? 0.01f : blockDim.x == 64)")
    add_project(box, "block_size_x = [16, 32, 64, 128]", source=source, sizes=[100000])
    stage(box)
    result = tune(box)
    assert column(result, "status") == ["ok", "ok", "wrong_result", "ok"]
    assert "out: element 70000 is" in result["trials"][2]["reason"]
    assert result["compiled"] == 1
    whole_reads = [call for call in take_calls(box, "read") if call.detail == 400000]
    assert len(whole_reads) == 2, "the reference, and the one that differs"


@pytest.mark.parametrize(("kind", "header"), [("__half", "fp16"), ("__nv_bfloat16", "bf16")])
def test_16_bit_results_are_compared_on_the_device(box, kind, header):
    """A block of 32 is off by 0.8% everywhere, 64 by 12% in one place, and 128 by a sign."""
    source = f"""
        #include <cuda_{header}.h>
        __global__ void add({kind}* out, const float* in, int n) {{
          const int i = blockIdx.x * blockDim.x + threadIdx.x, size = blockDim.x;
          const float fault = i == 70001 && size == 64 ? 1.12f : i == 70000 && size == 128 ? -1 : 1;
          if (i < n) out[i] = {kind}((i % 2 ? 3 : -3) * (size == 32 ? 1.008f : fault));
        }}"""
    add_project(box, "block_size_x = [16, 32, 64, 128]", source=source, sizes=[200000])
    stage(box)
    assert column(tune(box), "status") == ["ok", "ok", "wrong_result", "wrong_result"]
    whole_reads = [call for call in take_calls(box, "read") if call.detail == 400000]
    assert len(whole_reads) == 3, "the reference, and the two that differ"


def test_a_terminal_shows_the_best_so_far_and_the_time_left(box):
    add_project(box, BLOCKS)
    stage(box, "32=0.25")
    shown = box.on_terminal("tune", ".")
    assert re.search(r"3/5 \d+:\d\d left, add on staged:0, best 0.25 ms", shown)
