"""A stale binary is never served, a good one is never compiled again, and a miss is explained."""

import os
import platform
import shutil

import pytest
from cache_kit import App, compiler, expect, kernel, probe, why

from sandbox import NEVER


def test_deep_header_edit_that_keeps_size_and_time(box):
    box.write("k.cu", kernel("N", '#include "a/outer.h"'))
    box.write("a/outer.h", '#include "b/inner.h"\n')
    inner = box.write("a/b/inner.h", "#define N 1\n")
    expect(box, 1, compiled=1)
    before = inner.stat()
    inner.write_text("#define N 2\n")
    os.utime(inner, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "the header a/b/inner.h has changed" in why(box, "k.cu")
    log = expect(box, 2, compiled=1, env={"KTUNE_LOG": "debug"}).log
    assert "the header a/b/inner.h has changed" in log
    os.utime(inner, (1, 1))
    expect(box, 2, compiled=0)
    inner.write_text("#define N 1\n")
    expect(box, 1, compiled=0)


def test_a_running_process_sees_an_edit(box):
    box.write("k.cu", kernel("N", '#include "n.h"'))
    with App(box) as app:
        for value in "121":
            box.write("n.h", f"#define N {value}\n")
            assert app.ask("k.cu") == value
        assert app.finish().compiled == 2


def test_header_that_shadows_the_one_in_use(box):
    box.write("ktune.toml", 'include = ["first", "second"]')
    box.write("k.cu", kernel("N", '#include "n.h"'))
    (box.path / "first").mkdir()
    for value, place in enumerate(["second/n.h", "first/n.h", "n.h"]):
        box.write(place, f"#define N {value}\n")
        expect(box, value, compiled=1)


def test_header_that_shadows_a_system_one(box):
    box.write("ktune.toml", 'include = ["."]')
    box.write("k.cu", kernel("CHAR_BIT", "#include <limits.h>"))
    expect(box, 8, compiled=1)
    box.write("limits.h", "#undef CHAR_BIT\n#define CHAR_BIT 9\n")
    assert "the header limits.h is new" in why(box, "k.cu")
    expect(box, 9, compiled=1)


FLAGGED = kernel(
    "N + FAST",
    "#ifndef N\n#define N 1\n#endif\n"
    "#ifdef __FAST_MATH__\n#define FAST 10\n#else\n#define FAST 0\n#endif",
)


@pytest.mark.parametrize(
    ("manifest", "value", "reason"),
    [
        ("defines = { N = 2 }", 2, "the macro N is 2, and was not defined"),
        ('options = { host = ["-D N=3"] }', 3, "the macro N is 3"),
        ('options = { host = ["-ffast-math"] }', 11, "options is -ffast-math, and was none"),
        ('[kernel.value]\nsource = "k.cu"\nvariants = { N = [4] }', 4, "the macro N is 4"),
        ('[kernel.value]\nsource = "k.cu"\ntune = { N = [5, 6] }', 5, "the macro N is 5"),
    ],
    ids=["defines", "option-macro", "option", "variant", "parameter"],
)
def test_setting_in_the_manifest(box, manifest, value, reason):
    box.write("k.cu", FLAGGED)
    expect(box, 1, compiled=1)
    box.write("ktune.toml", manifest)
    assert reason in why(box, "k.cu")
    assert reason in expect(box, value, compiled=1, env={"KTUNE_LOG": "debug"}).log
    assert box.json("build", "k.cu")["compiled"] == 0


def test_macro_from_the_command_line_or_the_application(box):
    box.write("k.cu", FLAGGED)
    box.ktune("build", "k.cu", "-DN=7")
    assert "the macro N is 8, and was 7" in why(box, "k.cu", "-DN=8")
    expect(box, 7, compiled=0, command=("run", "k.cu", "N=7"))
    expect(box, 8, compiled=1, command=("run", "k.cu", "N=8"))


def test_environment_does_not_reach_the_compiler(box):
    box.write("k.cu", kernel("CHAR_BIT", "#include <limits.h>"))
    folder = box.write("elsewhere/limits.h", "#error this was read\n").parent
    routes = dict.fromkeys(["CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"], folder)
    expect(box, 8, compiled=1, env=routes | {"CXXFLAGS": "-Dvalue=other"})
    expect(box, 8, compiled=0)


@pytest.mark.parametrize("option", ["-Ielsewhere", "-include n.h", "@flags", "-march=native"])
def test_option_that_the_key_cannot_cover_is_refused(box, option):
    box.write("k.cu", kernel(1))
    box.write("ktune.toml", f'options = {{ host = ["{option}"] }}')
    (answer,) = probe(box, "k.cu").answers
    assert "refuse" in answer and option.split()[0] in answer


def test_compiler_replaced_at_the_same_path(box):
    box.write("k.cu", FLAGGED)
    compiler(box, options="-DN=2")
    expect(box, 2, compiled=1)
    old = box.json("cache", "list")["entries"][0]["compiler"]
    compiler(box, options="-DN=3")
    reason = why(box, "k.cu")
    assert "the compiler is" in reason and f'was "{old}"' in reason
    assert "the compiler is" in expect(box, 3, compiled=1, env={"KTUNE_LOG": "debug"}).log
    compiler(box, options="-DN=2")
    expect(box, 2, compiled=0)


def test_any_compilers_entry_serves_where_none_is_installed(box):
    box.write("k.cu", kernel(1))
    expect(box, 1, compiled=1)
    expect(box, 1, compiled=0, env={"KTUNE_CXX": "/no/such/compiler"})


def test_two_files_with_one_kernel_name(box):
    box.write("a/k.cu", kernel(1))
    box.write("b/k.cu", kernel(2))
    assert box.json("build", ".")["compiled"] == 2
    names = [("named", name) for name in ("a/k.cu:value", "b/k.cu:value", "value")]
    outcome = probe(box, "a/k.cu", "b/k.cu", *names)
    assert (outcome.answers[:4], outcome.compiled) == (["1", "2", "1", "2"], 0)
    assert "ambiguous" in outcome.answers[4]
    assert "ambiguous" in box.ktune("run", ".", "--kernel", "value", status=2).stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it needs an x86-64 processor")
def test_cache_shared_between_processors(box):
    levels = ["__AVX512F__", "__AVX2__", "__SSE4_2__"]
    ladder = "".join(f"#elif defined({name})\n#define N {4 - i}\n" for i, name in enumerate(levels))
    box.write("k.cu", kernel("N", f"#if 0\n{ladder}#else\n#define N 1\n#endif"))
    (host,) = (device for device in box.json("devices")["devices"] if device["id"] == "host")
    level = len(host["targets"])
    if level < 4:
        box.ktune("build", "k.cu", "--target", "host:x86-64-v4")
        assert f"the target is {host['target']}, and was host:x86-64-v4" in why(box, "k.cu")
    box.ktune("build", "k.cu", "--target", "host:x86-64")
    expect(box, 1, compiled=0)
    box.ktune("build", "k.cu", "--target", "host:native")
    expect(box, level, compiled=0)
    stored = {entry["target"] for entry in box.json("cache", "list")["entries"]}
    assert host["target"] in stored and "host:native" not in stored


def test_other_target_is_named(box, needs):
    needs("cuda")
    box.write("k.cu", kernel(1))
    box.ktune("build", "k.cu")
    assert "the target is cuda:sm_90, and was host:" in why(box, "k.cu", "--target", "cuda:sm_90")


def test_moved_checkout_and_cache(box):
    box.write("old/ktune.toml", 'include = ["include"]')
    box.write("old/src/k.cu", kernel("N + M", '#include <n.h>\n#include "../m.h"'))
    box.write("old/include/n.h", "#define N 1\n")
    box.write("old/m.h", '#define NAME "late.h"\n#include NAME\n')
    box.write("old/late.h", "#define M 2\n")
    box.ktune("build", "old", env={"KTUNE_CACHE": "old/cache.db"})
    shutil.copytree(box.path / "old", box.path / "new/er", copy_function=shutil.copy)
    shutil.rmtree(box.path / "old")
    box.env["KTUNE_CACHE"] = "new/er/cache.db"
    expect(box, 3, compiled=0, command=box.path / "new/er/src/k.cu")
    assert box.json("build", "new/er")["compiled"] == 0


def test_no_compile_mode_names_what_differs(box):
    box.write("k.cu", kernel("N", '#include "n.h"'))
    box.write("n.h", "#define N 1\n")
    assert "nothing built from a file called k.cu" in probe(box, "k.cu", env=NEVER).answers[0]
    box.ktune("build", ".")
    expect(box, 1, compiled=0, env=NEVER)
    assert box.json("explain", ".")["results"][0]["hit"]
    box.write("n.h", "#define N 2\n")
    outcome = probe(box, "k.cu", env=NEVER)
    assert outcome.compiled == 0
    assert "KTUNE_COMPILE=never" in outcome.answers[0]
    assert "the header n.h has changed" in outcome.answers[0]
    (result,) = box.json("build", ".", "--check", status=1)["results"]
    assert "the header n.h has changed" in result["reason"]
