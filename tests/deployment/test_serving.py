"""Applications that run from bundles."""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from shipping import (
    DEPLOYED,
    NO_COMPILERS,
    constant,
    contents,
    only,
    refusal,
    serve,
    winner,
    write_project,
    write_records,
)

from sandbox import BUILD, NEVER

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
FILL_CL = """
    __kernel void fill(__global int* out, int n) {
      if (get_global_id(0) < n) out[get_global_id(0)] = 5 + 2 * get_global_id(0);
    }
"""


@pytest.fixture(scope="module")
def image(shipped):
    """ktune, the application and its bundles, in a folder that all can read and none write."""
    with tempfile.TemporaryDirectory(prefix="ktune image ") as name:
        root = Path(name)
        shutil.copytree(BUILD / "lib", root / "lib", symlinks=True)
        (root / "bin").mkdir()
        shutil.copy(DEPLOYED, root / "bin/app")
        shutil.copy(shipped.full, root / "full #1?.ktune")
        shutil.copy(shipped.bare, root / "bare #1?.ktune")
        paths = [root, *root.rglob("*")]
        for path in paths:
            path.chmod(0o555)
        yield root
        for path in paths:
            path.chmod(0o755)


@pytest.mark.parametrize("kind", ["full", "bare"])
@pytest.mark.parametrize("compilers", [{}, NO_COMPILERS], ids=["compilers", "no-compilers"])
@pytest.mark.parametrize("home", [None, "/absent", "."])
def test_a_read_only_image_serves_another_user_in_silence(image, box, kind, compilers, home):
    before = sorted(image.rglob("*"))
    env = compilers | {
        "KTUNE_BUNDLES": image / f"{kind} #1?.ktune",
        "KTUNE_CACHE": None,
        "HOME": home and image / home,
    }
    ran = serve(box, "ramp", program=image / "bin/app", env=env, cwd=image, **NOBODY)
    assert (ran["first"], ran["step"], ran["compiled"]) == (10, 3, 0)
    assert not ran["started_a_process"]
    assert not [f for f in ran["mapped"] if any(n in f for n in ("nvrtc", "hiprtc", "clang"))]
    assert {Path(f).parent for f in ran["mapped"] if "libktune" in f} == {image / "lib"}
    assert sorted(image.rglob("*")) == before


def test_sources_let_a_new_variant_compile_into_the_cache(shipped, box):
    env = {"KTUNE_BUNDLES": shipped.full}
    first, second = (serve(box, "ramp", "STEP=5", env=env) for _ in range(2))
    assert (first["step"], first["compiled"], first["started_a_process"]) == (5, 1, True)
    assert (second["step"], second["compiled"]) == (5, 0)


def test_without_sources_a_new_variant_is_an_error(shipped, box):
    error = refusal(box, "ramp", "STEP=5", env=only(shipped.bare))
    assert "has no sources" in error and "STEP is 5, and was 3" in error


def test_a_bundle_serves_whatever_compiler_is_installed(shipped, box):
    other = box.write("other-c++", '#!/bin/sh\nexec c++ "$@"\n')
    other.chmod(0o755)
    assert serve(box, "ramp", env=only(shipped.full) | {"KTUNE_CXX": other})["compiled"] == 0


def test_forbidden_compiling_says_what_differs(shipped, box):
    env = only(shipped.full) | NEVER
    error = refusal(box, "ramp", "STEP=5", env=env)
    assert "KTUNE_COMPILE=never" in error and "STEP is 5, and was 3" in error
    assert "target" not in error
    project = write_project(box)
    assert box.json("run", project, "--kernel=ramp", env=env)["compiled"] == 0
    box.write("kernels/include/base.h", "#define BASE 11\n")
    error = box.ktune("run", project, "--kernel=ramp", env=env, status=1).stderr
    assert "base.h has changed" in error and "target" not in error


@pytest.mark.parametrize("obstacle", [NEVER, NO_COMPILERS], ids=["never", "no-compilers"])
def test_a_winner_with_no_binary_gives_way(shipped, box, obstacle):
    box.ktune("cache", "import", write_records(box, "late.json", shipped.records, winner(4)))
    env = {"KTUNE_BUNDLES": shipped.full} | obstacle
    ran = serve(box, "ramp", env=env, warns="gives way to the default")
    assert (ran["config"], ran["tuned"], ran["step"]) == ("TILE=1 block_size_x=64", False, 3)


def test_a_damaged_binary_for_an_older_target_is_named_as_the_cause(shipped, box):
    bad = box.write("bad.ktune", shipped.full.read_bytes())
    with closing(sqlite3.connect(bad)) as database:
        database.executescript("UPDATE binaries SET payload = zeroblob(99)")
    assert "bad.ktune, it is damaged" in refusal(box, "ramp", env=only(bad) | NEVER)


def test_a_device_uses_an_older_target_rather_than_compile(shipped, box, survey):
    if any(device["target"] == "host:x86-64" for device in survey["devices"]):
        pytest.skip("this processor has no older target")
    assert {target for _, target in contents(box, shipped.full)} == {"host:x86-64"}
    ran = serve(box, "seven", env={"KTUNE_BUNDLES": shipped.full})
    assert (ran["first"], ran["compiled"]) == (7, 0)


def test_check_fails_for_each_thing_that_is_missing(shipped, box):
    project = write_project(box)

    def check(*options, status):
        env = {"KTUNE_BUNDLES": shipped.bare}
        report = box.json("build", project, "--check", *options, env=env, status=status)
        assert report["compiled"] == 0 and box.json("cache", "stats")["binaries"] == 0
        return [result["reason"] for result in report["results"] if result["status"] == "failed"]

    assert check("--target=host:x86-64", status=0) == []
    assert check("--device=host", status=0) == []
    assert len(check("--target=host:x86-64", "--target=host:x86-64-v2", status=1)) == 2
    new = box.write("kernels/new.cu", constant("fresh", 1))
    (reason,) = check(status=1)
    assert "new.cu" in reason
    new.unlink()
    box.ktune("cache", "import", write_records(box, "late.json", shipped.records, winner(4)))
    (reason,) = check(status=1)
    assert "TILE is 4, and was 1" in reason


def test_on_pocl_a_first_launch_compiles_nothing(pocl, box):
    box.write("kernels/fill.cl", FILL_CL)
    box.ktune("build", "kernels", "--device", pocl, env={"POCL_CACHE_DIR": box.path / "pocl"})
    box.ktune("cache", "export", "app.ktune", "--no-sources")
    shutil.rmtree(box.path / "kernels")
    shutil.rmtree(box.path / "pocl")
    env = only("app.ktune") | NO_COMPILERS | NEVER
    env |= {"KTUNE_DEVICE": pocl, "POCL_CACHE_DIR": box.path / "empty", "PATH": "/absent"}
    ran = serve(box, "fill", env=env)
    assert (ran["first"], ran["step"], ran["compiled"]) == (5, 2, 0)
    assert not ran["started_a_process"]
    # A block that was not built does need the linker, which shows that its absence tells.
    other = box.run(DEPLOYED, "fill", "block_size_x=32", env=env, status=None)
    assert other.returncode != 0 or json.loads(other.stdout)["started_a_process"]
