"""Advice changes nothing that has not been checked."""

import pytest
from wasteful import TWICE, X, remarks, replacements, source, twice

from program_kit import Launch, Memory, advise, capture

OTHER = "    __global__ void other(float* out, int n) { out[blockIdx.x * blockDim.x] = n; }"
USUAL = "twice<<<(n + T - 1) / T, T>>>(b, a, n);"


def run(*lines):
    return (
        "    void run(float* b, float* a, int n, int m) {\n    " + "\n    ".join(lines) + "\n    }"
    )


def tiled(name="twice"):
    return TWICE.format(name=name, slow="T != 128").replace("blockDim.x", "T")


@pytest.mark.parametrize(
    "host",
    [
        "int g = (n + 255) / 256; twice<<<g, 256>>>(b, a, n); other<<<g, 256>>>(b, n);",
        "twice<<<blocks(n), 256>>>(b, a, n); other<<<blocks(m), 256>>>(b, m);",
        "int g = (n + 255) / 256; cudaMalloc(&b, g * 1024); twice<<<g, 256>>>(b, a, n);",
        "dim3 t(256), g((n + t.x - 1) / t.x); twice<<<g, t>>>(b, a, n); a[g.x * 256] = 0;",
        "int t = 256; twice<<<(n + t - 1) / t, t>>>(b + t - 256, a, n);",
        USUAL + " twice<<<m / T, T>>>(b, a, m);",
        "int hidden(int); twice<<<hidden(n), 256>>>(b, a, n); twice<<<hidden(m), 256>>>(b, a, m);",
    ],
)
def test_a_launch_is_changed_alone_if_its_values_go_elsewhere_too(box, host):
    blocks = "    inline int blocks(int n) { return (n + 255) / 256; }"
    kernel = TWICE.format(name="twice", slow="blockDim.x != 512")
    source(box, kernel, OTHER, blocks, run(host), head="    #define T 256")
    capture(box, twice(n=4000))
    advice = advise(box)["twice"]
    assert replacements(advice) == []
    assert remarks(advice)[0].startswith("give this launch alone a block of 512")


UNCHECKED = {
    "a condition": (
        "    #define T 256\n    #if T > 128\n    #define ROOM 8\n"
        "    #else\n    #define ROOM 2\n    #endif",
        "    __global__ void other(int* out) { *out = ROOM; }",
        {},
    ),
    "a second launch": (
        "    #define T 256",
        "    void go(float* a) { twice<<<1, 256>>>(a, a, 9); }",
        {},
    ),
    "another file's macro": (
        '    #include "tile.h"',
        "",
        {
            "tile.h": "#define T 256\n",
            "half.h": '#include "tile.h"\n#define HALF (T / 2)\n',
            "more.cu": '#include "half.h"\n__global__ void k(int* x) { *x = HALF; }\n',
        },
    ),
    "a build option": ("", "", {"more.cu": "__global__ void k(int* x) { *x = T; }\n"}),
}


@pytest.mark.parametrize("case", UNCHECKED)
def test_a_kernels_constant_stays_if_it_reaches_unchecked_kernels(box, case):
    head, more, files = UNCHECKED[case]
    source(box, tiled(), more, run(USUAL), head=head)
    for name, text in files.items():
        box.write(f"src/{name}", text)
    capture(box, twice(), options=[] if head else ["-DT=256"])
    advice = advise(box)["twice"]
    assert advice["changes"] == [] and "with T at 128 for itself" in advice["notes"][0]


DISTURBED = {
    "data": "for (int i = 0; i < n; ++i) a[i] = i % T;",
    "a fraction": "a[0] = 1.0f / T;",
    "a variable": "int rounds = T / 2; while (rounds-- > 0) a[0] += 1;",
    "an assertion": "assert(T >= 256);",
    "an array": "float row[T]; row[200] = n;",
    "a type": "Row row; cudaMemcpy(a, &row, sizeof row, cudaMemcpyDefault);",
    "a member": "Loop loop;",
    "a dim3": "dim3 t(T); record(t);",
    "a callback": "apply(a, scaled);",
    "a virtual function": "Mine mine; a[0] = static_cast<Base&>(mine).tile();",
    "a local constant": "const int g = 4096 / T; float row[g]; for (float v : row) a[0] += v;",
    "a template": "fill<T>(a, T);",
    "a file's name": 'char name[9]; snprintf(name, 9, "%d.bin", T);',
    "a printed result": 'printf("%f", a[0] / T);',
    "a function's result": "a[0] = ticket(T);",
    "the end of a loop": "for (; n < 4097 + 256 / T; ++n) a[0] += 1;",
}
UNDISTURBED = {
    "an assertion": "assert(n % T == 0 && T >= 32);",
    "a refusal": "if (n % T != 0) return;",
    "padding": "int all = (n + T - 1) & ~(T - 1); for (int i = n; i < all; ++i) a[i] = 0;",
    "an allocation": "int g = (n + T - 1) / T; need(cudaMalloc(&b, g * T * 4));",
    "a function that drops it": "a[0] = say(T);",
    "a message": 'printf("%d\\n", T);',
    "a class that prints it": "Talker talker; talker.say();",
    "a claim": 'static_assert(T % 32 == 0, "whole warps");',
    "a printed grid": 'printf("%d", (n + T - 1) / T);',
    "a complaint": 'fprintf(stderr, "%d", 2 * T);',
    "another axis": "dim3 t(T, 2); a[0] = t.y;",
}
HOST_TYPES = """
    #include <cassert>
    #include <cstdio>
    #define T 256
    struct Row { float cells[T]; };
    struct Talker { void say() { printf("%d", T); } };
    __device__ int for_kernels(int i) { return i % T + 1; }
    __host__ __device__ int for_any(int i) { i %= T; return i; }
    void need(cudaError_t status) { if (status != cudaSuccess) throw status; }
    static int say(int tile) { printf("%d", tile); return 1; }
    int ticket(int tile) { if (tile > 200) return 1; return 2; }
    template <int N> void fill(float* a, int) { a[0] = N; }
    struct Base { virtual int tile() = 0; };
    void apply(float*, float (*)(float));
    void record(dim3);"""
DISTURBING_TYPES = {
    "Loop": "    struct Loop { int n; Loop() : n(T) {} };",
    "Mine": "    struct Mine : Base { int tile() override { return T; } };",
    "scaled": "    float scaled(float x) { return x / T; }",
}


def advice_beside(box, host):
    needed = [text for name, text in DISTURBING_TYPES.items() if name in host]
    source(box, tiled(), *needed, run(host, USUAL), head=HOST_TYPES)
    capture(box, twice())
    return advise(box)["twice"]


@pytest.mark.parametrize("case", DISTURBED)
def test_a_kernel_gets_its_own_constant_if_host_code_would_see_the_change(box, case):
    advice = advice_beside(box, DISTURBED[case])
    assert replacements(advice) == []
    assert remarks(advice)[0].startswith(
        "give this kernel and its launches a copy of T that is 128"
    )


def test_a_constant_is_changed_if_host_code_comes_to_the_same(box):
    advice = advice_beside(box, "\n    ".join(f"{{ {each} }}" for each in UNDISTURBED.values()))
    assert (replacements(advice), remarks(advice)) == (["#define T 128"], [])
    assert "n % 128 == 0" in advice["scope"]


BLOCKS = "inline int blocks(int n) { return (n + 255) / 256; }"
ALONE = {
    "a header's function": (
        '    #include "blocks.h"',
        "twice<<<blocks(n), 256>>>(b, a, n);",
        {"blocks.h": BLOCKS, "main.cpp": '#include "blocks.h"\nint room = blocks(9) * 256;'},
    ),
    "an external function": (
        "    #define T 256\n    int group() { return T; }",
        USUAL,
        {"main.cpp": "int group();\nint rounds = group();"},
    ),
    "a number that a kernel gets": (
        "    constexpr int N = 4096, G = (N + 255) / 256;\n"
        "    __global__ void k(int* x) { *x = G; }",
        "twice<<<G, 256>>>(b, a, N);",
        {},
    ),
    "a member": ("    struct { int t; } c;", "twice<<<(n + c.t - 1) / c.t, c.t>>>(b, a, n);", {}),
    "a class's constant": (
        "    struct C { static constexpr int t = 256; };",
        "twice<<<(n + C::t - 1) / C::t, C::t>>>(b, a, n);",
        {},
    ),
}


@pytest.mark.parametrize("case", ALONE)
def test_a_launch_is_changed_alone_if_code_that_is_not_read_may_see_its_values(box, case):
    head, launch, files = ALONE[case]
    source(box, TWICE.format(name="twice", slow="blockDim.x != 512"), run(launch), head=head)
    for name, text in files.items():
        box.write(f"src/{name}", text)
    capture(box, twice())
    advice = advise(box)["twice"]
    assert replacements(advice) == [] and "alone a block of 512" in remarks(advice)[0]


def test_each_like_launch_gets_the_new_shape_with_its_formulas(box):
    launch = USUAL.replace("T>>>", "T, (T + n / 1024) * 4>>>")
    kernel = TWICE.format(name="twice", slow="blockDim.x != 64")
    source(box, kernel, run("a[0] = T;", launch, launch), head="    #define T 256")
    capture(box, twice(shared_bytes=1040))
    advice = advise(box)["twice"]
    assert remarks(advice)[:3] == remarks(advice)[3:]
    assert "gets (64 + n / 1024) * 4 bytes" in remarks(advice)[2]
    assert "shorter to make T 64 at src/app.cu:2" in advice["notes"][0]


@pytest.mark.parametrize(
    ("grid", "said"),
    [
        ("(int)ceil((float)n / T)", "becomes int(ceil(double(n) / 64)),"),
        ("n / T + (n % T == 0 ? 0 : 1)", "becomes n / 64 + ((n % 64 == 0) ? 0 : 1),"),
    ],
)
def test_an_instruction_has_its_formula_in_cpp(box, grid, said):
    kernel = TWICE.format(name="twice", slow="blockDim.x != 64")
    host = run("a[0] = T;", f"twice<<<{grid}, T>>>(b, a, n);")
    source(box, kernel, host, head="    #include <cmath>\n    #define T 256")
    capture(box, twice())
    assert said in remarks(advise(box)["twice"])[1]


def test_a_line_that_launches_other_instances_is_split(box):
    kernel = "    template <class V>" + TWICE.format(name="twice", slow="blockDim.x != 64")
    host = """
    template <class V> void run(V* b, V* a, int n) { twice<<<(n + 255) / 256, 256>>>(b, a, n); }
    void both(float* f, double* d, int n) { run(f, f, n); run(d, d, n); }"""
    source(box, kernel.replace("float*", "V*"), host)
    capture(box, twice("twice<float>"))
    assert "a launch of its own" in remarks(advise(box)["twice<float>"])[0]


def test_two_kernels_constants_that_meet_in_host_code_do_not_both_change(box):
    kernels = [TWICE.format(name=f"k{x}", slow=f"blockDim.x != {x}") for x in (256, 128)]
    host = USUAL.replace("twice", "k256").replace("T", "A"), USUAL.replace("twice", "k128")
    head = "    #include <cassert>\n    #define A 128\n    #define T 256"
    source(box, *kernels, run("assert(T % A == 0);", *host), head=head)
    capture(box, twice("k256", grid=32, block=128), twice("k128"))
    assert sum(len(replacements(each)) for each in advise(box).values()) == 1


@pytest.mark.parametrize(
    "launch",
    ["twice << <(n + T - 1) / T, T >> > (b, a, n);", f"[&] {{ {USUAL} }}();"],
    ids=["as Visual Studio spaces it", "in a lambda"],
)
def test_a_launch_is_read_however_it_is_written(box, launch):
    kernel = TWICE.format(name="twice", slow="blockDim.x != 64")
    source(box, kernel, run("const dim3 t(256);", launch.replace("T", "t.x")))
    capture(box, twice())
    advice = advise(box)["twice"]
    assert (replacements(advice), remarks(advice)) == (["const dim3 t(64);"], [])


def test_a_block_that_hides_a_constant_does_not_change_unseen(box):
    host = "int t = T; if (m) t = m; twice<<<(n + t - 1) / t, t>>>(b, a, n);"
    kernel = TWICE.format(name="twice", slow="T != 128 || blockDim.x != 256")
    kernel = kernel.replace("const int i", "\n#pragma unroll T\nfor (int k = 0; k < 0;);\nint i")
    source(box, kernel, run(host), head="    const int T = 256;")
    capture(box, twice())
    advice = advise(box)["twice"]
    assert replacements(advice) == [] and "a copy of T that is 128" in remarks(advice)[0]


def test_a_size_may_be_a_member_of_a_class(box):
    solver = f"    struct Solver {{ float *a, *b; int n; void step() {{ {USUAL} }} }};"
    source(box, tiled(), solver, "    void go(Solver& s) { s.step(); }", head="    #define T 256")
    capture(box, twice())
    advice = advise(box)["twice"]
    assert (replacements(advice), remarks(advice)) == (["#define T 128"], [])


def test_host_code_must_come_to_the_same_in_every_launch(box):
    source(box, tiled(), run("a[0] = (n + T - 1) / T * T;", USUAL), head="    #define T 256")
    capture(box, twice(others=[((1,), (Memory(0 * X), Memory(X), 100))]))
    assert "a copy of T that is 128" in remarks(advise(box)["twice"])[0]


def test_one_instance_does_not_vouch_for_another(box):
    kernel = "    template <class V>" + tiled().replace("float*", "V*")
    instance = "    template __global__ void twice<double>(double*, const double*, int);"
    source(box, kernel, instance, run(USUAL), head="    #define T 256")
    capture(box, twice("twice<float>"))
    capture(box, twice("twice<float>", n=4000))
    advice = advise(box)["twice<float>"]
    assert advice["changes"] == [] and "with T at 128 for itself" in advice["notes"][0]


def test_a_grid_that_is_a_number_covers_as_many_threads_as_before(box):
    source(
        box,
        TWICE.format(name="twice", slow="blockDim.x != 64"),
        run("twice<<<64, 256>>>(b, a, n);"),
    )
    capture(box, twice(grid=64))
    assert "grid becomes 256 in place of 64" in remarks(advise(box)["twice"])[0]


@pytest.mark.parametrize(
    ("shared", "bytes_", "block", "said"),
    [
        ("256 * sizeof(float)", 1024, 64, "gets 1024 bytes"),
        ("T * 100", 25600, 512, "Size, 51200);"),
    ],
)
def test_shared_memory_shrinks_only_by_name_and_is_asked_for(box, shared, bytes_, block, said):
    host = USUAL.replace("T>>>", f"T, {shared}>>>")
    source(
        box,
        TWICE.format(name="twice", slow=f"blockDim.x != {block}"),
        run(host),
        head="    #define T 256",
    )
    capture(box, twice(shared_bytes=bytes_))
    advice = advise(box)["twice"]
    assert replacements(advice) == [f"#define T {block}"] and said in remarks(advice)[0]


def test_the_scalars_of_the_programs_other_launches_are_probed(box):
    kernel = TWICE.format(name="twice", slow="blockDim.x != 64").replace("int n", "int n, int mode")
    kernel = kernel.replace("2 * in[i]", "2 * in[i] + (mode == 77) * blockIdx.x")
    source(box, kernel, run("twice<<<(n + 255) / 256, 256>>>(b, a, n, m);"))
    arguments = (Memory(0 * X, 2 * X), Memory(X), 4096)
    capture(
        box, Launch("twice", (16,), (256,), (*arguments, 0), others=[((16,), (*arguments, 77))])
    )
    advice = advise(box)["twice"]
    assert (
        advice["config"] != {"block_size_x": 64} and "the program has others" in advice["notes"][0]
    )


def test_a_copy_with_the_same_kernel_and_another_launch_is_passed_over(box):
    for folder, block in ("a", 128), ("b", 256):
        kernel = TWICE.format(name="twice", slow="false").replace("waste(in[i], false)", "0")
        box.write(f"src/{folder}/k.cu", kernel + run(USUAL.replace("T", str(block))))
    assert capture(box, twice())["twice"]["source"].startswith("src/b/")


def test_two_kernels_do_not_get_rival_versions_of_one_line(box):
    kernels = [TWICE.format(name=f"k{x}", slow=f"blockDim.x != {x}") for x in (64, 512)]
    source(
        box, *kernels, run(" ".join(f"k{x}<<<(n + 255) / 256, 256>>>(b, a, n);" for x in (64, 512)))
    )
    capture(box, twice("k64"), twice("k512", summary={"time_ms": 0.5}))
    advice = advise(box)
    assert len(replacements(advice["k64"])) == 1 and replacements(advice["k512"]) == []
    assert "k512<<<(n + 511) / 512, 512>>>" in remarks(advice["k512"])[0]
