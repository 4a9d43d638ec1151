"""The C interface and the Fortran module, in programs that are built as their users would."""

import os
import re
import shutil

import pytest

from mpi_kit import MPIRUN, needs_mpi
from sandbox import BUILD, ROOT

HERE = ROOT / "tests/c"
DEVICE = os.environ.get("KTUNE_TEST_DEVICE", "host")
needs_fortran = pytest.mark.skipif(
    not (BUILD / "lib/libktune-fortran.a").exists() or not shutil.which("gfortran"),
    reason="there is no gfortran",
)
MODULES = f"-I{BUILD}/lib/ktune/fortran/modules"
LIBRARIES = [f"-L{BUILD}/lib", "-lktune-fortran", "-lktune-c", f"-Wl,-rpath,{BUILD}/lib"]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def passes(box, *command, **options):
    assert box.run(*command, **options).stdout == "passed\n"


@pytest.fixture
def kernels(box):
    shutil.copytree(HERE / "kernels", box.path / "kernels")
    box.env["KTUNE_DEVICE"] = DEVICE
    return box


def test_every_function_of_both_languages(kernels, survey):
    """One test, since compiling the kernels for each device is most of its cost."""
    box = kernels
    programs = [BUILD / "bin/ktune-test-c"]
    if not needs_fortran.args[0]:
        flags = ["-std=f2018", *os.environ.get("FFLAGS", "").split()]
        box.run("gfortran", *flags, MODULES, HERE / "module.f90", "-o", "f", *LIBRARIES)
        programs.append("./f")
        assert "ktune: " in box.run("./f", "stop", status=1).stderr.partition("takes 4 arg")[0]
    # OpenCL has memory of its own, so host arrays are copied there.
    pocl = [each["id"] for each in survey["devices"] if each["target"].startswith("opencl:pocl")]
    for program in programs:
        passes(box, program, "tune")
        for device in pocl[:1]:
            passes(box, program, env={"KTUNE_DEVICE": device})
    assert box.run(BUILD / "bin/ktune-test-c-from-cxx").stdout == "2003 0\n"


@needs_mpi
@needs_fortran
def test_the_collective_get_compiles_on_one_rank(kernels):
    box = kernels
    project = f"""
        cmake_minimum_required(VERSION 3.25)
        project(app NONE)
        find_package(ktune REQUIRED)
        enable_language(Fortran)
        find_package(MPI REQUIRED)
        add_executable(f "{HERE}/collective.f90")
        target_link_libraries(f PRIVATE ktune::fortran_mpi)
    """
    box.write("CMakeLists.txt", project)
    box.run("cmake", "-Bbuild", "-GNinja", f"-DCMAKE_PREFIX_PATH={BUILD}")
    box.run("cmake", "--build", "build")

    def ranks(program):
        unable = ["env", "KTUNE_COMPILE=never", "KTUNE_CACHE=off"]
        done = box.run(*MPIRUN, "-n", 1, program, ":", "-n", 1, *unable, program)
        return sorted(done.stdout.splitlines())

    assert ranks(BUILD / "bin/ktune-test-c-collective") == [
        "0: 10 2 ",
        '1: 10 2 ktune_group_get: "kernel" is null',
    ]
    assert ranks("build/f") == ["20 2", "20 2"]


@needs_fortran
@pytest.mark.skipif(not (BUILD / "cmake_install.cmake").exists(), reason="needs a build tree")
def test_the_examples_and_the_manual_build_against_an_installation_that_has_moved(box):
    box.run("cmake", "--install", BUILD, "--prefix", box.path / "first")
    prefix = (box.path / "first").rename(box.path / "prefix")
    box.env |= {"prefix": prefix, "CMAKE_PREFIX_PATH": prefix, "CXX": "false"}
    shutil.copytree(ROOT / "examples/c/kernels", box.path / "kernels")
    shutil.copy(box.path / "kernels/sums.cu", box.path / "kernels/saxpy.cu")
    for language, suffix, when in ("c", "c", "now"), ("fortran", "f90", "before"):
        example = prefix / "share/doc/ktune/examples" / language
        assert (example / "kernels/sums.cu").read_text() == (
            box.path / "kernels/sums.cu"
        ).read_text()
        (shown,) = blocks(f"{language}.md", "cmake")
        own = (example / "CMakeLists.txt").read_text()
        assert own.replace("sums", "app").split() == shown.split()
        box.run("cmake", "-S", example, "-B", language)
        box.run("cmake", "--build", language)
        assert box.run(f"{language}/sums").stdout == f"saxpy: 3996, tuned {when}\nsums: 63936\n"

        box.write(f"main.{suffix}", blocks(f"{language}.md", language)[0])
        for commands in blocks(f"{language}.md", "sh"):
            box.run("bash", "-euc", commands + "mv app shown")
            assert box.run("./shown").stdout == "10\n"

        if shutil.which("lowdown") and shutil.which("man"):
            page = box.run("man", "-M", prefix / "share/man", "3", f"ktune-{language}").stdout
            assert "ktune_mpi_get" in page


def test_the_c_fragments_of_the_manual_compile(box):
    text = """
        #include <ktune/ktune.h>
        #include <stdio.h>
        ktune_device_t* device; ktune_kernel_t *kernel, *kernels[2]; ktune_function_t* saxpy;
        ktune_buffer_t *a, *y; ktune_step_t* step; ktune_arg_t args[4];
        int n, rows; float* values; void *device_pointer, *cuda_stream;
    """
    for number, block in enumerate(blocks("c.md", "c")[1:]):
        if "mpi.h" in block and not shutil.which("mpicc"):
            continue
        include, body = re.fullmatch(r"(#include[^\n]*\n|)(.*)", block, re.DOTALL).groups()
        text += (
            block if body.startswith("static") else f"{include}void f{number}(void) {{{body}}}\n"
        )
    options = ["-std=c99", "-pedantic-errors", "-Werror", "-fsyntax-only", f"-I{ROOT}/include"]
    box.run(shutil.which("mpicc") or "cc", *options, box.write("fragments.c", text))


@needs_mpi
@needs_fortran
def test_the_fortran_fragments_of_the_manual_compile(box):
    text = """
        module fragments
        use iso_c_binding; use mpi_f08; use ktune
        implicit none
        type(ktune_device) device; type(ktune_kernel) kernel, kernels(2); type(ktune_function) saxpy
        type(ktune_buffer) on_device, results; type(ktune_stream) stream; type(ktune_plan) plan
        type(ktune_step) step; type(ktune_step_function) sums; type(ktune_session) session
        type(c_ptr) cuda_stream; integer n, rows, stat; real a(1), x(1), y(1); character(9) message
        contains
    """
    for number, block in enumerate(blocks("fortran.md", "fortran")[1:]):
        text += block if block.startswith("subroutine") else f"subroutine f{number}\n{block}end\n"
    sources = BUILD / "lib/ktune/fortran/ktune_mpi.f90", box.write("all.f90", text + "end\n")
    box.run("mpifort", "-std=f2018", "-fopenacc", "-fsyntax-only", MODULES, *sources)


def test_the_library_exports_just_what_the_header_and_the_module_declare(box):
    listed = box.run("nm", "-Dj", "--defined-only", BUILD / "lib/libktune-c.so").stdout.split()
    header = (ROOT / "include/ktune/ktune.h").read_text().partition("visibility pop")[0]
    declared = re.findall(r"^\w[^(\n]* (ktune_\w+)\(", header, re.MULTILINE)
    declared += re.findall(r'name="(ktune_\w+)"', (ROOT / "c/ktune.f90").read_text())
    assert set(listed) == set(declared)
