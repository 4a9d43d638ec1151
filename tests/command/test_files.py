"""Manifests as people name and type them, and files that are absurd."""

import os
import resource

import pytest

from sandbox import is_sanitized

SOURCE = '#include "..\\src\\m.h"\nvoid f(int* x) { *x = N; }\n'
TABLE = '[kernel.f]\nsource = "f.c"\n'


def error_for(box, manifest):
    box.write("f.c", "void f(int* x) {}")
    box.write("ktune.toml", manifest)
    return box.ktune("space", ".", status=2).stderr


@pytest.mark.parametrize("name", ["KTune.toml", "ktune.TOML", "ktune.toml.txt"])
def test_a_manifest_under_another_name_is_not_passed_over(box, name):
    box.write("k/sub/f.cu", "__global__ void f() {}")
    box.write(f"k/sub/{name}", "defines = { N = 1 }")
    for path in ["k", "k/sub/f.cu"]:
        error = box.ktune("build", path, status=2).stderr
        assert f"k/sub/{name}: a manifest is read only under the name ktune.toml" in error


def test_backslashes_separate_folders_and_endings_have_any_case(box):
    box.write("src/F.C", SOURCE)
    box.write("src/m.h", "#include <n.h>\n")
    box.write("inc/deep/n.h", "#define N 1\n")
    box.write("parts/broken/a.CU", "__global__ void a() { wrong; }")
    box.write("odd\\name.c", "void g(int* x) {}")
    manifest = r"""
        include = ['inc\deep']
        exclude = ['parts\broken\*']
        kernel.f.source = '.\src\F.C'
        kernel.g.source = 'odd\name.c'
    """
    box.write("ktune.toml", manifest)
    results = box.json("build", ".")["results"]
    assert [(r["source"], r["status"]) for r in results] == [
        ("odd\\name.c", "compiled"),
        ("src/F.C", "compiled"),
    ]


@pytest.mark.parametrize(
    ("manifest", "line", "words"),
    [
        (TABLE.replace('"f.c"', "“f.c”"), 2, "curly quotes"),
        (TABLE.replace('"f.c"', '"src\\f.c"'), 2, "read as an escape; write / between"),
        (TABLE.replace('"f.c"', '"src\\k.c"'), 2, "write / between"),
        (TABLE.replace("f.c", "F.c"), 2, 'did you mean "f.c"'),
        (TABLE.replace(" =", "\u00a0="), 2, "no-break"),
        (f"# café\n{TABLE}".encode("cp1252"), 1, "save the file as UTF-8"),
        (TABLE.encode("utf-16-le"), 1, "save it as UTF-8"),
        (TABLE.replace("\n", "\r") + "exatc = true\r", 3, 'did you mean "exact"'),
        (TABLE + '[kernel.f.tune]\nN = [1, 2]\nwhere = ["N > 1"]', 5, "a key of the kernel"),
        (TABLE + "[kernel.f.tune]\nN = [1, 2]\nexact = true", 5, "a key of the kernel"),
        (TABLE + '[kernel.f.tune]\nN = [1]\n"A B" = [1]', 5, "name of a macro"),
        ('# All\n[defines]\nN = 1\n"A B" = 1\n', 4, "name of a macro"),
        (TABLE + "sizes = [{ n = 1e6 }]", 3, "an integer"),
        (TABLE + "grid = [1, 1, 1, 1]", 3, "three dimensions"),
    ],
)
def test_a_slip_is_named(box, manifest, line, words):
    error = error_for(box, manifest)
    assert f"ktune.toml:{line}:" in error and words in error


def test_lists_use_a_kernels_macros_wherever_they_stand(box):
    box.write("f.c", "void f(int* x) {}")
    keys = 'tune.shared = "range(N)"\ntune.M = "list(range(100000)) * 2"\ndefines = { N = 3 }'
    box.write("ktune.toml", f"defines = {{ N = 2 }}\n{TABLE}{keys}")
    assert box.json("space", ".")["results"][0]["combinations"] == 300000


COMMANDS = {
    "ktune.toml": ["build", "."],
    "problem.json": ["tune", "problem.json"],
    "space.csv": ["replay", "space.csv"],
    "results.json": ["replay", "results.json"],
    "records.json": ["cache", "import", "records.json"],
}


def refusal(box, name):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))

    error = box.ktune(*COMMANDS[name], status=2, preexec_fn=None if is_sanitized() else cap).stderr
    assert name in error and len(error) < 1000
    return error


@pytest.mark.parametrize("name", COMMANDS)
def test_what_is_no_file_or_is_huge_is_refused(box, name):
    path = box.path / name
    os.mkfifo(path)
    assert "not a regular file" in refusal(box, name)
    path.unlink()
    path.symlink_to("/dev/zero")
    assert "not a regular file" in refusal(box, name)
    path.unlink()
    path.symlink_to("nowhere")
    assert "no such file" in refusal(box, name).lower()
    path.unlink()
    path.symlink_to(name)
    assert "symbolic links" in refusal(box, name)
    path.unlink()
    path.touch()
    os.truncate(path, 1 << 36)
    assert "is larger than" in refusal(box, name)


DEEP = "[" * 100_000
ABSURD = {
    "TOML lists": ("ktune.toml", lambda: f"a = {DEEP}", "nested"),
    "TOML keys": ("ktune.toml", lambda: "a." * 100_000 + "a = 1", "1024 dots"),
    "both": ("ktune.toml", lambda: "a = " + ("[\n{" + "a." * 1000 + "a = ") * 200, "nested"),
    "TOML size": ("ktune.toml", lambda: "#" * 2**23, "4 MiB"),
    "macros": (
        "ktune.toml",
        lambda: "[defines]\n" + "".join(f"a{i} = 1\n" for i in range(5000)),
        "4096 keys",
    ),
    "macros for each kernel": (
        "ktune.toml",
        lambda: (
            "[defines]\n"
            + "".join(f"a{i} = 1\n" for i in range(4000))
            + "".join(f"[kernel.k{i}]\nsource = 'k.cu'\n" for i in range(40_000))
        ),
        "256 MiB, counted for each",
    ),
    "T1 lists": ("problem.json", lambda: DEEP, "nested too deeply"),
    "T1 size": ("problem.json", lambda: " " * 2**23, "4 MiB"),
    "T4 lists": ("results.json", lambda: '{"results":' + DEEP, "nested too deeply"),
    "T4 values": ("results.json", lambda: '{"results":[' + "{}," * 16_000_000, "16000000 values"),
    "record lists": (
        "records.json",
        lambda: '{"ktune_records":' + DEEP + "]" * len(DEEP) + ',"records":[]}',
        "nested too deeply",
    ),
    "cells": ("space.csv", lambda: "a,time_ms\n" + "," * 20_000_000, "16384 cells"),
    "a long cell": ("space.csv", lambda: "a,time_ms\n1," + "x" * 2**20, "not a number"),
}


@pytest.mark.parametrize("case", ABSURD)
def test_absurd_contents_are_refused(box, case):
    name, contents, words = ABSURD[case]
    box.write(name, contents().encode())
    assert words in refusal(box, name)
