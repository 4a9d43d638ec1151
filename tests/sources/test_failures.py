"""What is said of sources that do not build."""

import pytest

CUDA = ("--target", "cuda:sm_90")
PLAIN = "__global__ void k(float* y) { y[0] = 1; }\n"


def broken(name="k"):
    lines = "".join(f"  y[{i}] = missing_{i};\n" for i in range(40))
    return f"__global__ void {name}(float* y) {{\n{lines}}}\n"


def test_a_file_shows_its_first_errors(box):
    box.write("k.cu", broken())
    said = box.ktune("build", "k.cu", status=1).stderr
    assert "k.cu:2:" in said
    assert "missing_3" not in said
    assert "37 more" in said
    assert "note: if" not in said
    assert "missing_39" in box.ktune("build", "k.cu", status=1, env={"KTUNE_LOG": "debug"}).stderr


def test_a_folders_failures_fit_on_a_screen(box):
    for i in range(10):
        box.write(f"k{i}.cu", broken(f"k{i}"))
    said = box.ktune("build", ".", status=1).stderr
    assert all(f"k{i}.cu:2:" in said for i in range(10))
    assert len(said.splitlines()) <= 22


def test_the_hint_names_the_folder_that_has_the_header(box):
    box.write("common/helper.h", "")
    box.write("samples/first/k.cu", f"#include <helper.h>\n{PLAIN}")
    said = box.ktune("build", "samples", status=1).stderr
    assert "note: helper.h is in common; give that folder with -I" in said


def test_the_hint_for_an_unknown_name(box):
    box.write("k.cu", "__global__ void k(int* y) { *y = WIDTH; }")
    assert "defines = { WIDTH = VALUE }" in box.ktune("build", "k.cu", status=1).stderr
    box.write("first.cu", "#define WIDTH 4")
    assert "first.cu has WIDTH" in box.ktune("build", "k.cu", status=1).stderr


def test_without_nvcc_the_message_says_why_it_is_needed(box, needs):
    needs("cuda")
    box.write("header.cu", f"#include <iostream>\n{PLAIN}")
    box.write("launch.cu", f"{PLAIN}void f() {{ k<<<1, 1>>>(0); }}")
    box.write("plain.cu", PLAIN)
    done = box.ktune("build", ".", *CUDA, status=1, env={"KTUNE_NVCC": "/absent/nvcc"})
    assert "it includes <iostream>, so it needs nvcc" in done.stderr
    assert "launch.cu:2 launches a kernel, so it needs nvcc" in done.stderr
    assert 'KTUNE_NVCC is "/absent/nvcc"' in done.stderr
    assert "1 compiled" in done.stdout


def test_the_host_back_end_blames_no_host_code_for_a_kernels_error(box):
    host = "void f() { k<<<1, 1>>>(0); cudaDeviceSynchronize(); }"
    box.write("k.cu", f"{PLAIN}{host}")
    assert "1 compiled" in box.ktune("build", ".").stdout
    box.write("k.cu", f"{PLAIN}{host}\n__global__ void wrong() {{ missing(); }}")
    said = box.ktune("build", ".", status=1).stderr
    assert "k.cu:3:27: error" in said
    assert "k.cu:2" not in said


def test_init_says_which_files_do_not_build(box):
    box.write("bad.cu", broken("bad"))
    box.write("good.cu", PLAIN)
    said = box.ktune("init").stderr
    assert "bad.cu does not build: " in said
    assert "good.cu" not in said
    assert "# bad.cu does not build" in (box.path / "ktune.toml").read_text()


def test_a_missing_clang_is_named(box):
    box.write("k.cu", PLAIN)
    done = box.ktune("build", "k.cu", status=1, env={"KTUNE_LIBCLANG": "/absent/libclang-cpp.so"})
    assert "KTUNE_LIBCLANG: /absent/libclang-cpp.so" in done.stderr


@pytest.mark.parametrize("value", ["/absent", "/bin/false"])
@pytest.mark.parametrize(
    ("variable", "target", "compiler"),
    [
        ("KTUNE_NVRTC", "cuda:sm_90", None),
        ("KTUNE_NVCC", "cuda:sm_90", "nvcc"),
        ("KTUNE_HIPRTC", "hip:gfx90a", None),
        ("KTUNE_HIPCC", "hip:gfx90a", "hipcc"),
        ("KTUNE_CXX", "host:native", None),
        ("KTUNE_LIBCLANG", "host:native", None),
    ],
)
def test_a_variable_that_names_no_compiler_is_in_the_error(
    box, needs, variable, target, compiler, value
):
    needs(target.split(":")[0])
    source = "k.hip" if "hip" in target else "k.cu"
    box.write(source, "__global__ void k(int* y) { *y = 1; }")
    if compiler:
        box.write("ktune.toml", f'[kernel.k]\nsource = "{source}"\ncompiler = "{compiler}"\n')
    error = box.ktune("build", ".", "--target", target, status=1, env={variable: value}).stderr
    assert variable in error and value in error
