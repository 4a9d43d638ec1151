"""What a script for Kernel Tuner says of its space and its compiler. No device is needed."""

import itertools
from pathlib import Path

import pytest

pytest.importorskip("ktune")

from ktune.kernel_tuner._compiler_options import translate  # noqa: E402
from ktune.kernel_tuner._space import as_list, list_space  # noqa: E402

SPACE = {"a": [0, 1, 2, 4], "kind": ["x", "y"], "b": [4, 6, 8]}


def guarded(params):
    try:
        return params.get("b") % params["a"] == 0
    except Exception:
        return False


@pytest.mark.parametrize(
    "restrictions",
    [
        "a and b % a == 0",
        ["b % a == 0", "a * b > 0"],
        lambda p: p["a"] and p["b"] % p["a"] == 0,
        [lambda b, a: a == 0 or b % a == 0, lambda a: a > 0],
        [lambda p: p["b"] / max(p["a"], 1) % 1 == 0, "math.sqrt(a) > 0"],
        lambda **p: p["a"] and p["b"] % p["a"] == 0,
        lambda first, second, third: first and third % first == 0,
        [(lambda x, y: y and x % y == 0, ["b", "a"])],
        lambda p: all(p.values()) and dict(p)["b"] % p.copy()["a"] == 0,
        guarded,
    ],
)
def test_each_form_of_restriction_gives_the_same_space(restrictions):
    listed = list_space(SPACE, as_list(restrictions))
    got = [tuple(v[i] for v, i in zip(SPACE.values(), each, strict=True)) for each in listed]
    assert got == [(a, k, b) for a, k, b in itertools.product(*SPACE.values()) if a and b % a == 0]


def test_a_function_cuts_off_branches_without_their_being_walked():
    space = {f"p{i}": range(10) for i in range(30)}
    listed = list_space(space, [lambda p: all(p[name] == 7 for name in space)])
    assert listed == [(7,) * 30]


def test_the_options_of_nvcc(tmp_path):
    (tmp_path / "cuda_runtime.h").touch()
    options = translate(
        [
            *("-O3", "-arch", "sm_80", "-gencode=arch=compute_80,code=sm_80", "-std=c++11"),
            *("-Xcompiler", "-fPIC", "--use_fast_math -maxrregcount 32", "-Xptxas", "-O2,-v"),
            *("-DTEXT=a + b", "-D", "ON", "-UOFF", "-include", "all.h", "--std", "c++20"),
            *("-Imy headers", "-I", tmp_path, "--expt-relaxed-constexpr"),
        ],
        is_cuda=True,
    )
    assert options.flags == [*("--use_fast_math", "-maxrregcount=32", "-Xptxas=-O2", "--std=c++20")]
    assert options.directives == [
        *("#define TEXT a + b", "#define ON 1", "#undef OFF", '#include "all.h"')
    ]
    assert options.folders == [Path("my headers")]
