"""Parameters, variants and defines replace the source's own values, and reach nothing else."""

import pytest

from cache.cache_kit import expect, kernel, probe
from deployment.shipping import NO_COMPILERS
from tuner_kit import column, tune

CUDA = ("--target", "cuda:sm_90")


def table(box, keys):
    box.write("ktune.toml", f'[kernel.value]\nsource = "k.cu"\n{keys}\n')


OWN_VALUES = {
    "define": "#define N 1",
    "expression": "#define N (2 - 1)  // A comment.",
    "joined lines": "#define \\\n  N \\\n  1",
    "branches": "#ifdef OTHER\n#define N 2\n#else\n#define N 1\n#endif",
    "after undef": "#undef N\n#define N 1",
    "constexpr": "constexpr int N = 1;",
    "one of two": "static const int M = 7, N = M -\n  6;",
    "braces": "constexpr int N{1};",
    "namespace": "namespace cfg { constexpr unsigned N = 1; }\nusing namespace cfg;",
    "enumerator": "enum { N = 1 };",
    "header's define": '#include "define.h"',
    "header's constant": '#include "constant.h"',
    "after a template": "template <int N> struct Box {};\n#define N 1",
}


@pytest.mark.parametrize("own", OWN_VALUES)
def test_a_variant_replaces_the_sources_own_value(box, own):
    box.write("define.h", "#pragma once\n#define N 1\n")
    box.write("constant.h", "#pragma once\nconstexpr int N = 1;\n")
    before = OWN_VALUES[own]
    box.write("k.cu", kernel("1000 * N + __LINE__", before))
    table(box, "variants = { N = [3, 5] }")
    line = before.count("\n") + 2
    assert probe(box, "k.cu", ("run", "k.cu", "N=5")).answers == [
        f"{3000 + line}",
        f"{5000 + line}",
    ]


@pytest.mark.parametrize("own", ["typedef float real;", "using real = float;", "typedef int real;"])
@pytest.mark.parametrize("value", ["double", "long"])
def test_an_alias_is_replaced(box, own, value):
    box.write("k.cu", kernel("sizeof(real)", own))
    table(box, f'defines = {{ real = "{value}" }}')
    expect(box, 8, compiled=1)


def test_a_value_keeps_the_type_of_the_literal(box):
    box.write("k.cu", kernel("sizeof(F) * F + (U > -1 ? 100 : U)", "#define F 0.5f\n#define U 3U"))
    table(box, "defines = { F = 2, U = 1 }")
    expect(box, 9, compiled=1)


@pytest.mark.parametrize(
    ("own", "expression", "answers"),
    [
        ("#define N (2.0f)", "8 / N / 8 + sizeof(N)", ["4.5", "4.25"]),
        ("#define N ((float)2)", "1 / N", ["0.5", "0.25"]),
        ("constexpr auto N = 2.0f;", "1 / N", ["0.5", "0.25"]),
        ("#define N (1LL << 1)", "sizeof(N) * N", ["16", "32"]),
        ("#define N 0x2u", "N * (N - 5 > 0)", ["2", "4"]),
        ("constexpr long W = 1;\n#define N (2 * W)", "sizeof(N) * N", ["16", "32"]),
        ("#define N 1 + 1", "N * 3", ["4", "12"]),
    ],
)
def test_a_value_has_the_type_of_what_it_replaces(box, own, expression, answers):
    box.write("k.cu", kernel(expression, own))
    table(box, "variants = { N = [2, 4] }")
    assert probe(box, "k.cu", ("run", "k.cu", "N=4")).answers == answers


@pytest.mark.parametrize("keys", ["defines = { USE_FAST = 1 }", "variants = { USE_FAST = [1, 2] }"])
def test_a_header_may_paste_a_macros_name(box, keys):
    box.write("h.h", "#define OPTION(x) USE_##x\n#if OPTION(FAST)\n#define R 7\n#endif")
    box.write("k.cu", kernel("R", '#include "h.h"'))
    table(box, keys)
    expect(box, 7, compiled=1)


@pytest.mark.parametrize(
    ("own", "header", "expression"),
    [
        ("constexpr int N = 4;\nnamespace a { constexpr int N = 100; }", "", "a::N + N"),
        ("", "namespace a { constexpr int N = 100; }\nconstexpr int N = 4;", "a::N + N"),
        ("#define N 4", "#define N 100\nconstexpr int other = N;\n#undef N", "other + N"),
        ("", "namespace a { constexpr int N = 4; }\nconstexpr int n = a::N;", "100 + n"),
        ("#ifdef OLD\n#define N 4\n#else\nconstexpr int N = 4;\n#endif", "", "100 + N"),
    ],
    ids=["namespace", "header's namespace", "header's own macro", "own header", "dead branch"],
)
def test_only_what_is_meant_is_replaced(box, own, header, expression):
    box.write("h.h", header)
    box.write("k.cu", kernel(expression, f'#include "h.h"\n{own}'))
    table(box, "defines = { N = 7 }")
    expect(box, 107, compiled=1)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (
            "namespace a { constexpr int N = 4; } namespace b { constexpr int N = 9; }",
            "a::N and b::N",
        ),
        ("enum { M, N };", "N cannot be set to 7"),
        ("__constant__ int N = 4;", "N cannot be set to 7"),
        ("template <int X> constexpr int N = X;", "N cannot be set to 7"),
        ("int host() { const int N = 4; return N; }", "N cannot be set to 7"),
    ],
)
def test_a_value_is_never_ignored_or_guessed_at(box, own, message):
    box.write("k.cu", kernel(1, own))
    table(box, "defines = { N = 7 }")
    said = box.ktune("build", ".", status=2).stderr
    assert "k.cu:1: " in said
    assert message in said


@pytest.mark.parametrize(("value", "held"), [("256", 0), ("2.5", 2)])
def test_a_value_that_its_constant_cannot_hold_is_an_error(box, value, held):
    box.write("k.cu", kernel("N", "constexpr unsigned char N = 4;"))
    table(box, f"variants = {{ N = [255, {value}] }}")
    said = box.ktune("build", ".", "-j1", status=2).stderr
    assert f"k.cu:1: N cannot be set to {value}" in said
    assert f"its type, unsigned char, would make that {held}" in said
    expect(box, 255, compiled=0)


def test_two_values_in_turn_need_a_default(box):
    box.write("k.cu", kernel("N", "#define N 4\n#undef N\n#define N 9"))
    table(box, "tune = { N = [4, 8] }")
    assert "k.cu:3: N is 9 here and 4 at k.cu:1" in box.ktune("build", ".", status=2).stderr
    table(box, "tune = { N = [4, 8] }\ndefault = { N = 8 }")
    expect(box, 8, compiled=1)


def test_a_default_or_a_limit_under_a_test_of_the_name_stays(box):
    box.write("k.cu", kernel("N", "#if N > 4\n#undef N\n#define N 4\n#endif"))
    table(box, "variants = { N = [3, 9] }")
    assert probe(box, "k.cu", ("run", "k.cu", "N=9")).answers == ["3", "4"]


def test_a_constant_is_replaced_on_every_branch(box):
    own = "#if MODE == 0\nconstexpr int N = 1;\n#else\nconstexpr int N = 2;\n#endif"
    box.write("k.cu", kernel("10 * N + MODE", own))
    table(box, "variants = { MODE = [0, 1], N = [7, 8] }")
    assert probe(box, "k.cu", ("run", "k.cu", "MODE=1", "N=8")).answers == ["70", "81"]


def test_other_languages(box):
    box.write("f.c", "static const int N = 1;\nvoid f(int* out) { *out = N; }\n")
    box.write("g.cl", "constant int N = 1;\nkernel void g(global int* out) { *out = N; }\n")
    tables = [
        f'[kernel.{name[0]}]\nsource = "{name}"\nrange = [1]\ntune = {{ N = [2, 3] }}\n'
        "args = { out = { count = 1 } }\n"
        for name in ("f.c", "g.cl")
    ]
    box.write("ktune.toml", "".join(tables))
    for result in box.json("tune", ".", status=None)["results"]:
        assert result["default"]["config"]["N"] == 1
        assert "wrong_result" in column(result, "status")


@pytest.mark.parametrize("own", ["#define N (2 * 16)", "constexpr int W = 16, N = 2 * W;"])
@pytest.mark.parametrize("listed", ["[16, 32, 64]", "[16, 64]"])
def test_the_sources_value_is_the_default(box, own, listed):
    box.write("k.cu", kernel("N > 0", own))
    table(
        box,
        f"range = [1]\nblock = [1]\ntune = {{ N = {listed} }}\nargs = {{ out = {{ count = 1 }} }}",
    )
    assert box.json("build", ".")["compiled"] == 1
    box.ktune("cache", "export", "app.ktune", "--no-sources")
    shipped = NO_COMPILERS | {"KTUNE_CACHE": "off", "KTUNE_BUNDLES": "app.ktune"}
    assert box.json("run", ".", env=shipped)["config"] == {"N": 32}
    assert probe(box, ("named", "value"), env=shipped).answers == ["1"]
    result = tune(box)
    assert result["default"]["config"] == {"N": 32}
    assert sorted(column(result, "N")) == [16, 32, 64]


@pytest.mark.parametrize(
    ("own", "keys"),
    [("#ifndef N\n#define N 32\n#endif", ""), ("#define N 32", "default = { N = 16 }")],
    ids=["a fallback", "the manifest's"],
)
def test_what_leaves_the_default_to_the_manifest(box, own, keys):
    box.write("k.cu", kernel("N", own))
    table(box, f"tune = {{ N = [16, 32] }}\n{keys}")
    expect(box, 16, compiled=1)


def test_a_template_argument_is_no_macro(box):
    box.write("k.cu", "template <int N> __global__ void k(double* out) { *out = N; }")
    table(box, 'entry = "k<N>"\nvariants = { N = [3, 5] }')
    assert probe(box, "k.cu", ("run", "k.cu", "N=5")).answers == ["3", "5"]


def test_a_constant_that_cannot_be_replaced_is_an_error(box):
    box.write(
        "k.cu", "__global__ void value(double* out) {\n  constexpr int N = 1;\n  *out = N;\n}"
    )
    table(box, "variants = { N = [3, 5] }")
    assert "k.cu:2: N cannot be set to 3" in box.ktune("build", ".", status=2).stderr


def test_a_local_name_of_the_blocks_size_is_left_alone(box):
    box.write(
        "k.cu",
        "__global__ void value(double* out) { const int block_size_x = 7; *out = block_size_x; }",
    )
    expect(box, 7, compiled=1)


def test_a_library_keeps_its_own_names(box):
    box.write("inc/lib/box.h", "template <int N> struct Box { static constexpr int size = N; };")
    box.write("inc/lib/all.h", '#include "lib/box.h"\nnamespace lib { constexpr int M = 100; }')
    box.write("mine.h", "#include <lib/all.h>\n__device__ int mine() { return Box<2>::size * N; }")
    box.write("k.cu", kernel("mine() + M + Box<7>::size", '#include "mine.h"'))
    table(box, 'include = ["inc"]\ndefines = { N = 10, M = 1000 }')
    expect(box, 1027, compiled=1)


def test_a_macro_reaches_a_system_header_only_if_that_tests_it(box):
    source = """
        int first = 0;
        #include <cassert>
        #include <vector>
        void value(double* out) { assert(0); *out = std::vector<int>(capacity).size() + __LINE__; }
    """
    box.write("k.cpp", source)
    box.write(
        "ktune.toml", '[kernel.value]\nsource = "k.cpp"\ndefines = { NDEBUG = 1, capacity = 20 }'
    )
    expect(box, 24, compiled=1, command="k.cpp")


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_block_threads_does_not_break_cub(box, needs, compiler):
    needs("cuda")
    source = """
        #include <cub/block/block_reduce.cuh>
        __global__ void value(int* x) {
          using Reduce = cub::BlockReduce<int, BLOCK_THREADS>;
          __shared__ Reduce::TempStorage storage;
          *x = Reduce(storage).Sum(x[threadIdx.x]);
          static_assert(BLOCK_THREADS == 128);
        }
        #include <cub/warp/warp_scan.cuh>
        #include <cub/block/block_scan.cuh>
    """
    box.write("k.cu", source)
    table(box, f'compiler = "{compiler}"\ndefines = {{ BLOCK_THREADS = 128 }}')
    assert box.json("build", ".", *CUDA)["compiled"] == 1


def test_a_misspelt_variant_is_an_error(box):
    box.write("k.cu", kernel("RADIUS", "#define RADIUS 1"))
    table(box, "variants = { RADIUS = [1, 2] }")
    (answer,) = probe(box, ("run", "k.cu", "RADUIS=2")).answers
    assert 'has no variant or parameter "RADUIS" (did you mean "RADIUS"?)' in answer
    assert 'did you mean "RADIUS"' in box.ktune("build", ".", "-DRADUIS=2", status=2).stderr
    table(box, "variants = { RADUIS = [1, 2] }")
    said = box.ktune("build", ".", status=2).stderr
    assert 'ktune.toml:3: k.cu never uses the variant "RADUIS" (did you mean "RADIUS"?)' in said


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('options = { nvcc = ["-DN=4"] }', 'there is no back end "nvcc"'),
        ('options = { cpu = ["-DN=4"] }', 'there is no back end "cpu"'),
        ('compiler = "gcc"', 'there is no compiler "gcc"'),
    ],
)
def test_unknown_names_are_errors(box, keys, message):
    box.write("k.cu", kernel(1))
    table(box, keys)
    said = box.ktune("build", ".", status=2).stderr
    assert "ktune.toml:3: " in said
    assert message in said


def test_options_for_a_back_end_that_is_disabled_are_no_error(box):
    box.write("k.cu", kernel(1))
    table(box, 'options = { hip = ["-O2"] }\ncompiler = "hipcc"')
    expect(box, 1, compiled=1, env={"KTUNE_DISABLE": "hip"})
