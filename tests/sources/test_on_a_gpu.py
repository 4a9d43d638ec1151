"""What each compiler makes is loaded, tuned and launched."""

import pytest

from cache.cache_kit import expect, kernel
from deployment.shipping import NO_COMPILERS
from tuner_kit import column, tune

SHIPPED = NO_COMPILERS | {"KTUNE_CACHE": "off", "KTUNE_BUNDLES": "app.ktune"}
TABLE = """
    [kernel.value]
    source = "k.cu"
    range = [1]
    block = [1]
    args = { out = { count = 1 } }
"""


@pytest.fixture
def gpu(box, survey):
    for device in survey["devices"]:
        if device["id"].startswith("cuda"):
            box.env["KTUNE_DEVICE"] = device["id"]
            return device
    pytest.skip("there is no NVIDIA GPU")


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(
    "source",
    [
        "static __global__ void value(double* out) { *out = N; }",
        "namespace { __global__ void value(double* out) { *out = N; } }",
        "__device__ double n = N;\n__global__ void value(double* out) { *out = n; }",
        "void value();\n__global__ void value(double* out) { *out = N; }",
    ],
    ids=["static", "unnamed namespace", "variable", "overloaded"],
)
def test_a_programs_kernel_runs_from_the_cache_and_a_bundle(box, source):
    host = "int main() { std::vector<double> v(1); value<<<1, 1>>>(v.data()); }"
    box.write("k.cu", f"#include <vector>\n#define N 1\n{source}\n{host}")
    box.write("ktune.toml", TABLE + "    defines = { N = 7 }")
    expect(box, 7, compiled=1)
    box.ktune("cache", "export", "app.ktune")
    expect(box, 7, compiled=0, env=SHIPPED)


@pytest.mark.parametrize("host", ["", "#include <vector>"], ids=["nvrtc", "nvcc"])
def test_a_guard_gives_one_result_cold_tuned_and_shipped(box, gpu, host):
    if gpu["target"] != "cuda:sm_90":
        pytest.skip("there is no Hopper GPU")
    guard = "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n#define R 16\n#else\n#define R 0\n#endif"
    box.write("k.cu", kernel("R + 0 * N", f"{host}\n#define N 2\n{guard}"))
    box.write("ktune.toml", TABLE + '    tune = { N = [1, 2], cache_config = ["PREFER_NONE"] }')
    expect(box, 16, compiled=1)
    assert "wrong_result" not in column(tune(box), "status")
    expect(box, 16, compiled=0)
    box.ktune("build", ".", "--target", "cuda:sm_90")
    box.ktune("cache", "export", "app.ktune")
    expect(box, 16, compiled=0, env=SHIPPED)
