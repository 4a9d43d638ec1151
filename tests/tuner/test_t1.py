"""Problems in the T1 format, and kernels written for Kernel Tuner."""

import json
import struct

import pytest

from tuner_kit import column, tune, verdicts

BLUR = """
#ifndef kernel_tuner
#error The macro kernel_tuner is missing.
#endif
#define WIDTH 48
#define HEIGHT 16
__constant__ float weights[taps];

extern "C" __global__ void blur(float* result, float* image, int offset) {
  static_assert(grid_size_x == (WIDTH - 1) / (block_size_x * tile) + 1 && block_size_z == 1, "");
  const int y = blockIdx.y * block_size_y + threadIdx.y;
  for (int t = 0; t < tile; ++t) {
    const int x = (blockIdx.x * tile + t) * block_size_x + threadIdx.x;
    if (x >= WIDTH || y >= HEIGHT) return;
    float sum = offset;
    #pragma unroll loop_unroll_factor_k
    for (int k = 0; k < taps; ++k) sum += weights[k] * image[y * (WIDTH + taps - 1) + x + k];
    result[y * WIDTH + x] = sum;
  }
}
"""


def parameter(name, values, default):
    return {"Name": name, "Type": "int", "Values": values, "Default": default}


def vector(name, size, fill, value, **more):
    return {
        "Name": name,
        "Type": "float",
        "MemoryType": "Vector",
        "Size": size,
        "FillType": fill,
        "FillValue": value,
    } | more


def problem():
    return {
        "ConfigurationSpace": {
            "TuningParameters": [
                parameter("block_size_x", "[2**i for i in range(3, 5)]", 16),
                parameter("block_size_y", "[4]", [4]),
                parameter("tile", "[1, 2]", 1),
                parameter("taps", "[3]", 7),
                parameter("loop_unroll_factor_k", "[0, 3]", 3),
            ],
            "Conditions": [
                {"Expression": "8 < block_size_x * tile <= 16", "Parameters": []},
                {"Expression": "(tile == 1) == (loop_unroll_factor_k == 0)", "Parameters": []},
            ],
        },
        "KernelSpecification": {
            "Language": "CUDA",
            "CompilerOptions": ["-std=c++11"],
            "KernelName": "blur",
            "KernelFile": "source/blur.cu",
            "LocalSize": {"X": "block_size_x", "Y": "block_size_y", "Z": "1"},
            "GlobalSize": {"X": "262144 // block_size_x", "Y": "stale"},
            "ProblemSize": [48, 16],
            "GridDivX": ["block_size_x", "tile"],
            "Stream": None,
            "Arguments": [
                vector("output", "ProblemSize[0] * ProblemSize[1]", "Constant", 0.0, Output=1),
                vector("input", "(ProblemSize[0] + max(taps) - 1) * ProblemSize[1]", "Random", 1.0),
                {"Type": "int32", "MemoryType": "Scalar", "FillValue": 10.0},
                vector("weights", "max(taps)", "Constant", 2.0, MemType="Constant"),
            ],
        },
    }


def write(box, document, encoding="utf-8"):
    box.write("job/source/blur.cu", BLUR)
    box.write(
        "job/blur.json", json.dumps(document, indent=1).replace("\n", "\r\n").encode(encoding)
    )
    return "job/blur.json"


def test_a_file_is_tuned_as_it_is(box, needs):
    result = tune(box, path=write(box, problem(), "utf-8-sig"))
    assert (result["kernel"], result["range"], result["note"]) == ("blur", [48, 16], "")
    # The defaults break a condition, so the last of them gives way.
    assert result["default"]["config"] == {
        "block_size_x": 16,
        "block_size_y": 4,
        "tile": 1,
        "taps": 3,
        "loop_unroll_factor_k": 0,
    }
    assert (column(result, "tile"), verdicts(result)) == ([1, 2], ["ok", "ok"])
    ran = box.json("run", "job/blur.json", env={"KTUNE_COMPILE": "never"})
    assert (ran["config"], ran["grid"]) == (result["best"]["config"], [3, 4])

    needs("cuda")
    for pinned in (["-Dtile=1"], ["-Dtile=2", "-Dblock_size_x=8", "-Dloop_unroll_factor_k=3"]):
        built = box.ktune(
            "build", "job/blur.json", "--target", "cuda:sm_90", *pinned, env={"KTUNE_LOG": "info"}
        )
        assert "1 compiled" in built.stdout and "warning" not in built.stderr


@pytest.mark.parametrize(("divisors", "blocks"), [([], [3, 4]), ("", [3, 4]), (["1"], [3, 16])])
def test_no_divisors_stand_for_the_block(box, divisors, blocks):
    document = problem()
    document["KernelSpecification"] |= {"GridDivX": [], "GridDivY": divisors}
    assert box.json("run", write(box, document))["grid"] == blocks


def test_the_source_is_sought_where_kernel_tuner_seeks_it(box):
    document = {
        "ConfigurationSpace": {"TuningParameters": [parameter("A", "[1]", 1)]},
        "KernelSpecification": {
            "Language": "C",
            "KernelName": "mark",
            "KernelFile": "src/k.c",
            "LocalSize": {"X": 1},
            "GlobalSize": {"X": 1},
        },
    }
    box.write("hub/job/k.json", json.dumps(document))

    def put(folder, name="mark"):
        box.write(f"{folder}/src/k.c", f"#error found in <{folder}>\nvoid {name}(void) {{}}")

    def found():
        ran = box.ktune("build", "hub/job/k.json", status=1)
        return (ran.stdout + ran.stderr).partition("found in <")[2].partition(">")[0]

    put("hub")
    assert found() == "hub"
    put(".")
    assert found() == "."
    put("hub/job")
    assert found() == "."
    put(".", "another")
    assert found() == "hub/job"


def test_references_and_budgets_are_followed(box):
    document = problem() | {"Budget": [{"Type": "ConfigurationFraction", "BudgetValue": 0.5}]}
    kernel = document["KernelSpecification"]
    kernel["Arguments"][1] |= {"FillType": "Generator", "DataSource": "i % 50"}
    box.write(
        "job/right.bin", struct.pack("<768f", *[10 + 2 * (3 * x + 3) for x in range(48)] * 16)
    )
    reference = {"Name": "right", "TargetName": "output", "FillType": "BinaryRaw"}
    kernel["ReferenceArguments"] = [reference | {"DataSource": "right.bin"}]
    assert verdicts(tune(box, path=write(box, document, "utf-16"))) == ["ok"]

    kernel["ReferenceArguments"] = [reference | {"FillType": "Constant", "FillValue": 16}]
    result = tune(box, path=write(box, document), status=1)
    assert "element 1 is 22, and should be 16" in result["error"]


def test_opencl_with_its_own_names_for_the_block(box, pocl):
    source = """
        kernel void twice(global const float4* in, global float4* out, local float* spare) {
          spare[get_local_id(0)] = 2;
          out[get_global_id(0)] = in[get_global_id(0)] * spare[get_local_id(0)];
        }
    """
    box.write("twice.cl", source)
    document = {
        "ConfigurationSpace": {"TuningParameters": [parameter("GROUP", "[8, 32]", 32)]},
        "KernelSpecification": {
            "Language": "OpenCL",
            "CompilerOptions": ["-std=c++11"],
            "KernelName": "twice",
            "KernelFile": "twice.cl",
            "LocalSize": {"X": "GROUP"},
            "GlobalSize": {"X": "64"},
            "Arguments": [
                vector("a", 64, "Random", 1, Type="float4"),
                vector("b", 64, "Constant", 0, Type="float4"),
                {"Type": "float", "MemoryType": "Local", "Size": "GROUP"},
            ],
        },
    }
    box.write("twice.json", json.dumps(document))
    result = tune(box, "--device", pocl, path="twice.json")
    assert (column(result, "GROUP"), verdicts(result)) == ([32, 8], ["ok", "ok"])


def test_options_paths_and_further_keys_as_people_write_them(box):
    box.write("src/f.c", '#include "n.h"\nvoid f(int* x) { *x = A + B + C + N; }')
    box.write("my inc/deep/n.h", "#define N 1\n")
    document = {
        "$schema": "T1.json",
        "BenchmarkConfig": {"iterations": 1},
        "configurationspace": {
            "TuningParameters": [parameter("RATE", "[0.5, 2.0]", 2)],
            "Restrictions": ["RATE > 1"],
        },
        "KernelSpecification": {
            "Language": "C",
            "CompilerOptions": ["-std=c++11 -DA=1", "-I", "my inc\\deep", "-I. -DB=1", "-D", "C=1"],
            "KernelName": "f",
            "KernelFile": "src\\f.c",
            "Misc": {},
            "LocalSize": {"X": 1},
            "GlobalSize": {"X": 1},
            "Arguments": [vector("x", 1, "Constant", 0, Type="int32")],
        },
    }
    box.write("F.JSON", json.dumps(document).encode("utf-16"))
    ran = box.ktune("run", "F.JSON", "--json")
    assert json.loads(ran.stdout)["config"]["RATE"] == 2.0
    (warning,) = ran.stderr.splitlines()
    assert 'ConfigurationSpace: the unknown key "Restrictions" is ignored' in warning
    assert "would be lost" in box.ktune("tune", "F.JSON", "--output", "F.JSON", status=2).stderr


def test_a_space_is_counted_without_its_source_or_a_device(box):
    document = problem()
    document["ConfigurationSpace"] = {
        "TuningParameters": [
            parameter(name, "range(1, 41)", 1)
            for name in ("block_size_x", "block_size_y", "tile", "taps")
        ],
        "Conditions": [{"Expression": "taps % tile == 0"}],
    }
    box.write("alone.json", json.dumps(document))
    (space,) = box.json("space", "alone.json", env={"KTUNE_DEVICE": "none"})["results"]
    pairs = [(a, b) for a in range(1, 41) for b in range(1, 41)]
    valid = sum(x * y <= 1024 for x, y in pairs) * sum(b % a == 0 for a, b in pairs)
    assert (space["combinations"], space["valid"], space["sampled"]) == (40**4, valid, False)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"CUDA"', '"Vulkan"', "KernelSpecification.Language: ktune cannot compile Vulkan"),
        ('"KernelName"', '"Kernel"', "KernelSpecification: it has no KernelName"),
        ('"Conditions"', '"Conditons"', 'no key "Conditons" (did you mean "Conditions"?)'),
        ('"GridDivX"', '"Grid_Div_X"', 'no key "Grid_Div_X" (did you mean "GridDivX"?)'),
        ('"Default": 16', '"Defualt": 16', 'TuningParameters[0]: there is no key "Defualt"'),
        ('"FillValue": 2.0', '"FilValue": 2.0', 'Arguments[3]: there is no key "FilValue"'),
        ('"Stream"', '"GridDivX"', 'the key "GridDivX" twice'),
        ('"Stream": null', '"griddivx": 1', "it has GridDivX twice"),
        ('"Scalar"', '"Scaler"', 'MemoryType: it cannot be "Scaler" (did you mean "Scalar"?)'),
        ('"Name": "taps"', '"Name": "tile"', "TuningParameters[3]: tile is listed twice"),
        ('"[4]"', '"[0]"', "TuningParameters[1]: block_size_y must be a positive integer"),
        ('"X": "block_size_x"', '"X": "2 * block_size_x"', "LocalSize: block_size_x is a tuning"),
        ("-std=c++11", "-Dtile=2", "CompilerOptions: it defines tile, which is a tuning"),
        ('"KernelName": "blur"', '"KernelName": "blurr"', "KernelSpecification.KernelName: "),
        ('"Scalar"', '"Vector", "Size": 1', "takes the MemoryType Scalar"),
        ('"CUDA"', "“CUDA”", "curly quotes"),
        (
            "source/blur",
            "source\\\\Blur",
            "KernelFile: cannot read source/Blur.cu: no such file (did",
        ),
        ('"[1, 2]"', '"[1, 2"', "ConfigurationSpace.TuningParameters[2].Values"),
        ("x * tile <=", "x * tyle <=", 'Conditions[0].Expression: "8 < block_size_x * tyle'),
        ('"Random"', '"Script"', "Arguments[1].FillType"),
        ('"Stream": null,', '"Stream": ,', "blur.json:1: syntax error"),
        ("source/blur.cu", "blur.cu", "blur.cu"),
    ],
)
def test_a_wrong_file_says_where_and_why(box, old, new, complaint):
    box.write("source/blur.cu", BLUR)
    box.write("blur.json", json.dumps(problem()).replace(old, new))
    assert complaint in box.ktune("tune", "blur.json", status=2).stderr
