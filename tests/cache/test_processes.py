"""Forks, and machines whose devices are hidden, broken or absent."""

import shutil
from pathlib import Path

import pytest
from cache_kit import App, expect, kernel, probe, variant

OPENCL = "kernel void value(global double* out) { *out = 1; }"
VENDORS = Path("/etc/OpenCL/vendors")


def test_both_sides_of_a_fork(box):
    box.write("k.cu", kernel("N"))
    forks = [("fork", *variant(number)) for number in (1, 2, 3)]
    outcome = probe(box, variant(1), *forks, variant(4))
    assert (outcome.answers, outcome.log) == (["1", "1\t1", "2\t2", "3\t3", "4"], "")
    assert box.json("cache", "verify")["ok"]
    assert box.json("cache", "stats")["binaries"] == 4
    assert probe(box, *map(variant, range(1, 5))).compiled == 0


def test_fork_before_and_after_a_driver_starts(box, pocl):
    box.write("k.cl", OPENCL)
    box.write("k.cu", kernel(1))
    box.env["KTUNE_DEVICE"] = pocl
    fork = ("fork", "run", "k.cl")
    built, before, after = probe(box, ("build", "k.cu", "host:native"), fork, fork).answers
    assert (built, before) == ("done", "1\t1")
    child, parent = after.split("\t")
    assert "was started before this process was forked" in child and parent == "1"


def test_hit_loads_no_compiler_and_starts_no_worker(box):
    box.write("k.cu", kernel(1))
    expect(box, 1, compiled=1)
    with App(box) as app:
        assert app.ask("k.cu") == "1"
        maps = Path(f"/proc/{app.process.pid}/maps").read_text()
        for library in ("libclang", "libnvrtc", "libcuda", "libOpenCL", "libamdhip"):
            assert library not in maps
        assert box.run("pgrep", "-P", app.process.pid, status=1).stdout == ""


def test_no_visible_cuda_device(box, needs):
    needs("cuda")
    box.env["CUDA_VISIBLE_DEVICES"] = ""
    survey = box.json("devices")
    assert not [device for device in survey["devices"] if device["id"].startswith("cuda")]
    (cuda,) = (plugin for plugin in survey["plugins"] if plugin["name"] == "cuda")
    assert not cuda["usable"]
    assert "CUDA_VISIBLE_DEVICES" in cuda["reason"] or "cannot load" in cuda["reason"]
    box.write("k.cu", kernel(1))
    assert cuda["reason"] in probe(box, "k.cu", env={"KTUNE_DEVICE": "cuda"}).answers[0]
    expect(box, 1, compiled=1, env={"KTUNE_DEVICE": None, "KTUNE_DISABLE": "opencl,hip"})


def test_broken_opencl_runtime_beside_a_good_one(box, pocl):
    if not list(VENDORS.glob("*pocl*")):
        pytest.skip(f"PoCL is not listed in {VENDORS}")
    box.write("vendors/a-missing.icd", "libno-such-driver.so\n")
    box.write("vendors/b-garbage.icd", f"{box.write('garbage.so', 'not a library')}\n")
    box.write("vendors/c-no-driver.icd", "libm.so.6\n")
    shutil.copy(next(VENDORS.glob("*pocl*")), box.path / "vendors")
    box.env |= {"OCL_ICD_VENDORS": f"{box.path}/vendors/", "KTUNE_DEVICE": "opencl"}
    assert any(d["target"].startswith("opencl:pocl") for d in box.json("devices")["devices"])
    box.write("k.cl", OPENCL)
    expect(box, 1, compiled=1, command="k.cl")


def test_named_target_needs_no_device(box, needs):
    needs("cuda")
    box.env["CUDA_VISIBLE_DEVICES"] = ""
    box.write("k.cu", kernel(1))
    report = box.json("build", ".", "--target", "cuda:sm_90", status=None)
    if "no compiler for it is installed" in report["results"][0]["reason"]:
        pytest.skip("NVRTC is not installed")
    assert (report["compiled"], report["failed"]) == (1, 0)
    assert box.json("build", ".", "--target", "cuda:sm_90")["cached"] == 1
    assert box.ktune("build", ".", "--device", "cuda", status=None).returncode != 0


@pytest.mark.parametrize(
    ("name", "text", "env"),
    [
        ("notes.txt", "", {}),
        ("k.cu", "int no_kernel;", {}),
        ("k.cu", kernel(1), {"KTUNE_CXX": "/no/such/compiler"}),
        ("k.cu", kernel(1), {"KTUNE_DISABLE": "cuda,hip,opencl,host", "KTUNE_DEVICE": None}),
    ],
    ids=["no source", "no kernel", "no compiler", "no device"],
)
def test_building_nothing_is_not_success(box, name, text, env):
    box.write(name, text)
    assert box.ktune("build", ".", env=env, status=None).returncode in (1, 2)
