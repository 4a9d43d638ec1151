"""Scripts for Kernel Tuner, on real devices. Kernels that read blockDim share one compile."""

import json
import re
import sys
from contextlib import nullcontext
from unittest import mock

import numpy as np
import pytest

ktune = pytest.importorskip("ktune")

from ktune.kernel_tuner import file_utils, run_kernel, strategies, tune_kernel, util  # noqa: E402
from ktune.kernel_tuner._arguments import Arguments  # noqa: E402
from ktune.kernel_tuner._formulas import BLOCK_NAMES, Geometry  # noqa: E402
from ktune.kernel_tuner._program import Program  # noqa: E402
from ktune.kernel_tuner._source import Source  # noqa: E402
from ktune.kernel_tuner.accuracy import AccuracyObserver, TunablePrecision  # noqa: E402
from ktune.kernel_tuner.kernelbuilder import PythonKernel  # noqa: E402
from ktune.kernel_tuner.observers import BenchmarkObserver  # noqa: E402
from ktune.kernel_tuner.observers.nvml import NVMLObserver  # noqa: E402

SOURCE = """
__constant__ float weights[4];
__global__ void add(float* c, const float* a, unsigned n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] += a[i];
}
__global__ void shape(int* out) {
  out[0] = gridDim.x, out[1] = gridDim.y, out[2] = gridDim.z, out[3] = blockDim.x;
  out[4] = blockDim.y;
}
__global__ void weigh(float* out) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = weights[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}
__global__ void idle(float* out) {}
"""
N = 1000
BLOCKS = {"block_size_x": [32, 64, 128]}


@pytest.fixture(autouse=True)
def own_session(session, monkeypatch, tmp_path):
    monkeypatch.setattr("ktune._default.default_session", lambda: session)
    monkeypatch.setenv("KTUNE_DEVICE", "host")
    monkeypatch.setenv("KTUNE_CACHE", str(tmp_path / "cache.db"))
    monkeypatch.chdir(tmp_path)


def data():
    return [np.ones(N, np.float32), np.arange(N, dtype=np.float32), np.int32(N)]


def tune_add(tune_params=BLOCKS, **options):
    return tune_kernel("add", SOURCE, N, data(), tune_params, **options)


def test_each_configuration_has_a_time_and_nothing_is_changed_or_recorded(session, capsys):
    arguments = data()
    results, env = tune_kernel(
        "add",
        SOURCE,
        N,
        arguments,
        {"block_size_x": [32, 64, 4096], "unused": np.arange(2)},
        answer=[arguments[1] + 1, None, None],
        metrics={"rate": lambda p: 1 / p["time"], "twice": "2 * rate"},
        objective="twice",
        objective_higher_is_better=True,
        iterations=3,
    )
    assert [(r["block_size_x"], r["unused"]) for r in results] == [
        (32, 0),
        (32, 1),
        (64, 0),
        (64, 1),
    ]
    for result in results:
        assert len(result["times"]) == 3
        assert result["time"] == pytest.approx(np.mean(result["times"])) and result["time"] > 0
        assert result["twice"] == pytest.approx(2 / result["time"])
    assert env["best_config"] is util.get_best_config(results, "time")
    assert env["total_benchmark_time"] == pytest.approx(sum(r["benchmark_time"] for r in results))
    assert (arguments[0] == 1).all()
    assert [record for record in session.records() if record.kernel == "add"] == []

    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == f"Using: {env['device_name']}"
    assert re.fullmatch(
        r"block_size_x=32, unused=0, time=\d+\.\d{3}ms, rate=\S+, twice=\S+", lines[1]
    )
    assert lines[-2] == "BEST PERFORMING CONFIGURATION FOR OBJECTIVE twice:"


def test_a_wrong_answer_raises_and_with_none_the_results_may_differ(capsys):
    short = {"grid_div_x": ["block_size_x", "cut"], "quiet": True}
    space = {"block_size_x": [32], "cut": [1, 2]}
    with pytest.raises(RuntimeError, match="verification failed for: block_size_x=32, cut=2") as e:
        tune_add(space, answer=[data()[1] + 1, None, None], **short)
    assert "element 512 is 1.0 in place of 513.0" in e.value.__notes__[0]
    assert len(tune_add(space, **short)[0]) == 2
    assert len(tune_kernel("idle", SOURCE, N, [np.zeros(N, "f")], BLOCKS, quiet=True)[0]) == 3
    assert capsys.readouterr().out == ""


def test_verify_sees_the_outputs_that_have_an_answer():
    def verify(answer, outputs, atol):
        assert (outputs[1:], atol) == ([None, None], 0.5)
        return outputs[0].sum() == answer[0]

    tune_add(answer=[N * (N + 1) / 2, None, None], verify=verify, atol=0.5)
    with pytest.raises(RuntimeError, match="verification failed"):
        tune_add(verify=lambda answer, outputs: outputs[1][5] != 5)


@pytest.mark.parametrize(
    ("size", "params", "options", "shape"),
    [
        (1000, {}, {}, [1000, 1, 1, 256, 1]),
        ((100, 9, 2), {"block_size_x": 32, "block_size_y": 4}, {}, [4, 3, 2, 32, 4]),
        (("4 * t", np.int32(8)), {"BLOCK_SIZE_X": 2, "t": 3}, {}, [6, 8, 1, 2, 1]),
        (lambda p: (p["w"], 7), {"w": 9, "b": 2}, {"block_size_names": ["b"]}, [5, 7, 1, 2, 1]),
        (99, {"block_size_x": 10}, {"grid_div_x": ["block_size_x / 4", 2]}, [25, 1, 1, 10, 1]),
        (99, {"t": 10}, {"grid_div_x": lambda p: p["t"] / 4}, [40, 1, 1, 256, 1]),
        (7, {"block_size_x": 4}, {"grid_div_x": []}, [7, 1, 1, 4, 1]),
    ],
)
def test_the_shape_of_a_launch(size, params, options, shape):
    [out] = run_kernel("shape", SOURCE, size, [np.zeros(5, np.int32)], params, **options)
    assert out.tolist() == shape


def test_constant_and_shared_memory():
    options = {
        "cmem_args": {"weights": np.array([1, 2, 3], np.float32)},
        "smem_args": {"size": "4 * block_size_x"},
    }
    out = [np.zeros(3, np.float32)]
    assert run_kernel("weigh", SOURCE, 3, out, {"block_size_x": 3}, **options)[0].tolist() == [
        3,
        2,
        1,
    ]
    options["smem_args"] = {"size": lambda p: p["room"]}
    space = {"threads": [3, 1 << 20], "room": [12, 1 << 30]}
    results, env = tune_kernel(
        "weigh", SOURCE, 3, out, space, block_size_names=["threads"], **options
    )
    errors = [type(result.get("__error__")) for result in results]
    assert errors == [type(None), util.RuntimeFailedConfig, util.InvalidConfig, util.InvalidConfig]
    assert env["best_config"] is results[0]


def test_arrays_are_passed_as_bytes_and_keep_their_shape():
    c = np.asfortranarray(np.ones((2, 3), np.float32))
    bits = np.arange(6, dtype=np.float32).view(np.int32)
    with pytest.warns(UserWarning, match="a is a const float.*int32"):
        got = run_kernel("add", SOURCE, 6, [c, bits, np.int32(6)], {"block_size_x": 2})
    assert got[0].tolist() == [[1, 3, 5], [2, 4, 6]]
    assert got[2] == 6 and (c == 1).all()


@pytest.mark.parametrize(
    "source",
    [
        "__device__ int next; __global__ void k(int* y) { *y = ++next; }",
        "__global__ void k(int* y) { static int next; *y = ++next; }",
        'extern "C" float k(int* y) { static int next; *y = ++next; return 1; }',
    ],
)
def test_each_run_starts_with_the_sources_own_variables(source):
    for _ in range(2):
        assert run_kernel("k", source, 1, [np.zeros(1, np.int32)], {"block_size_x": 1})[0] == 1


def test_tensors_come_back_as_tensors():
    torch = pytest.importorskip("torch")
    arguments = [torch.ones(N), torch.arange(N, dtype=torch.float32), np.int32(N)]
    tune_kernel("add", SOURCE, N, arguments, BLOCKS, answer=[arguments[1] + 1, None, None])
    assert torch.equal(run_kernel("add", SOURCE, N, arguments, {})[0], arguments[1] + 1)


def test_macros_files_templates_and_options(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/base.cuh").write_text("constexpr int base = 10 * step;\n")
    (tmp_path / "k.cu").write_text(
        """
        #include "base.cuh"
        #undef step
        #define step 5
        template <class T, int EXTRA>
        __global__ void k(T* out) {
          #pragma unroll loop_unroll_factor_k
          for (int i = 0; i < 1; ++i) out[0] = base + step + EXTRA + FROM_OPTION;
          out[1] = grid_size_x, out[2] = block_size_x, out[3] = block_size_y, out[4] = kernel_tuner;
        }"""
    )
    params = {"type": "int", "step": 2, "loop_unroll_factor_k": 0, "threads": 4, "block_size_x": 9}
    [out] = run_kernel(
        "k<type, 100 * step>",
        ["k.cu", "parts/base.cuh"],
        12,
        [np.zeros(5, np.int32)],
        params,
        block_size_names=["threads"],
        compiler_options=["-O3", "-arch=sm_52", "-D", "FROM_OPTION=1000"],
    )
    assert out.tolist() == [1225, 3, 9, 1, 1]


def test_a_code_generator_is_compiled_once_for_each_text(session):
    def generate(params):
        return f"__global__ void k(int* out) {{ *out = {params['value']} + TWICE; }}"

    def tune():
        seen = []
        tune_kernel(
            "k",
            generate,
            1,
            [np.zeros(1, np.int32)],
            {"value": [1, 2], "block_size_x": [1, 2]},
            lang="cupy",
            defines={"TWICE": lambda p: 2 * p["value"]},
            verify=lambda answer, outputs: not seen.append(outputs[0][0]),
        )
        return seen, session.stats().compiled - before

    before = session.stats().compiled
    assert tune() == ([3, 3, 6, 6], 2)
    assert tune() == ([3, 3, 6, 6], 2)


def test_a_source_that_does_not_compile_raises_with_its_own_line():
    with pytest.raises(ktune.CompileError, match=r"<source>:2\b"):
        tune_kernel(
            "k", "__global__ void k() {\n nonsense(block_size_x); }", 1, [], {"block_size_x": [1]}
        )


def test_a_c_function_gives_its_own_time():
    source = 'extern "C" float f(float* y, int n) { y[n] = WAY; return 0.25f * WAY; }'
    results, _ = tune_kernel("f", source, 1, [np.zeros(2, "f"), np.int32(1)], {"WAY": [3]})
    assert results[0]["time"] == 0.75


def test_opencl_compares_large_outputs_on_the_device(pocl, monkeypatch):
    monkeypatch.setenv("KTUNE_DEVICE", pocl)
    source = """__kernel void copy(__global float* y, __global const float* x) {
      y[get_global_id(0)] += x[get_global_id(0)]; }"""
    x = np.linspace(1, 2, 1 << 18, dtype=np.float32)

    def tune(error, got=1.0):
        x[-1] = got
        answer = np.append(x[:-1], 1 + error)
        arguments = [np.zeros_like(x), x]
        space = {"block_size_x": [64], "again": [0, 1]}
        return tune_kernel("copy", source, x.size, arguments, space, answer=[answer, None])

    for error, got in (0, 1), (1.09e-5, 1), (np.nan, np.nan), (np.inf, np.inf):
        assert tune(error, got)[1]["best_config"]["time"] > 0
    for error, got in (1.11e-5, 1), (0, np.nan), (0, np.inf), (1e300, np.inf):
        with pytest.raises(RuntimeError, match="verification failed"):
            tune(error, got)

    monkeypatch.delenv("KTUNE_DEVICE")
    [doubled, _] = run_kernel("copy", source, 64, [x[:64], x[:64]], {"block_size_x": 64})
    assert (doubled == 2 * x[:64]).all()
    with pytest.raises(ValueError, match="platform=99"):
        run_kernel("copy", source, 64, [x, x], {}, platform=99)


def test_a_cache_file_is_resumed_and_simulated(tmp_path):
    first, _ = tune_add({"block_size_x": [32, 64]}, cache="c")
    path = tmp_path / "c.json"
    assert list(json.loads(path.read_text())["cache"]) == ["32", "64"]
    path.write_text(path.read_text()[:-40])  # As if it had been killed.
    results, _ = tune_add(cache=path)
    assert (results[0]["times"], results[0]["benchmark_time"]) == (first[0]["times"], 0)
    assert results[1]["benchmark_time"] > 0

    again, env = tune_kernel("add", "", N, [], BLOCKS, cache="c", simulation_mode=True)
    assert [r["time"] for r in again] == [r["time"] for r in results] and env["simulation"]
    with pytest.raises(ValueError, match="kernel_name add, and not idle"):
        tune_kernel("idle", SOURCE, N, data()[:1], BLOCKS, cache="c")

    file_utils.store_output_file("out/t4", results, BLOCKS)
    row = json.loads((tmp_path / "out/t4.json").read_text())["results"][2]
    assert row["configuration"] == {"block_size_x": 128} and row["invalidity"] == "correct"


def test_strategies():
    space = {"block_size_x": [128], "u": range(30), "v": range(30)}
    options = {"metrics": {"loss": "abs(u - 21) + abs(v - 5)"}, "objective": "loss", "seed": 1}
    options |= {"iterations": 1, "quiet": True}
    results, _ = tune_add(space, strategy="random_sample", **options)
    assert len({(r["u"], r["v"]) for r in results}) == len(results) == 90

    limits = {"max_fevals": 50, "x0": [128, 3, 4]}
    results, env = tune_add(space, strategy=strategies.pso, strategy_options=limits, **options)
    assert len({(r["u"], r["v"]) for r in results}) == len(results) == 50
    assert (results[0]["u"], results[0]["v"]) == (3, 4)
    assert env["best_config"]["loss"] <= 1  # At random, one search in four gets so near.

    results, _ = tune_add(space, strategy="mls", strategy_options={"time_limit": 1e-9}, **options)
    assert len(results) == 1


def test_several_objectives_give_a_front():
    space = {"block_size_x": [32, 64, 128], "waste": [0, 1]}
    metrics = {"gain": "block_size_x", "cost": "block_size_x + waste"}
    _, env = tune_add(space, metrics=metrics, objectives={"gain": True, "cost": False})
    assert [result["cost"] for result in env["best_config"]] == [32, 64, 128]


def test_observers_and_tuned_precisions():
    class Counter(BenchmarkObserver):
        def register_configuration(self, params):
            self.count = 0

        def after_finish(self):
            self.count += 1

        def get_results(self):
            return {"launches": self.count}

    source = "template <class T> __global__ void third(T* y) { *y /= 3; }"
    results, _ = tune_kernel(
        "third<real>",
        source,
        1,
        [TunablePrecision("real", np.ones(1))],
        {"block_size_x": [1], "real": ["float", "double"]},
        answer=[np.array([1 / 3])],
        observers=[Counter(), AccuracyObserver("max abs error")],
    )
    single = abs(float(np.float32(1 / 3)) - 1 / 3)
    assert [(r["error"], r["launches"]) for r in results] == [(single, 7), (0, 7)]


def test_a_python_kernel_keeps_what_is_no_input():
    add = PythonKernel("add", SOURCE, N, data(), {}, [False, True, True], [True, False, False])
    add(*data())
    [c] = add(None, np.full(N, 2, np.float32), np.int32(2))
    assert c[:3].tolist() == [3, 4, 3]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"texmem_args": {"tex": np.ones(2)}}, NotImplementedError, "texmem_args"),
        ({"lang": "Fortran"}, NotImplementedError, "Fortran"),
        ({"lang": "C", "compiler": "nvc++"}, NotImplementedError, "nvc"),
        ({"strategy": object()}, NotImplementedError, "your own strategy"),
        ({"tune_params": {"nvml_gr_clock": [1]}}, NotImplementedError, "nvml_gr_clock"),
        ({"strategy": "annealing"}, ValueError, "no strategy 'annealing'"),
        ({"strategy_options": {"fraction": 1}}, ValueError, "fraction"),
        ({"objective": "speed"}, ValueError, "objective_higher_is_better"),
        ({"objective": "GB/s"}, KeyError, "GB/s is no metric"),
        ({"restrictions": ["blok > 1"]}, NameError, "blok"),
        ({"answer": [None]}, TypeError, "has 1 items"),
        ({"answer": [np.ones(5), None, None]}, ValueError, "has 5 elements"),
        ({"answer": [np.ones(N, int), None, None]}, TypeError, "is int64"),
    ],
)
def test_errors_name_their_cause(options, error, words):
    with pytest.raises(error, match=words):
        tune_add(**options)


def test_energy_is_power_times_time(monkeypatch):
    nvml = mock.Mock(
        **{"nvmlDeviceGetPowerUsage.return_value": 250_000},
        **{"nvmlDeviceGetTemperature.return_value": 60},
    )
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    observer = NVMLObserver(["nvml_energy", "temperature"], device=1, continuous_duration=0.001)
    for result in tune_add(observers=[observer])[0]:
        assert result["nvml_energy"] == pytest.approx(0.25 * result["time"])
        assert (
            result["temperature"] == result["pwr_temperature"] == 60 and "nvml_power" not in result
        )
    nvml.nvmlDeviceGetHandleByIndex.assert_called_once_with(1)


def test_a_source_with_a_library_sees_the_same_macros():
    source = """
    #include <math.h>
    #ifndef GUARDED
    #define GUARDED 1
    #endif
    #undef OWN
    #define OWN 7
    __global__ void k(int* out) {
      *out = 1000 * GUARDED + 100 * OWN + 10 * PLAIN + block_size_x;
    }"""
    space = {"GUARDED": [2], "OWN": [3], "PLAIN": [4], "block_size_x": [5, 6]}
    seen = []
    tune_kernel(
        "k", source, 1, [np.zeros(1, "i")], space, verify=lambda _, got: not seen.append(got[0][0])
    )
    assert seen == [2745, 2746]


def test_too_much_local_memory_is_skipped(pocl, monkeypatch):
    monkeypatch.setenv("KTUNE_DEVICE", pocl)
    source = """__kernel void k(__global char* y) {
      __local char staged[ROOM];
      staged[y[0]] = 1;
      barrier(CLK_LOCAL_MEM_FENCE);
      y[0] = staged[y[1]]; }"""
    small = ktune.get(ktune.Kernel.from_source(source, "k", defines={"ROOM": 2}, block=1))
    if small.resources.shared_bytes is None:
        pytest.skip("this PoCL does not tell a kernel's __local memory, and aborts on too much")
    space = {"block_size_x": [1], "ROOM": [2 * ktune.Device.select().info.limits.max_shared_bytes]}
    [result], _ = tune_kernel("k", source, 1, [np.zeros(2, np.int8)], space)
    assert isinstance(result["__error__"], util.ErrorConfig)


@pytest.mark.parametrize(("lang", "kib"), [("CUDA", 80), ("cupy", 80)])
def test_static_shared_memory_on_hopper(needs, lang, kib):
    """As far as it can be told with no GPU."""
    needs("cuda")
    text = "__global__ void k(int* y) { __shared__ int s[256 * KIB]; s[y[0]] = 1; y[0] = s[y[1]]; }"
    hopper = mock.Mock(target="cuda:sm_90")
    hopper.info = mock.Mock(backend="cuda", targets=["cuda:sm_90", "cuda:sm_90a"])
    geometry = Geometry(1, (None, None, None), BLOCK_NAMES, None)
    source = Source("k", text, lang, None, None, ["-O3", "-arch=sm_52", "-Xptxas", "-O2,-v"])
    program = Program(source, geometry, hopper, Arguments(hopper, [], False), None, None)
    shape = geometry.shape({})
    fits = (lang, kib) == ("CUDA", 80)
    with nullcontext() if fits else pytest.raises(ktune.CompileError, match="too much shared"):
        assert program.compile(program.unit({"KIB": kib}, shape), shape.block).entry == "k"
