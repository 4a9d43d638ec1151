"""Precisions and translated sources, through the command."""

import pytest

from devices.pretence import pretend
from sandbox import NEVER

PRECISIONS = ["double", "single", "half", "fast"]


def write_project(box, precisions):
    # Plain C compiles soonest.
    box.write("scale.c", "void scale(double a, double* x) { x[0] = a * x[0] + 0.5; }\n")
    box.write(
        "ktune.toml",
        f"""
        [kernel.scale]
        source = "scale.c"
        precisions = {precisions}
        sizes = [{{ n = 1 }}]
        range = ["n"]
        args = {{ a = 2.0, x = {{ count = "n" }} }}
        """,
    )


def test_build_warms_each_precision(box):
    write_project(box, [*PRECISIONS, "long_double"])
    assert box.json("build", ".", "--precision", "half")["compiled"] == 1
    assert "precision" in box.ktune("run", ".", env=NEVER, status=1).stderr
    report = box.json("build", ".")
    assert (report["compiled"], report["cached"]) == (4, 1)
    for name in [*PRECISIONS, "long_double"]:
        ran = box.json("run", ".", "--precision", name, env=NEVER)
        assert ran["variant"] == {"precision": name}
    assert box.json("run", ".", env=NEVER)["variant"] == {"precision": "double"}


def test_a_device_that_lacks_the_precision_is_passed_over_or_named(box):
    pretend(box, small=["name=Single only,double=0"])
    write_project(box, ["double", "single"])
    assert box.json("build", ".")["compiled"] == 2
    assert box.json("run", ".", "--precision", "single", env=NEVER)["device"] == "small:0"
    assert box.json("run", ".", env=NEVER)["device"] == "host"

    for command in ["run", "build", "tune"]:
        failed = box.ktune(command, ".", "--device", "small:0", "--precision", "double", status=2)
        assert "small:0 lacks the precision double" in failed.stderr
    (result,) = box.json("build", ".", "--device", "small:0")["results"]
    assert "in double is skipped: small:0 lacks double precision" in result["reason"]


def test_a_first_precision_that_the_device_lacks_leaves_the_others(box, pocl):
    box.write("scale.cl", "__kernel void scale(__global double* x) { x[get_global_id(0)] += 1; }")
    box.write(
        "ktune.toml",
        """
        [kernel.scale]
        source = "scale.cl"
        precisions = ["long_double", "single"]
        range = [64]
        args = { x = { count = 64 } }
        tune = { block_size_x = [8] }
        """,
    )
    for command in ["space", "tune"]:
        results = box.json(command, ".", "--device", "opencl")["results"]
        assert [result["variant"] for result in results] == [{"precision": "single"}]


@pytest.mark.parametrize("precisions", ['["quad"]', "[1]"])
def test_a_wrong_precision_is_reported_with_its_line(box, precisions):
    write_project(box, precisions)
    failed = box.ktune("build", ".", status=2)
    assert "ktune.toml:3:" in failed.stdout + failed.stderr


def test_opencl_headers_are_followed_and_named_in_refusals(box):
    box.write("lib/util.h", '#pragma once\n#include "deep.h"\n')
    box.write("lib/deep.h", "// Two deep.\nint axes(void) { return AXES; }\n")
    box.write(
        "k.cl",
        """
        #include "lib/util.h"
        #include "lib/util.h"
        kernel void k(global int* out) { *out = axes(); }
        """,
    )
    (result,) = box.json("build", "k.cl", "-DAXES=get_work_dim()", status=1)["results"]
    assert "deep.h:2: error: get_work_dim" in result["reason"]
    assert box.json("build", "k.cl", "-DAXES=3")["compiled"] == 1


@pytest.mark.parametrize("manifest", ["", '[kernel.tiny]\nsource = "k.cu"\n'])
def test_a_build_fails_if_a_listed_precision_cannot_hold_a_constant(box, manifest):
    box.write("ktune.toml", f'precisions = ["double", "single"]\n{manifest}')
    box.write(
        "k.cu",
        "__global__ void tiny(double* x) { x[0] += 1e-300; }\n"
        "__global__ void plain(double* x) { x[0] += 1; }",
    )
    done = box.ktune("build", ".", status=1)
    assert "k.cu:1: error: the constant 1e-300" in done.stdout + done.stderr
