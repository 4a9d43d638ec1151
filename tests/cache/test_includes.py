"""Includes that a plain scan of #include lines would get wrong."""

import os

import pytest
from cache_kit import compiler, expect, kernel, probe, why


def test_system_header(box):
    header = box.write("system/site.h", "#define N 1\n")
    compiler(box, options=f"-isystem '{header.parent}'")
    box.write("k.cu", kernel("N", "#include <site.h>"))
    expect(box, 1, compiled=1)
    os.utime(header, (1, 1))
    expect(box, 1, compiled=0)
    header.write_text("#define N 2\n")
    os.utime(header, (1, 1))
    assert f"the system header {header} has changed" in why(box, "k.cu")
    expect(box, 2, compiled=1)
    expect(box, 2, compiled=0)
    header.unlink()
    assert f"the system header {header} is gone" in why(box, "k.cu")


@pytest.mark.parametrize("name", ['"extra.h"', "<extra.h>"])
def test_has_include(box, name):
    box.write("ktune.toml", 'include = ["."]')
    test = f"#if __has_include({name})\n#define N 2\n#else\n#define N 1\n#endif"
    box.write("k.cu", kernel("N", test))
    expect(box, 1, compiled=1)
    extra = box.write("extra.h", "")
    expect(box, 2, compiled=1)
    extra.unlink()
    expect(box, 1, compiled=0)


def test_has_include_of_a_macro_is_never_cached(box):
    test = '#define H "extra.h"\n#if __has_include(H)\n#define N 2\n#else\n#define N 1\n#endif'
    box.write("k.cu", kernel("N", test))
    assert "is not cached" in expect(box, 1, compiled=1, warnings=1).log
    box.write("extra.h", "")
    expect(box, 2, compiled=1, warnings=1)


def test_computed_include(box):
    box.write("ktune.toml", 'include = ["include"]')
    box.write("k.cu", kernel("N", '#define HEADER "chosen.h"\n#include HEADER'))
    box.write("include/chosen.h", '#define NEXT "deep.h"\n#include NEXT\n')
    box.write("include/deep.h", "#define N 1\n")
    expect(box, 1, compiled=1)
    expect(box, 1, compiled=0)
    box.write("include/deep.h", "#define N 2\n")
    assert "deep.h" in why(box, "k.cu")
    expect(box, 2, compiled=1)
    box.write("chosen.h", "#define N 3\n")
    expect(box, 3, compiled=1)
    expect(box, 3, compiled=0)


def test_computed_include_chosen_by_a_macro(box):
    spell = "#define TEXT(x) #x\n#define NAME(n) TEXT(table/n.h)\n#include NAME(WHICH)"
    box.write("k.cu", kernel("N", spell))
    box.write("table/1.h", "#define N 10\n")
    box.write("table/2.h", "#define N 20\n")
    both = [("run", "k.cu", f"WHICH={which}") for which in (1, 2)]
    assert probe(box, *both).answers == ["10", "20"]
    box.write("table/2.h", "#define N 21\n")
    outcome = probe(box, *both)
    assert (outcome.answers, outcome.compiled) == (["10", "21"], 1)


def test_computed_include_on_a_branch_that_only_the_compiler_takes(box):
    choice = '#ifdef __FAST_MATH__\n#define H "fast.h"\n#else\n#define H "slow.h"\n#endif'
    box.write("ktune.toml", 'options = { host = ["-ffast-math"] }')
    box.write("k.cu", kernel("N", f"{choice}\n#include H"))
    box.write("slow.h", "#define N 0\n")
    for value in "12":
        box.write("fast.h", f"#define N {value}\n")
        assert probe(box, "k.cu").answers == [value]


def test_awkward_directives(box):
    box.write(
        "k.cu",
        kernel(
            "A + B + C",
            '  #  /* why */ include \\\n "a.h"\n'
            '#if 0\n#include "missing.h"\nit\'s dead\n#endif\n'
            '// #include "comment.h"\n'
            '#include "b.h"\n#include "./b.h"\n#include "link/../c.h"',
        ),
    )
    box.write("a.h", '#pragma once\n#include "b.h"\n#define A 1\n')
    box.write("b.h", '#pragma once\n#include "a.h"\nconstexpr int B = 20;\n')
    box.write("real/c.h", "#define C 300\n")
    box.write("c.h", "#define C 0\n")
    (box.path / "real/below").mkdir()
    (box.path / "link").symlink_to("real/below")
    expect(box, 321, compiled=1)
    box.write("comment.h", "")
    expect(box, 321, compiled=0)
    box.write("real/c.h", "#define C 400\n")
    expect(box, 421, compiled=1)


def test_header_linked_into_two_folders_finds_each_ones_neighbours(box):
    box.write("k.cu", kernel("a + b", '#include "a/common.h"\n#include "b/common.h"'))
    box.write("a/common.h", '#include "own.h"\n')
    box.write("a/own.h", "constexpr int a = 1;\n")
    box.write("b/own.h", "constexpr int b = 20;\n")
    (box.path / "b/common.h").symlink_to("../a/common.h")
    expect(box, 21, compiled=1)


def test_linked_header_with_pragma_once_is_one_file(box):
    box.write("k.cu", kernel("n", '#include "a/n.h"\n#include "b/n.h"'))
    box.write("a/n.h", "#pragma once\nconstexpr int n = 1;\n")
    (box.path / "b").mkdir()
    (box.path / "b/n.h").symlink_to("../a/n.h")
    expect(box, 1, compiled=1)


def test_current_folder_is_not_searched(box):
    box.write("src/k.cu", kernel("N", '#include "n.h"'))
    box.write("n.h", "#define N 1\n")
    (answer,) = probe(box, "src/k.cu").answers
    assert "n.h: No such file" in answer and "under `include` in ktune.toml" in answer


def test_opencl_header_edit(box, pocl):
    box.env["KTUNE_DEVICE"] = pocl
    box.write("k.cl", '#include "n.h"\nkernel void value(global double* out) { *out = N; }')
    for value, compiled in [(1, 1), (2, 1), (1, 0)]:
        box.write("n.h", f"#define N {value}\n")
        expect(box, value, compiled=compiled, command="k.cl")
