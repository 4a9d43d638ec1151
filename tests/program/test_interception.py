"""Real programs under the interceptor, which takes an NVIDIA GPU and nvcc."""

import json
import os
import shutil
from pathlib import Path

import pytest

from program_kit import advise

pytestmark = pytest.mark.skipif(
    os.environ.get("KTUNE_TEST_DEVICE") != "cuda", reason="it needs an NVIDIA GPU"
)
PLAIN = ["blend", "sum_rows<float, 1>", "transpose"]


def build(box, *flags, text=None):
    box.env["KTUNE_DEVICE"] = "cuda"
    shutil.copytree(Path(__file__).parent / "app", box.path / "src")
    if text:
        box.write("src/mixed.cu", text)
    box.run("nvcc", "-arch=native", "src/mixed.cu", "-o", "app", *flags)


def watch(box, *options, arguments=(), **keys):
    done = box.ktune(
        "capture", "--json", "--from", "src", *options, "--", "./app", *arguments, **keys
    )
    return {each["name"]: each for each in json.loads(done.stdout)["kernels"]}, done.stderr


@pytest.mark.parametrize(
    "flags", [[], ["-rdc=true", "--default-stream=per-thread", "-cudart=shared"]]
)
def test_kernels_are_captured_and_the_program_is_none_the_wiser(box, flags):
    build(box, *flags)
    kernels, said = watch(box, arguments=["7"], status=7)
    assert said == box.run("./app").stdout == "13\n17\n32\ncudaSuccess\n"
    assert sorted(name for name, each in kernels.items() if each["capture"]) == PLAIN
    assert all(each["launches"] == 1 and each["time_ms"] > 0 for each in kernels.values())
    assert sorted(advise(box, "--budget", "4")) == PLAIN


def test_launch_modes_are_replayed_and_graphs_are_listed(box):
    build(box, "-DWITH_MODES")
    names = ["-kreverse", "-knumber_clusters", "-kin_graph"]
    kernels, said = watch(box, "-DWITH_MODES", "-o", "ktune.toml", *names)
    assert said.startswith(box.run("./app").stdout)
    assert kernels["reverse"]["capture"] and kernels["number_clusters"]["capture"]
    assert "only within CUDA graphs" in kernels["in_graph"]["error"]
    manifest = (box.path / "ktune.toml").read_text()
    assert "cooperative = true" in manifest and "cluster = [2]" in manifest


def test_a_program_that_ends_abruptly_keeps_its_captures(box):
    build(box)
    kernels, _ = watch(box, "-k", "transpose", arguments=["3", "now"], status=3)
    assert kernels["transpose"]["capture"]


def test_too_much_memory_is_not_stored(box):
    build(box)
    kernels, said = watch(box, env={"KTUNE_CAPTURE_SIZE": "5000"})
    assert said.startswith(box.run("./app").stdout)
    assert "too much memory: 8.0 KiB" in kernels["blend"]["error"]
    assert "too much memory" in kernels["sum_rows<float, 1>"]["error"]


def test_libraries_are_listed_and_the_dearest_shape_is_kept(box):
    text = """
        #include <cublas_v2.h>
        #include <cub/device/device_reduce.cuh>
        __global__ void fill(float* x, int n) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) x[i] = i + n;
        }
        int main() {
          float* x;
          cudaMalloc(&x, 1 << 22);
          for (int n : {256, 65536, 512}) fill<<<n / 256, 256>>>(x, n);
          cublasHandle_t handle;
          cublasCreate(&handle);
          const float factor = 2;
          cublasSscal(handle, 4096, &factor, x, 1);
          size_t room = 1 << 20;
          return cub::DeviceReduce::Sum(x + (1 << 19), room, x, x + 8192, 4096);
        }
    """
    build(box, "-lcublas", text=text)
    kernels, _ = watch(box)
    assert kernels.pop("fill")["capture"].startswith("fill-65536-")
    assert {each["library"] for each in kernels.values()} == {"cuBLAS", "CUB"}
    assert not any(each["capture"] or each["error"] for each in kernels.values())


def test_a_kernel_that_waits_for_the_host_is_not_held_up(box):
    text = """
        __global__ void await(volatile int* flag) {
          for (long long start = clock64(); *flag == 0 && clock64() - start < 1LL << 33;) continue;
          flag[1] = flag[0];
        }
        int main() {
          volatile int* flag;
          cudaMallocHost((void**)&flag, 8);
          flag[0] = 0;
          await<<<1, 1>>>(flag);
          flag[0] = 9;
          cudaDeviceSynchronize();
          return flag[1];
        }
    """
    build(box, text=text)
    assert "pinned memory" in watch(box, status=9)[0]["await"]["error"]
