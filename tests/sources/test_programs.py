"""Whole programs, as the vendors' compilers take them."""

import hashlib
import shutil

import pytest

from cache.cache_kit import App, expect, kernel, select
from deployment.shipping import NO_COMPILERS
from sandbox import NEVER

CUDA = ("--target", "cuda:sm_90")
HIP = ("--target", "hip:gfx90a")
PLAIN = "__global__ void k(float* y) { y[0] = 1; }\n"
PROGRAM = """
    #include <chrono>
    #include <vector>
    #define TILE 32
    namespace {
    template <class T, int N> __global__ void scale(T* y, char c, double d) { y[0] = N; }
    }
    static __global__ void clear(float* y) { y[TILE] = 0; }
    int main() {
      std::vector<float> host(4);
      scale<float, TILE><<<1, TILE>>>(host.data(), 'c', 1);
      scale<int, 2><<<1, 1>>>(nullptr, 'c', 1);
      clear<<<1, 1>>>(host.data());
    }
"""


@pytest.fixture
def cuda(box, needs):
    needs("cuda")
    if not shutil.which("nvcc"):
        pytest.skip("there is no nvcc")


@pytest.fixture
def hip(box, needs):
    needs("hip")
    if not shutil.which("hipcc"):
        pytest.skip("there is no hipcc")


def compilers(box):
    return sorted(entry["compiler"].split()[0] for entry in box.json("cache", "list")["entries"])


def kernels(box, *arguments):
    (source,) = box.json("inspect", *arguments)["results"]
    return {each["name"]: each for each in source["kernels"]}


@pytest.mark.parametrize(
    ("backend", "file", "target"), [("cuda", "k.cu", CUDA), ("hip", "k.hip", HIP)]
)
def test_a_program_is_built_in_the_instances_that_it_launches(box, request, backend, file, target):
    request.getfixturevalue(backend)
    box.write(file, PROGRAM)
    report = box.json("build", file, *target)
    assert report["compiled"] == 1
    assert sorted(report["results"][0]["kernels"]) == ["clear", "scale<float, 32>", "scale<int, 2>"]
    scale = kernels(box, file, *target)["scale<float, 32>"]
    assert [parameter["offset"] for parameter in scale["parameters"]] == [0, 8, 16]
    assert scale["resources"]["registers"] > 0
    assert scale["launches"][0]["constant_block"] == [32, 1, 1]

    box.ktune("cache", "export", "app.ktune")
    shipped = NO_COMPILERS | {"KTUNE_CACHE": "off", "KTUNE_BUNDLES": "app.ktune"}
    assert box.json("build", file, *target, "--check", env=shipped)["cached"] == 1
    box.ktune("build", file, *target, env={"KTUNE_CACHE": "other/cache.db"})
    payloads = (
        select(box.path / f"{name}/cache.db", "SELECT payload FROM binaries")
        for name in ("cache", "other")
    )
    assert len({hashlib.sha256(rows[0][0]).digest() for rows in payloads}) == 1


@pytest.mark.parametrize(
    ("source", "compiler"),
    [
        (PLAIN, "NVRTC"),
        (f"{PLAIN}int twice(int x) {{ return 2 * x; }}", "NVRTC"),
        ("__global__ void k(double* o) { int32_t i = 1; uint64_t j = 2; *o = i + j; }", "NVRTC"),
        (f"typedef unsigned long uint64_t;\n{PLAIN}", "NVRTC"),
        (
            "__global__ void k() { cudaGridDependencySynchronize();"
            "cudaTriggerProgrammaticLaunchCompletion(); }",
            "NVRTC",
        ),
        (
            "#include <type_traits>\n#include <utility>\n#include <array>\n"
            "#include <algorithm>\n#include <limits>\n"
            "__global__ void k(std::conditional_t<std::is_same_v<int, int>, float, char>* y) {\n"
            "  std::array<float, 2> a{};"
            "*y = std::min(std::move(a)[0], std::numeric_limits<float>::max()); }",
            "NVRTC",
        ),
        ("#include <tuple>\n__global__ void k(std::tuple<int, double>* y) {}", "nvcc"),
        (f"#include <cublas_v2.h>\n{PLAIN}", "nvcc"),
        (f"{PLAIN}void launch(float* y) {{ k<<<1, 1>>>(y); }}", "nvcc"),
        (f"{PLAIN}int main() {{ float* y; return cudaMallocHost(&y, 4); }}", "nvcc"),
        ("__global__ void k(int* y) { *y = __COUNTER__; }", "nvcc"),
    ],
    ids=[
        "plain",
        "helper",
        "int32_t",
        "own typedef",
        "dependent launch",
        "standard headers",
        "tuple",
        "cublas",
        "launch",
        "runtime",
        "no sign",
    ],
)
def test_the_source_chooses_its_compiler(box, cuda, source, compiler):
    box.write("k.cu", source)
    assert box.json("build", "k.cu", *CUDA)["results"][0]["kernels"] == ["k"]
    assert compilers(box) == [compiler]
    assert box.json("build", "k.cu", *CUDA, env=NEVER)["cached"] == 1


@pytest.mark.parametrize(
    "launcher", ["__device__ void k(int) {}", "void k(int n) { k<<<n, 1>>>(0, 1); }"]
)
@pytest.mark.parametrize(("backend", "target"), [("cuda", CUDA), ("hip", HIP)])
def test_a_kernel_may_share_its_name_with_another_function(box, request, backend, target, launcher):
    request.getfixturevalue(backend)
    box.write(
        "k.cu", f"__global__ void k(float* __restrict__ y, const int n) {{ *y = n; }}\n{launcher}"
    )
    assert box.json("build", "k.cu", *target)["results"][0]["kernels"] == ["k"]


@pytest.mark.parametrize(("backend", "target"), [("cuda", CUDA), ("hip", HIP)])
def test_instances_with_awkward_arguments(box, request, backend, target):
    request.getfixturevalue(backend)
    source = """
        enum Flags { A = 1, B = 2 };
        template <Flags F, unsigned char C, long long... L> __global__ void k() {}
        template <class T> __global__ void typed() {}
        struct Hidden {};
        void Hidden(int);
        void launch() {
          k<Flags(A | B), 200><<<1, 1>>>();
          k<A, 'a', 1, -9223372036854775807LL - 1><<<1, 1>>>();
          typed<struct Hidden><<<1, 1>>>();
        }
    """
    box.write("k.cu", source)
    assert box.json("build", "k.cu", *target)["results"][0]["kernels"] == [
        "k<(Flags)3, (unsigned char)200>",
        "k<A, 'a', 1, (-9223372036854775807LL - 1)>",
    ]


def test_a_named_cpp_file_with_kernels_is_a_source(box, hip):
    box.write("k.cpp", f"#include <hip/hip_runtime.h>\n{PLAIN}void f() {{ hipDeviceReset(); }}")
    assert box.json("build", "k.cpp", *HIP)["results"][0]["kernels"] == ["k"]


def test_hips_real_headers_are_understood(box, hip):
    source = """
        #include <hip/hip_runtime.h>
        template <class T> __global__ void k(T* y, uint16_t n) { y[blockIdx.x * blockDim.x] = n; }
        void launch(float* y, unsigned blocks) { k<<<blocks, 64U>>>(y, 1); }
    """
    box.write("k.hip", source)
    parameters = kernels(box, "k.hip", *HIP)["k<float>"]["parameters"]
    assert [each["type"] for each in parameters] == ["float *", "uint16_t"]


def test_init_keeps_the_block_that_the_file_launches(box, cuda):
    box.write("k.cu", PROGRAM)
    box.ktune("init")
    assert "block = [32]  # As line" in (box.path / "ktune.toml").read_text()
    assert box.json("build", ".", *CUDA)["failed"] == 0


def test_a_manifest_overrides_the_choice(box, cuda):
    box.write("k.cu", PLAIN)
    box.ktune("build", ".", *CUDA)
    box.write("ktune.toml", 'compiler = "nvcc"')
    box.ktune("build", ".", *CUDA)
    assert compilers(box) == ["NVRTC", "nvcc"]
    box.write("ktune.toml", 'compiler = "nvrtc"')
    box.write("k.cu", PROGRAM)
    assert (
        "it needs nvcc, but `compiler` is nvrtc" in box.ktune("build", ".", *CUDA, status=1).stderr
    )


@pytest.mark.parametrize("option", ["-Xcompiler=-fplugin=x.so", "-ccbin=sh", "-O$(id)"])
def test_nvcc_gets_no_option_that_runs_or_reads(box, cuda, option):
    box.write("k.cu", PLAIN)
    box.write("ktune.toml", f'compiler = "nvcc"\noptions = {{ cuda = ["{option}"] }}')
    assert "is refused" in box.ktune("build", ".", *CUDA, status=1).stderr


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_a_source_is_read_with_the_compilers_macros_and_headers(box, cuda, compiler):
    source = """
        #include <cuda.h>
        #include <cuda_fp8.h>
        #include <cooperative_groups.h>
        #if CUDA_VERSION >= 11000 && __CUDACC_VER_MAJOR__ >= 11 && !defined(__clang__)
        typedef double real;
        __global__ void newer(real* y, __nv_fp8_e5m2* small) {
          cooperative_groups::this_grid().sync();
        }
        #endif
        #ifdef __NVCC__
        __global__ void nvcc() {}
        #else
        __global__ void nvrtc() {}
        #endif
    """
    box.write("k.cu", source)
    box.write("ktune.toml", f'compiler = "{compiler}"')
    found = kernels(box, "k.cu")
    assert list(found) == ["newer", compiler]
    newer = found["newer"]
    assert newer["parameters"][0]["bytes"] == 8
    assert "e5m2" in [layout["format"] for layout in newer["layouts"]]
    assert newer["cooperates"]
    assert newer["syncs_grid"]


def test_only_a_kernel_that_may_sync_its_grid_is_cooperative(box, cuda):
    source = """
        #include <cooperative_groups.h>
        namespace cg = cooperative_groups;
        __device__ void meet(cg::thread_group group) { group.sync(); }
        __global__ void block() { meet(cg::this_thread_block()); }
        __global__ void grid() { meet(cg::this_grid()); }
        __global__ void strided(int* x, int n) {
          auto all = cg::this_grid();
          for (int i = all.thread_rank(); i < n; i += all.size()) x[i] = 1;
          cg::sync(all);
        }
    """
    box.write("k.cu", source)
    found = kernels(box, "k.cu")
    assert [name for name, kernel in found.items() if kernel["syncs_grid"]] == ["grid", "strided"]
    assert found["strided"]["strides_by_grid"] == [True, False, False]


def test_a_type_that_clang_takes_for_another_of_its_size_is_noticed(box, needs):
    needs("cuda")
    target = "cuda:sm_90"
    source = """
        #if __has_builtin(__builtin_nontemporal_load)
        typedef int T;
        #else
        typedef float T;
        #endif
        __global__ void k(TYPE x, double* out) { *out = x; }
    """
    box.write("k.cu", source)
    assert box.json("build", ".", "--target", target, "-DTYPE=float")["compiled"] == 1
    said = box.ktune("build", ".", "--target", target, "-DTYPE=T", status=1).stderr
    assert "other parameter types than Clang" in said


def test_the_host_compilers_macros_choose_a_type(box):
    own = "#if defined(__OPTIMIZE__) && __STDC_HOSTED__\ntypedef double real;\n"
    own += "#else\ntypedef float real;\n#endif"
    box.write("k.cu", f"{own}\n__global__ void value(real* out) {{ *out = 3; }}")
    expect(box, 3, compiled=1)


@pytest.mark.parametrize(
    ("backend", "file", "target"), [("cuda", "k.cu", CUDA), ("hip", "k.hip", HIP)]
)
def test_a_header_that_only_the_second_compiler_read_is_watched(
    box, request, backend, file, target
):
    request.getfixturevalue(backend)
    header = box.write("system.h", "constexpr int value = 1;")
    box.write(file, f"#include <vector>\n#include_next <{header}>\n{PLAIN}")
    assert box.json("build", file, *target)["compiled"] == 1
    assert box.json("build", file, *target)["compiled"] == 0
    header.write_text("constexpr int value = 2;")
    assert box.json("build", file, *target)["compiled"] == 1


@pytest.mark.parametrize("nested", [False, True])
def test_an_embedded_file_is_watched(box, nested):
    data = box.write("table.bin", "1")
    line = f'.incbin "{data}"'
    if nested:
        line = f'.include "{box.write("more.s", line + chr(10))}"'
    quoted = line.replace('"', '\\"')
    source = f"""
        __asm__(".section .rodata\\ntable: {quoted}\\n.text");
        extern const char table[] __attribute__((visibility("hidden")));
        void value(double* out) {{ *out = table[0] - '0'; }}
    """
    box.write("k.c", source)
    expect(box, 1, compiled=1, command="k.c")
    expect(box, 1, compiled=0, command="k.c")
    data.write_text("2")
    with App(box) as app:
        assert app.ask("k.c") == "2"
        data.write_text("34")
        assert app.ask("k.c") == "3"


def test_an_embedded_file_is_watched_on_hip(box, needs):
    needs("hip")
    data = box.write("table.bin", "1234")
    box.write("k.hip", f'__global__ void k() {{ asm volatile(".incbin \\"{data}\\""); }}')
    assert [box.json("build", "k.hip", *HIP)["compiled"] for _ in range(2)] == [1, 0]
    data.write_text("5678")
    assert box.json("build", "k.hip", *HIP)["compiled"] == 1


@pytest.mark.parametrize(
    "spelling", ['%:include "n.h"', '#inc\\\nlude "n\\\n.h"', '/* a */ # /* b */ include "n.h"']
)
def test_every_spelling_of_an_include(box, spelling):
    box.write("k.cu", kernel("n + __LINE__", spelling))
    for value in (10, 20):
        box.write("n.h", f"constexpr int n = {value};")
        expect(box, value + spelling.count("\n") + 2, compiled=1)


def test_a_cuh_is_a_source_only_where_it_is_named(box):
    box.write("k.cuh", f"#pragma once\n{PLAIN}")
    assert "nothing was built" in box.ktune("build", ".", status=1).stderr
    assert box.json("build", "k.cuh")["results"][0]["kernels"] == ["k"]


@pytest.mark.parametrize("include", ["", "#include <vector>"], ids=["hiprtc", "hipcc"])
def test_a_cuda_sources_own_vector_operators_on_hip(box, hip, include):
    source = f"""
        {include}
        #include <cuda_fp16.h>
        __device__ void operator+=(float4& a, float4 b) {{ a.x += b.x; a.w += b.w; }}
        __device__ float2 operator*(float2 a, float b) {{ return make_float2(a.x * b, a.y * b); }}
        __global__ void sum(float4* total, const float4* part, __half2* h) {{
          total[0] += __ldg(part);
          *h = __float22half2_rn(__half22float2(*h) * 2);
        }}
    """
    box.write("k.cu", source)
    assert box.json("build", "k.cu", *HIP)["compiled"] == 1


@pytest.mark.parametrize(
    "body",
    [
        "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n*y = 1;\n#else\n#error the plain target\n#endif",
        'asm volatile("wgmma.fence.sync.aligned;");',
        'asm volatile("wg" "mma.fence.sync.aligned;");',
        '#define HEADER "guard.h"\n#include HEADER',
    ],
    ids=["a guard", "an instruction", "one that only the compiler sees", "a computed include"],
)
def test_a_source_that_needs_the_specific_target_gets_it(box, needs, body):
    needs("cuda")
    box.write("k.cu", f"__global__ void k(int* y) {{\n{body}\n}}")
    box.write("guard.h", "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n*y = 1;\n#endif")
    box.write("plain.cu", f"// No wgmma.mma here, /* nor\n{PLAIN}/* __CUDA_ARCH_FEAT_SM90_ALL */")
    assert box.json("build", ".", *CUDA)["compiled"] == 2
    targets = {entry["source"]: entry["target"] for entry in box.json("cache", "list")["entries"]}
    assert targets == {"k.cu": "cuda:sm_90a", "plain.cu": "cuda:sm_90"}
    assert box.json("build", ".", *CUDA)["cached"] == 2
    assert box.json("cache", "export", "app.ktune", *CUDA)["exported"]["binaries"] == 2


def test_precompiled_headers_change_no_byte(box, needs):
    needs("cuda")
    source = """
        #define ITEMS 4
        #include <cub/block/block_reduce.cuh>
        __global__ void k(int* x) {
          int items[ITEMS];
          for (int i = 0; i < ITEMS; ++i) items[i] = x[i] + __LINE__;
          *x = cub::BlockReduce<int, 64>().Sum(items);
        }
    """
    box.write("k.cu", source)
    box.write(
        "ktune.toml",
        '[kernel.k]\nsource = "k.cu"\nvariants = { ITEMS = [1, 2, 3] }\n'
        'options = { cuda = "-lineinfo" }',
    )
    assert box.json("build", ".", *CUDA, "-j1")["compiled"] == 3
    box.ktune("build", ".", *CUDA, "-DITEMS=3", env={"KTUNE_CACHE": "alone/cache.db"})
    ((key, payload),) = select(box.path / "alone/cache.db", "SELECT key, payload FROM binaries")
    assert dict(select(box.cache, "SELECT key, payload FROM binaries"))[key] == payload


def test_a_header_that_reads_a_parameter_is_not_precompiled(box):
    box.write("n.h", "#include <limits.h>\nconstexpr int twice = 2 * N;")
    box.write("k.cu", kernel("twice", '#include <float.h>\n#include "n.h"'))
    box.write("ktune.toml", '[kernel.value]\nsource = "k.cu"\nvariants = { N = [1, 2, 3] }')
    assert box.json("build", ".", "-j1")["compiled"] == 3
    expect(box, 6, compiled=0, command=("run", "k.cu", "N=3"))
