"""The wheel that scripts/wheel has built, in roots that have none of ktune's system packages.

scripts/check-install runs these. Those that share the Debian root build on each other.
"""

import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from installing import LONG, PYTHON_APP, bootstrap, build_and_tune, enter, launch

from sandbox import ROOT, Sandbox

WORK = ROOT / "build/wheel"
VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"

# It needs each of the wheels with headers.
REDUCE = """
    #include <cooperative_groups.h>
    #include <cub/block/block_reduce.cuh>
    #include <cuda_fp16.h>
    #include <cuda_runtime.h>
    #include <cstdint>

    __global__ void reduce(const __half* x, float* sum, std::int32_t n) {
      __shared__ cub::BlockReduce<float, 128>::TempStorage storage;
      const int i = cooperative_groups::this_grid().thread_rank();
      const float part = cub::BlockReduce<float, 128>(storage).Sum(i < n ? float(x[i]) : 0);
      if (threadIdx.x == 0) atomicAdd(sum, part);
    }
"""
# Its host code keeps it from NVRTC.
PROGRAM = """
    #include <iostream>

    __global__ void fill(float* x) { x[threadIdx.x] = 1; }
    int main() {
      fill<<<1, 32>>>(nullptr);
      std::cout << cudaDeviceSynchronize();
    }
"""
# The library throws these, and the binding catches them.
ERRORS = """
    import ktune

    for attempt in (
        lambda: ktune.Kernel.from_file("absent.cu", "k"),
        lambda: ktune.Device.select("no such device"),
    ):
        try:
            attempt()
        except ktune.Error as error:
            print(isinstance(error, ValueError) or "device" in str(error))
"""


@pytest.fixture(scope="module")
def wheel():
    found = list(WORK.glob(f"dist/*-cp{VERSION.replace('.', '')}-manylinux_2_28_x86_64.whl"))
    if not found:
        pytest.skip(f"run scripts/wheel {VERSION} first")
    return max(found, key=os.path.getmtime)


@pytest.fixture(scope="module")
def downloads(wheel, tmp_path_factory):
    """The wheel and all that its extras need, so that a root needs no index."""
    folder = tmp_path_factory.mktemp("downloads")
    Sandbox(folder).run(
        *(sys.executable, "-m", "pip", "download", f"{wheel}[nvcc,cuda12]"),
        env={"HOME": os.environ["HOME"]},
        timeout=LONG,
    )
    return folder


class Root:
    def __init__(self, box, system, downloads):
        self.box = box
        self.system = system
        self.inside = enter(box, system)
        shutil.copytree(downloads, box.path / "wheels", copy_function=os.link)
        box.write("reduce.cu", REDUCE)

    def run(self, *command, **options):
        return self.box.run(*self.inside, *command, timeout=LONG, **options)

    def install(self, python, requirement):
        self.run(python, "-m", "pip", "install", "--no-index", "-f", "wheels", requirement)

    def build(self, python, *arguments, **options):
        done = self.run(python, "-m", "ktune", "build", "--json", *arguments, **options)
        return json.loads(done.stdout)


@pytest.fixture(scope="module")
def debian(downloads, tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("debian"))
    system = box.path / "system"
    bootstrap(box, system, "--include=python3-venv")
    root = Root(box, system, downloads)
    # Python brought it.
    for library in system.glob("usr/lib/*/libsqlite3.so*"):
        library.unlink()
    for name in ("libclang*", "libLLVM*", "libfmt*", "libboost*", "libOpenCL*", "stdio.h", "g++*"):
        assert not list((system / "usr").rglob(name))
    root.run("python3", "-m", "venv", "venv")
    root.install("venv/bin/python", "ktune[cuda]")
    return root


def test_the_wheel_is_small_and_has_its_notices_but_no_path_of_this_machine(wheel):
    assert wheel.stat().st_size < 100e6
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        assert [name for name in names if bytes(WORK) in archive.read(name)] == []
    added = [Path(name).name.split("-")[0] for name in names if name.startswith("ktune.libs/lib")]
    assert sorted(added) == ["libboost_context", "libboost_program_options", "libsqlite3"]
    for library in ("llvm", "clang", "boost", "eigen", "fmt", "zstd", "nanobind", "robin_map"):
        assert any(name.startswith(f"ktune/notices/{library}") for name in names), library


def test_it_builds_for_cuda_with_no_compiler_or_header_of_the_systems(debian):
    shutil.copytree(ROOT / "kernels", debian.box.path / "all")
    # The command of an environment that is not active.
    done = debian.run("venv/bin/ktune", "build", "all", "reduce.cu", "-t", "cuda:sm_90", "--json")
    results = json.loads(done.stdout)["results"]
    assert {Path(result["source"]).suffix for result in results} >= {".cu", ".cl", ".hip"}
    assert {result["status"] for result in results} <= {"compiled", "skipped"}
    debian.box.write("errors.py", ERRORS)
    assert debian.run("venv/bin/python", "errors.py").stdout == "True\n" * 2


def test_the_cache_and_a_bundle_outlast_a_move_of_the_environment(debian):
    job = debian.box.path
    arguments = ["reduce.cu", "-t", "cuda:sm_90"]
    debian.build("venv/bin/python", *arguments)
    debian.run("venv/bin/ktune", "cache", "export", "made.ktune")
    (job / "venv").rename(job / "moved")
    try:
        assert debian.build("moved/bin/python", *arguments)["compiled"] == 0
        bundled = {"KTUNE_CACHE": "empty.db", "KTUNE_BUNDLES": "made.ktune"}
        assert debian.build("moved/bin/python", *arguments, env=bundled)["compiled"] == 0
        (header,) = job.glob("moved/**/include/cuda_fp16.h")
        header.write_text(header.read_text() + "\n// edited\n")
        assert debian.build("moved/bin/python", *arguments)["compiled"] == 1
    finally:
        (job / "moved").rename(job / "venv")


def test_with_the_wheels_for_cuda_12(debian):
    debian.run("python3", "-m", "venv", "venv12")
    debian.install("venv12/bin/python", "ktune[cuda12]")
    assert debian.build("venv12/bin/python", "reduce.cu", "-t", "cuda:sm_70")["compiled"] == 1


def test_with_only_gxx_added_it_tunes_on_the_host(debian):
    debian.run("apt-get", "install", "-y", "g++", env={"DEBIAN_FRONTEND": "noninteractive"})
    plugins = build_and_tune(debian.box, *debian.inside, "venv/bin/ktune")
    assert all(path.startswith("/job/venv/") for path in plugins)
    debian.box.write("app.py", PYTHON_APP)
    launch(debian.box, *debian.inside, "venv/bin/python", "app.py")


def test_the_extra_for_nvcc_builds_a_whole_program(debian):
    debian.box.write("program.cu", PROGRAM)
    debian.install("venv/bin/python", "ktune[nvcc]")
    assert debian.build("venv/bin/python", "program.cu", "-t", "cuda:sm_90")["compiled"] == 1
    listed = json.loads(debian.run("venv/bin/ktune", "cache", "list", "--json").stdout)
    assert any(entry["compiler"].startswith("nvcc 13") for entry in listed["entries"])


def test_with_the_oldest_glibc_and_libstdcxx_that_the_wheel_claims(box, downloads):
    """NVIDIA's wheels are in two environments here, as where the base Python has PyTorch."""
    if os.geteuid() != 0:
        pytest.skip("changing the root needs root")
    system = box.path / "system"
    (sysroot,) = WORK.glob("tools/*/sysroot")
    shutil.copytree(sysroot / "lib64", system / "lib64", symlinks=True)
    for name in ("libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"):
        shutil.copy(WORK / "runtime/lib" / name, system / "lib64")
    ignored = shutil.ignore_patterns("libstdc++*", "libsqlite3*")
    shutil.copytree(WORK / f"python{VERSION}", system / "python", symlinks=True, ignore=ignored)
    for folder in ("proc", "tmp", "root", "dev"):
        (system / folder).mkdir()
    box.run("cp", "-a", "/dev/null", "/dev/urandom", system / "dev")
    root = Root(box, system, downloads)
    assert "version 2.28" in root.run("/lib64/libc.so.6").stdout

    root.install("/python/bin/python", "cuda-toolkit[nvrtc,cudart]")
    root.run("/python/bin/python", "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    root.install("venv/bin/python", "ktune[cuda]")
    assert not list(box.path.glob("venv/**/libnvrtc*"))
    assert root.build("venv/bin/python", "reduce.cu", "-t", "cuda:sm_90")["compiled"] == 1
    box.write("errors.py", ERRORS)
    assert root.run("venv/bin/python", "errors.py").stdout == "True\n" * 2
