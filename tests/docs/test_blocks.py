"""Every fenced block of the manual is run or compiled, unless it is `text` or is listed here."""

import re
import shutil
import sys
from collections import Counter
from importlib.util import find_spec

import pytest
from pages import BLOCKS, PAGES
from terminal import Terminal

from sandbox import BUILD, ROOT

HERE = ROOT / "tests/docs"
TUTORIAL = "docs/tutorial.md"
# Where commands are not run here, and why. test_references.py checks their options and paths.
COMMANDS_NOT_RUN = {
    "README.md#ktune": "they build ktune and run the tests",
    "docs/architecture.md": "they build ktune and run the tests",
    "docs/backends/host.md#debugging": "tests/host/test_debugging.py does the same",
    "docs/c.md": "tests/c/ runs them",
    "docs/cache.md#damage": "it runs a test",
    "docs/deployment.md#the-example": "tests/deployment/test_cmake.py builds and runs the example",
    "docs/fortran.md": "tests/c/ runs them",
    "docs/hardware.md": "they need a GPU",
    "docs/install.md": "tests/install/ runs them",
    "docs/limits.md#fuzzing": "they build the fuzzer",
    "docs/performance.md": "they are benchmarks",
    "docs/plugins.md": "tests/install/ runs them",
    "docs/programs.md": "they need a GPU, and tests/program/ does the same from stored launches",
    "docs/python.md": "they compile the package, as scripts/python-package and check-install do",
    "examples/pytorch/README.md": "tests/python/ runs the example, at a small size",
    "examples/shallow_water/README.md": "tests/example/ builds, runs and tunes the example",
}
# Whole files, each of which a test builds: the README's below, and the others in tests/install/
# and tests/c/.
BUILT_BY_NAME = [
    ("README.md#the-library", "cpp"),
    ("README.md#the-library", "cmake"),
    ("docs/c.md#building", "cmake"),
    ("docs/fortran.md#building", "cmake"),
    ("docs/install.md#find_package", "cmake"),
    ("docs/install.md#fetchcontent", "cmake"),
]
# What a manifest with no `source` is taken to go on from.
KERNEL_TABLE = """
[kernel.blur]
source = "blur.cu"
entry = "blur<float>"
sizes = [{ w = 64, h = 64 }]
range = ["w", "h"]
"""


def blocks(*languages):
    return [
        block
        for block in BLOCKS
        if block.language in languages
        and block.page != TUTORIAL
        and (block.section, block.language) not in BUILT_BY_NAME
    ]


def by_page(some):
    return {block.page: [each for each in some if each.page == block.page] for block in some}


COMMANDS = by_page(
    [
        block
        for block in blocks("sh", "console", "cmake")
        if block.language == "cmake" or not {block.page, block.section} & set(COMMANDS_NOT_RUN)
    ]
)
PYTHON = by_page(blocks("python"))


@pytest.fixture
def folder(box):
    """Has the kernels, files and application that the pages speak of."""
    shutil.copytree(HERE / "folder", box.path, dirs_exist_ok=True)
    for name in "kernels", "my_kernels":
        box.write(f"{name}/saxpy.cu", (ROOT / "kernels/saxpy.cu").read_bytes())
    return box


def test_every_block_is_of_a_kind_that_is_checked():
    kinds = {"sh", "console", "cmake", "cpp", "cuda", "toml", "csv", "python", "ipython", "text"}
    kinds.add("opencl")  # A file for its page's commands.
    kinds |= {"c", "fortran"}  # tests/c/ compiles these.
    others = [block for block in BLOCKS if block.page != TUTORIAL and block.language not in kinds]
    assert [f"{block}: ```{block.language}" for block in others] == []

    counts = Counter((block.section, block.language) for block in BLOCKS)
    assert {key: counts[key] for key in BUILT_BY_NAME} == dict.fromkeys(BUILT_BY_NAME, 1)


def test_the_tutorial(box):
    del box.env["KTUNE_DEVICE"], box.env["KTUNE_CACHE"]
    terminal = Terminal(box)
    for block in PAGES[TUTORIAL].blocks:
        if not block.file:
            assert block.steps, f"{block} is neither a file nor commands"
            terminal.follow(block)
            continue
        if (box.path / block.file).exists():  # The reader adds only the lines that are marked.
            kept = re.sub(r".*# new\n", "", block.text).partition("\n")[2]
            assert (box.path / block.file).read_text().endswith(kept)
        box.write(block.file, block.text)


@pytest.mark.parametrize("page", COMMANDS)
def test_commands(folder, needs, request, page):
    text = "".join(block.text for block in COMMANDS[page])
    needs(*re.findall(r"\b(cuda|hip):", text))
    if "--device opencl" in text:
        request.getfixturevalue("pocl")
    else:
        folder.env["KTUNE_DISABLE"] = "opencl"  # PoCL is slow to compile.
    for name in re.findall(r"kernels/\w+\.cl", text):
        shutil.copy(ROOT / name, folder.path / name)
    for block in by_page(blocks("opencl")).get(page, []):
        folder.write(block.file, block.text)
    terminal = Terminal(folder)
    for block in COMMANDS[page]:
        if block.language == "cmake":
            start = "cmake_minimum_required(VERSION 3.25)\nproject(app NONE)\n"
            folder.write("CMakeLists.txt", start + block.text)
            assert "Warning" not in terminal.run("cmake -S . -B build && cmake --build build")
        else:
            terminal.follow(block)


def test_cpp_fragments(box):
    """Each is the body of a function, and all are compiled at once."""
    includes, functions = [], []
    for number, block in enumerate(blocks("cpp")):
        if "<ktune/mpi.hpp>" in block.text and not shutil.which("mpicxx"):
            continue
        includes += re.findall("^#include .*", block.text, re.MULTILINE)
        body = re.sub("^#include .*", "", block.text, flags=re.MULTILINE)
        functions.append(
            f'void fragment_{number}() {{\n#line {block.line} "{block.page}"\n{body}}}'
        )
    source = "\n".join([f'#include "{HERE}/surroundings.hpp"', *includes, *functions])
    compiler = shutil.which("mpicxx") or "c++"
    options = ["-std=c++20", "-fsyntax-only", "-pedantic-errors", "-DOMPI_SKIP_MPICXX"]
    box.run(compiler, *options, f"-I{ROOT}/include", box.write("fragments.cpp", source))


@pytest.mark.skipif(not (BUILD / "cmake_install.cmake").exists(), reason="needs a build tree")
def test_the_readmes_program_builds_against_an_install_and_finds_the_winner(box):
    files = {"cpp": "app/main.cpp", "cmake": "app/CMakeLists.txt"}
    for block in BLOCKS:
        if block.section == "README.md#the-library":
            box.write(files[block.language], block.text)
    box.write("kernels/saxpy.cu", (ROOT / "kernels/saxpy.cu").read_text())
    box.run("cmake", "--install", BUILD, "--prefix", box.path / "first place")
    (box.path / "first place").rename(box.path / "prefix")
    box.run("cmake", "-S", "app", "-B", "out", f"-DCMAKE_PREFIX_PATH={box.path}/prefix")
    box.run("cmake", "--build", "out")

    assert box.run("out/app").stdout.startswith("y[0] = 4, default,")
    second = box.run("out/app").stdout
    assert second.startswith("y[0] = 4, tuned,") and second.endswith(", 0 compiled\n")
    built = box.run(box.path / "prefix/bin/ktune", "build", "kernels").stdout
    assert "0 compiled, 1 cached" in built


@pytest.mark.parametrize("block", blocks("toml"), ids=str)
def test_manifest(box, needs, block):
    text = block.text if "source =" in block.text else KERNEL_TABLE + block.text
    box.write("ktune.toml", text)
    shown = {each.file: each.text for each in PAGES[block.page].blocks if each.language == "cuda"}
    for source in re.findall('^source = "(.*?)"', text, re.MULTILINE):
        box.write(source, shown.get(source) or next(HERE.rglob(source)).read_text())
    where = []
    if shown:
        needs("cuda")
        where = ["--target", "cuda:sm_90"]
    (box.path / "include").mkdir()
    assert {result["status"] for result in box.json("build", ".", *where)["results"]} == {
        "compiled"
    }
    if "range =" in text and not where:  # A space needs a device.
        assert min(result["valid"] for result in box.json("space", ".")["results"]) > 1


@pytest.mark.parametrize("block", blocks("csv"), ids=str)
def test_recorded_space(box, block):
    assert box.json("replay", box.write("space.csv", block.text))["best"]["status"] == "ok"


@pytest.mark.parametrize("page", PYTHON)
def test_python(folder, page):
    """A page's blocks are one program."""
    pytest.importorskip("ktune")
    if any("import torch" in block.text for block in PYTHON[page]) and not find_spec("torch"):
        pytest.skip("there is no PyTorch")
    script = folder.write("app.py", "".join(block.text for block in PYTHON[page]))
    printed = folder.run(sys.executable, script).stdout
    for shown in re.findall(r"^print\(.*\)  # (.*)", script.read_text(), re.MULTILINE):
        assert shown in printed.splitlines()


@pytest.mark.parametrize("block", blocks("ipython"), ids=str)
def test_notebook_cell(box, block):
    pytest.importorskip("ktune")
    pytest.importorskip("IPython")
    box.run(sys.executable, "-m", "IPython", "--ext=ktune", box.write("cell.ipy", block.text))
