"""ktune build, devices and the command line as a whole."""

import pytest

from sandbox import BUILD, KTUNE, ROOT

FILL = "__global__ void fill(float* x) { x[threadIdx.x] = 1; }\n"
COMMANDS = [
    *["devices", "doctor", "build", "tune", "space", "report", "run", "show", "inspect", "init"],
    *["explain", "replay", "completion", "manual"],
    *[f"cache {name}" for name in ["stats", "list", "verify", "gc", "clear", "export", "import"]],
]


def statuses(report):
    return {(r["source"], r["target"].split(":")[0]): r["status"] for r in report["results"]}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_json(box, command):
    assert command in box.ktune("--help").stdout
    text = box.ktune(*command.split(), "--help").stdout
    assert f"Usage: ktune {command}" in text and "--json" in text
    assert "--nonsense" in box.json(*command.split(), "--nonsense", status=2)["error"]


def test_devices_lists_each_plugin_with_a_reason_if_it_has_none(survey):
    assert survey["devices"][-1]["id"] == "host"
    for plugin in survey["plugins"]:
        devices = [d for d in survey["devices"] if d["target"].startswith(plugin["name"] + ":")]
        assert plugin["usable"] == bool(devices) == (plugin["reason"] == "")


def test_the_core_links_no_vendor_library(box):
    plugins = list(BUILD.glob("lib/ktune/plugins/*.so"))
    assert plugins
    linked = box.run("ldd", KTUNE, BUILD / "lib/ktune/ktune-worker", *plugins).stdout
    assert "libktune.so" in linked
    for library in ["libcuda", "libnvrtc", "libamdhip", "libhiprtc", "libOpenCL", "libclang"]:
        assert library not in linked


def test_a_broken_plugin_is_listed_and_the_current_folder_is_not_searched(box):
    box.write("extra/ktune-junk.so", "not a library")
    box.write("ktune-here.so", "not a library")
    found = box.json("devices", env={"KTUNE_PLUGIN_PATH": ":extra", "KTUNE_DISABLE": "opencl"})
    reasons = {plugin["name"]: plugin["reason"] for plugin in found["plugins"]}
    assert "extra/ktune-junk.so" in reasons["junk"]
    assert "KTUNE_DISABLE" in reasons["opencl"]
    assert "here" not in reasons
    assert found["devices"][-1]["id"] == "host"


def test_the_kernels_build_for_gpus_that_are_absent(box, needs):
    needs("cuda", "hip")
    command = ["build", ROOT / "kernels", "--target", "cuda:sm_90", "--target", "hip:gfx90a"]
    first = box.json(*command)
    assert (first["compiled"], first["cached"], first["failed"]) == (22, 0, 0)
    second = box.json(*command, env={"KTUNE_LIBCLANG": "absent"})
    assert (second["compiled"], second["cached"], second["failed"]) == (0, 22, 0)


def test_backends_can_name_targets(box, needs):
    needs("cuda")
    box.write("fill.cu", FILL)
    table = """[kernel.fill]
source = "fill.cu"
sizes = [{ n = 64 }]
range = ["n"]
args = { x = { count = "n" } }
backends = ["cuda:sm_90", "host:%s"]"""
    box.write("ktune.toml", table % "absent")
    places = ["--target=cuda:sm_80", "--target=cuda:sm_90", "--device=host"]
    results = box.json("build", ".", *places)["results"]
    assert {r["target"]: r["status"] for r in results if r["status"] != "skipped"} == {
        "cuda:sm_90": "compiled"
    }
    reason = "its `backends` are cuda:sm_90, host:absent"
    assert [r["reason"] for r in results if r["status"] == "skipped"] == [reason] * 2
    assert (
        box.json("inspect", ".", "--target=cuda:sm_80")["results"][0]["kernels"][0]["name"]
        == "fill"
    )
    assert reason in box.ktune("tune", ".", status=2).stderr
    assert reason in box.ktune("run", ".", status=2).stderr

    # A device need not prefer the target.
    box.write("ktune.toml", table % "x86-64")
    assert box.json("run", ".")["kernel"] == "fill"


def test_one_bad_kernel_does_not_stop_the_others(box):
    box.write("k/bad.cl", "kernel void bad(read_only image2d_t photo) {}")
    box.write("k/good.cu", FILL)
    box.write("k/nested/wrong.c", "void wrong(int* x) {\n  x[0] = ;\n}")
    box.write("k/none.cu", "__device__ int helper() { return 1; }")
    box.write("k/unlisted.cpp", "this is never read")
    box.write("k/fragments/part.cu", "__global__ void part() { needs_more(); }")
    manifest = 'exclude = ["fragments/*"]\n[kernel.wrong]\nsource = "nested/wrong.c"'
    box.write("k/ktune.toml", manifest)
    report = box.json("build", "k", status=1)
    assert statuses(report) == {
        ("k/bad.cl", "host"): "failed",
        ("k/good.cu", "host"): "compiled",
        ("k/nested/wrong.c", "host"): "failed",
        ("k/none.cu", "host"): "skipped",
    }
    assert "k/bad.cl:1: error: an image is outside" in report["results"][0]["reason"]
    assert report["results"][1]["kernels"] == ["fill"]
    assert "k/nested/wrong.c:2:" in box.ktune("build", "k", status=1).stderr


def test_a_source_fails_where_it_is_native_and_is_skipped_elsewhere(box, needs):
    needs("cuda")
    box.write("ptx.cu", '__global__ void k(int* x) { asm("mov.u32 %0, %%smid;" : "=r"(*x)); }')
    box.write("inc/deep.h", "// one\n// two\nint broken(;\n")
    box.write("bad.cu", '#include "deep.h"\n' + FILL)
    places = ["--target", "cuda:sm_80", "--device", "host"]
    report = box.json("build", "ptx.cu", "bad.cu", "-Iinc", *places, status=1)
    assert statuses(report) == {
        ("bad.cu", "host"): "skipped",
        ("bad.cu", "cuda"): "failed",
        ("ptx.cu", "host"): "skipped",
        ("ptx.cu", "cuda"): "compiled",
    }
    assert "inc/deep.h(3)" in report["results"][1]["reason"]


def test_a_syntax_error_is_shown_whole_where_only_another_back_end_was_asked(box):
    box.write("k.cu", "__global__ void k(int* x) {\n  first_mistake;\n  second_mistake;\n}")
    error = box.ktune("build", "k.cu", status=1).stderr
    assert "k.cu:2:" in error and "second_mistake" in error and "Choose a device" not in error


def test_variants_and_macros_from_the_command_line(box):
    box.write("k.cu", "__global__ void k(int* x) { x[0] = A * B + C; }")
    manifest = '[kernel.k]\nsource = "k.cu"\nvariants = { A = [1, 2], B = "range(3)" }'
    box.write("ktune.toml", manifest)
    assert box.json("build", ".", "-DC=5", "-D", "A=2")["compiled"] == 3
    report = box.json("build", ".", "-D C=5", "-j1")
    assert (report["compiled"], report["cached"]) == (3, 3)


def test_a_file_with_a_table_has_its_other_kernels_built_too(box):
    box.write("k.cu", "template <class T> __global__ void t(T* x) { *x = 1; }\n" + FILL)
    box.write("ktune.toml", '[kernel.t]\nsource = "k.cu"\nentry = "t<double>"')
    assert box.json("build", "k.cu")["results"][0]["kernels"] == ["t", "fill"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere"], "nowhere: no such file"),
        (["k.cu", "--device", "host:3"], "host:3"),
        (["k.cu", "--device", "hots"], 'did you mean "host"'),
        (["k.cu", "--target", "sm_90"], "such as cuda:sm_90"),
        (["k.cu", "--target", "host:z80"], "z80"),
        (["k.cu", "--target", "cuda:sm_77"], "sm_77"),
        (["k.cu", "--target", "hip:gfx999"], "gfx999"),
        (["k.cu", "--kernel", "fil"], 'did you mean "fill"'),
        (["k.cu", "-j", "many"], "--jobs"),
        (["k.cu", "--budget", "3"], "needs --tune"),
        ([], "missing PATH"),
    ],
)
def test_bad_usage_is_named(box, arguments, words):
    box.write("k.cu", FILL)
    assert words in box.ktune("build", *arguments, status=2).stderr


def test_building_nothing_is_not_success(box):
    box.write("empty/notes.txt", "")
    assert "nothing was built" in box.ktune("build", "empty", status=1).stderr


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(box):
    box.write("k.cu", FILL)
    assert "####] 1/1 k.cu" in box.on_terminal("build", "k.cu")
    assert box.ktune("build", "k.cu").stderr == ""
