"""Finding the source of a stored launch, proving it, and saying what stands in the way."""

import json
import signal
import stat

import numpy as np
import pytest

from program_kit import Launch, Memory, capture, captures, program
from sandbox import KTUNE, wait_until

X = np.arange(256, dtype=np.float32)
SCALE = """
    __global__ void scale(float* out, const float* in, int n) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) out[i] = FACTOR * in[i];
    }
    void run(float* b, float* a, int n) { scale<<<(n + 63) / 64, 64>>>(b, a, n); }
"""


def scale(name="scale", **keys):
    return Launch(name, (4,), (64,), (Memory(0 * X, 2 * X), Memory(X), 256), **keys)


def test_the_file_whose_kernel_gives_the_programs_results_is_taken(box):
    box.write("src/a_old.cu", SCALE.replace("FACTOR", "3"))
    box.write("src/b_header.cu", "__global__ void scale(float*, const float*, int);")
    box.write("src/include/factor.h", "#define FACTOR 2")
    box.write("src/z/new.cu", "    #include <factor.h>" + SCALE)
    kernel = capture(box, scale())["scale"]
    assert kernel["source"] == "src/z/new.cu:2"
    path = box.path / kernel["capture"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert bytes(box.path) not in path.read_bytes()
    assert not list(box.path.glob(".ktune-*"))
    assert box.json("run", path)["grid"] == [4]


@pytest.mark.parametrize("form", ["command", "arguments"])
def test_flags_come_from_compile_commands(box, form):
    box.write("src/app.cu", '    #include "half.h"' + SCALE)
    box.write("the headers/half.h", "#define FACTOR (HALF + HALF)")
    box.write("build/flags.rsp", '-I"../the headers"')
    words = [
        "nvcc",
        "--options-file",
        "flags.rsp",
        "-D",
        "HALF=1",
        "-std",
        "c++17",
        "-Xcompiler",
        "-DHALF=7",
        "-O3",
    ]
    entry = {
        "directory": str(box.path / "build"),
        "file": "../src/app.cu",
        form: " ".join(words) if form == "command" else words,
    }
    box.write("build/compile_commands.json", json.dumps([entry]))
    assert capture(box, scale(), options=["-o", "ktune.toml"])["scale"]["capture"]
    manifest = (box.path / "ktune.toml").read_text()
    assert 'include = ["the headers"]\ndefines = { HALF = 1 }' in manifest
    assert 'options = { cuda = ["-std=c++17"] }' in manifest

    box.write("build/compile_commands.json", "[{")
    said = box.ktune("capture", "--from", "src", "--", "touch", "ran", status=2).stderr
    assert "compile_commands.json" in said and not (box.path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            SCALE.replace("FACTOR", "2.01f"),
            "src/app.cu:1 is stale, or needs other -D or -I: rebuilt",
        ),
        (SCALE.replace("FACTOR", "2").replace("int n", "long n"), "parameter n has 8 bytes there"),
        (SCALE.replace("scale", "other"), "no source under src defines it"),
        ("    #ifdef LATER" + SCALE + "    #endif", "though it is named in src/app.cu"),
        (
            '    #include "gone.h"' + SCALE,
            'the header "gone.h" is not found. Give its folder with -I',
        ),
    ],
)
def test_a_source_that_does_not_match_is_named(box, text, message):
    box.write("src/app.cu", text)
    assert message in capture(box, scale())["scale"]["error"]
    assert captures(box) == []


LINKED = """
    struct Table { const float* values; float* copy; int n; };
    namespace tables { __constant__ float bias; }
    __device__ float total;
    __global__ void add_up(const Table* table, float2 weights) {
      for (int i = 0; i < table->n; ++i) total += table->copy[i] = table->values[i] * weights.y;
      total += tables::bias;
    }
"""


TOTAL = 2 * X.sum() + 8


def linked(total=TOTAL, is_kept=True):
    copy = Memory(0 * X, 2 * X, address=0x7E00_0000_0000)
    values = Memory(X, address=copy.address + X.nbytes, is_kept=is_kept)
    table = Memory(np.array([values.address, copy.address, 256], dtype=np.uint64))
    variables = {
        "tables::bias": Memory(np.float32([7])),
        "total": Memory(np.float32([1]), np.float32([total])),
    }
    return Launch(
        "add_up", arguments=(table, (0.0, 2.0)), variables=variables, reached=(copy, values)
    )


def test_pointers_are_followed_and_variables_are_results(box):
    box.write("src/app.cu", LINKED)
    assert "the variable total" in capture(box, linked(total=5))["add_up"]["error"]
    assert "too much memory" in capture(box, linked(is_kept=False))["add_up"]["error"]
    assert capture(box, linked())["add_up"]["capture"]
    assert box.json("tune", *captures(box))["advice"][0]["changes"] == []


def test_only_the_kernels_that_matter_are_captured_and_the_rest_are_listed(box):
    box.write("src/app.cu", SCALE.replace("FACTOR", "2"))
    launches = [
        scale(summary={"time_ms": 10}),
        scale("gemm", summary={"time_ms": 69, "library": "cuBLAS", "stored": ""}),
        scale("huge", summary={"time_ms": 10, "needed_bytes": 3 << 30, "stored": ""}),
        scale(
            "recorded", summary={"time_ms": 10, "launches": 0, "graph_launches": 5, "stored": ""}
        ),
        scale("cheap"),
    ]
    command = program(box, *launches, script="echo $1; exit 5")
    done = box.ktune("capture", "--from", "src", "--", *command, "--json", status=5)
    assert done.stdout == "--json\n"
    rows = [line.split() for line in done.stderr.splitlines()[2:7]]
    assert rows[0] == ["gemm", "1", "69.000", "69.0%", "cuBLAS", "-"]
    assert rows[1][3:] == ["10.0%", "src/app.cu:1", *captures(box)]
    assert rows[4] == ["cheap", "1", "1.000", "1.0%", "-", "-"]
    assert "huge is not captured: it reaches too much memory: 3.0 GiB" in done.stderr
    assert "recorded is not captured: it is launched only within CUDA graphs" in done.stderr

    options = ["-k", "gemm", "-k", "scael", "--from", "src"]
    said = box.ktune("capture", *options, "--", *program(box, *launches)).stderr
    assert "it is cuBLAS's, and ktune leaves libraries alone" in said
    assert 'no kernel "scael" (did you mean "scale"?)' in said


def test_a_program_that_launches_nothing_keeps_its_status(box):
    assert (
        "did not get as far as using a GPU" in box.ktune("capture", "--", "false", status=1).stderr
    )
    assert "sh launched no kernel\n" in box.ktune("capture", "--", *program(box)).stderr
    said = box.ktune(
        "capture", "--", *program(box, error="it is busy", script="kill -9 $$"), status=137
    )
    assert "could not be watched: it is busy" in said.stderr


def test_bad_input_is_refused_before_the_program_runs(box):
    box.write("app", "")
    for options, env, message in [
        (["--from", "nowhere"], {}, "nowhere: No such file"),
        (["-I", "nowhere"], {}, "-I nowhere: no such folder"),
        (["-k", "scale@0"], {}, "@ must be followed by a launch's number"),
        (["-o", "out"], {}, "the name of a manifest"),
        ([], {"KTUNE_CAPTURE_SIZE": "much"}, "KTUNE_CAPTURE_SIZE"),
        ([], {"KTUNE_CAPTURE_DIR": "app/below"}, "cannot write to"),
    ]:
        assert (
            message
            in box.ktune("capture", *options, "--", "touch", "ran", env=env, status=2).stderr
        )
    said = box.ktune("capture", "--", "touch", "ran", env={"KTUNE_CUPTI": "/none"}, status=1).stderr
    assert "KTUNE_CUPTI" in said and not (box.path / "ran").exists()
    assert 'did you mean "./app"?' in box.ktune("capture", "--", "app", status=2).stderr


def test_a_signal_reaches_the_program_and_no_data_is_left_behind(box):
    box.write("src/app.cu", SCALE.replace("FACTOR", "2"))
    for number, status, count in [(signal.SIGKILL, -9, 0), (signal.SIGTERM, 143, 1)]:
        command = program(box, scale(), script=f"touch started{count}; exec sleep 3 >&- 2>&-")
        with box.start(KTUNE, "capture", "--from", "src", "--", *command) as process:
            wait_until((box.path / f"started{count}").exists)
            process.send_signal(number)
            process.communicate()
        wait_until(lambda: not list(box.path.glob(".ktune-*")))
        assert (process.returncode, len(captures(box))) == (status, count)
