"""KTUNE_CAPTURE, with an application that knows nothing of it."""

import os
import shutil
import struct

import pytest

from sandbox import BUILD, Sandbox
from tuner_kit import column, tune, verdicts

DEVICE = os.environ.get("KTUNE_TEST_DEVICE", "host")
# The default is slow only for what the application's first launch really has, and mode 1 is wrong
# only for what its second has.
BODY = """
  if (i >= n) return;
  const float sum = GAIN * in[i] + pair.first + pair.second + bias;
  float wasted = in[i];
  if (MODE == 0 && sum == GAIN * 42 + 3.5f + 7) {
    for (int k = 0; k < 5000; ++k) wasted = wasted * 0.5f + 1.0f;
  }
  out[i] = MODE == 1 && in[i] == 43 ? 0 : sum + (wasted < -1e30f);
}
"""
CUDA = """
#include "pair.h"
__constant__ float bias;
__global__ void advance(float* out, const float* in, Pair pair, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
"""
OPENCL = """
#include "pair.h"
#define bias 7
kernel void advance(global float* out, global const float* in, Pair pair, int n) {
  const int i = get_global_id(0);
"""


def project(box, keys="", source="advance.cu"):
    box.write(f"app/{source}", (CUDA if source.endswith(".cu") else OPENCL) + BODY)
    box.write("app/pair.h", "typedef struct { int first; float second; } Pair;")
    manifest = f"""
        [kernel.advance]
        source = "{source}"
        variants = {{ GAIN = [1, 2] }}
        range = ["n"]
        tune = {{ MODE = [0, 1], block_size_x = [64], cache_config = ["PREFER_NONE"] }}
        {keys}
    """
    box.write("app/ktune.toml", manifest)
    box.env["KTUNE_DEVICE"] = DEVICE


def application(box, *sizes, how="buffers", source="advance.cu", status=0, **variables):
    env = {f"KTUNE_{name.upper()}": value for name, value in variables.items()}
    program = BUILD / "bin/ktune-test-captured"
    return box.run(program, f"app/{source}", how, *(sizes or [256]), env=env, status=status)


def captures(folder):
    return sorted(folder.glob("*.ktcap"))


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("captured"))
    project(box)
    run = application(box, capture="advance")
    assert run.stdout == "MODE=0 94.5\n1 compiled\n"
    (file,) = captures(box.path)
    assert f"with its arguments' contents, in {file}" in run.stderr
    return box, file


def test_a_capture_is_tuned_elsewhere_and_the_next_run_uses_the_winner(captured, box):
    home, file = captured
    assert file.name.startswith("advance-256-")
    assert file.stat().st_mode & 0o777 == 0o600
    shutil.copy(file, box.path / "renamed")
    del box.env["KTUNE_DEVICE"]
    result = tune(box, path="renamed")
    assert result["device"].startswith(DEVICE)
    assert (result["variant"], result["size"]) == ({"GAIN": 2}, {"n": 256})
    assert (verdicts(result), result["best"]["config"]["MODE"]) == (["ok", "ok"], 1)
    assert box.json("run", "renamed")["tuned"]
    assert box.json("space", "renamed")["results"][0]["valid"] == 2
    assert len(box.json("show", "renamed")["records"]) == 1
    assert "one size" in box.ktune("run", "renamed", "--size", "n=1", status=2).stderr

    box.ktune("cache", "export", "tuned.ktune")
    shipped = application(home, bundles=box.path / "tuned.ktune", cache="off")
    assert shipped.stdout == "MODE=1 94.5\n0 compiled\n"


@pytest.mark.parametrize("how", ["plan", "raw", "aliased"])
def test_each_way_of_launching_is_captured(captured, box, how):
    project(box, 'args = { out = { count = "n" }, in = { count = "n" } }')
    box.env["KTUNE_CACHE"] = captured[0].cache
    application(box, how=how, capture="*", capture_dir="made/here", tuning="off")
    (file,) = captures(box.path / "made/here")
    buffers = 1 if how == "aliased" else 2
    assert file.read_bytes().count(struct.pack("<256f", *[42] * 256)) == 1
    assert file.read_bytes().count(bytes(1024)) == buffers - 1
    box.env["KTUNE_CACHE"] = box.cache
    assert box.json("run", file)["size"] == {"n": 256}


def test_a_capture_has_the_headers_of_its_space_and_no_others(box):
    project(box)
    source = box.path / "app/advance.cu"
    unread = box.write("app/unread.h", "// NOT_FOR_OTHERS")
    mode = box.write("app/mode.h", "// Only a configuration that has not run reads this.")
    start = f'#ifdef OWN\n#include "{unread}"\n#endif\n#if MODE == 1\n#include "{mode}"\n#endif\n'
    source.write_text(start + source.read_text())
    application(box, capture="advance")
    (file,) = captures(box.path)
    assert b"NOT_FOR_OTHERS" not in file.read_bytes()
    assert bytes(box.path) not in file.read_bytes()
    assert verdicts(tune(box, path=file)) == ["ok", "ok"]
    assert "MODE=1" in application(box).stdout


def test_a_later_launch_has_other_data(box):
    project(box)
    application(box, 256, 256, 256, capture="other, advance.cu:advance@2")
    (file,) = captures(box.path)
    assert struct.pack("<256f", *[43] * 256) in file.read_bytes()
    assert column(tune(box, path=file), "status") == ["ok", "wrong_result"]


def test_the_driver_tells_the_length_of_a_raw_buffer(box, pocl):
    source = "advance.cu" if DEVICE == "cuda" else "advance.cl"
    project(box, source=source)
    box.env["KTUNE_DEVICE"] = "cuda" if DEVICE == "cuda" else pocl
    application(box, how="raw", source=source, capture="advance")
    (file,) = captures(box.path)
    assert verdicts(tune(box, path=file)) == ["ok", "ok"]
    assert application(box, source=source).stdout == "MODE=1 94.5\n0 compiled\n"


@pytest.mark.parametrize(
    ("how", "variables", "warning"),
    [
        ("raw", {"device": "host"}, "must know the length of out"),
        ("explicit", {}, "its own grid and block"),
        ("buffers", {"capture_size": "1K"}, "KTUNE_CAPTURE_SIZE allows"),
        ("buffers", {"capture_dir": "app/pair.h/below"}, "cannot write"),
        ("buffers", {"capture": "advance@3"}, "its launch 3 never came"),
        ("buffers", {"capture": "advanse"}, 'no such kernel was used (did you mean "advance"?)'),
    ],
)
def test_what_cannot_be_captured_is_launched_with_one_warning(captured, how, variables, warning):
    box, file = captured
    run = application(box, 512, 512, how=how, **{"capture": "advance"} | variables)
    assert run.stdout.startswith("MODE=0 94.5\nMODE=0 96.5\n")
    assert warning in run.stderr
    assert run.stderr.count("\n") == 1
    assert captures(box.path) == [file]


def test_only_so_many_sizes_are_captured(captured):
    box, _ = captured
    run = application(box, *range(1, 12), capture="advance", capture_dir="sizes")
    assert len(captures(box.path / "sizes")) == 8
    assert run.stderr.count("at 8 other sizes") == 1


def test_a_meaningless_setting_is_an_error(captured):
    box, _ = captured
    assert "a launch's number" in application(box, capture="advance@0", status=1).stderr
    wrong = application(box, capture="advance", capture_size="much", status=1)
    assert "KTUNE_CAPTURE_SIZE" in wrong.stderr


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 2]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-1], "it is cut short"),
        (lambda data: b"", "it is cut short"),
        (lambda data: flip(data, 0), "it is not a capture"),
        (lambda data: flip(data, 9), "it is from a newer release"),
        (lambda data: flip(data, 15), "it is cut short"),
        (lambda data: flip(data, 100), "it is damaged"),
        (lambda data: flip(data, len(data) - 2), "it is damaged"),
    ],
)
def test_a_damaged_capture_is_refused(captured, box, damage, cause):
    box.write("bad.ktcap", damage(captured[1].read_bytes()))
    stderr = box.ktune("tune", "bad.ktcap", status=2).stderr
    assert f"cannot read the capture bad.ktcap: {cause}" in stderr
