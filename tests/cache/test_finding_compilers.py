"""Which NVRTC is taken. The real one stands in for others, under their names."""

import shutil
from pathlib import Path

import pytest

from sandbox import KTUNE

PLAIN = "#include <cuda_fp16.h>\n#include <type_traits>\n__global__ void k(__half* y) { *y = 1; }\n"


@pytest.fixture
def toolkit(box, needs):
    needs("cuda")
    nvcc = shutil.which("nvcc")
    root = Path(nvcc or "/absent/bin/nvcc").resolve().parent.parent
    if not list(root.glob("lib64/libnvrtc-builtins.so.13.*")):
        pytest.skip("there is no toolkit of CUDA 13")
    box.write("k.cu", PLAIN)
    return root


def pretend_nvrtc(box, folder, version):
    """Files with the names of that release. Nothing can load them."""
    box.write(f"{folder}/libnvrtc.so.{version.split('.')[0]}", "no library")
    box.write(f"{folder}/libnvrtc-builtins.so.{version}", "no library")


def chosen(box, target, **env):
    """The NVRTC that a build would use, as far as a miss tells."""
    done = box.ktune(
        "build", "k.cu", "-t", target, status=None, env=env | {"KTUNE_NVCC": "/absent"}
    )
    return "real" if done.returncode == 0 else done.stderr


def test_of_several_the_one_that_knows_the_gpu(box, toolkit):
    pretend_nvrtc(box, "venv/lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib", "12.4")
    venv = {"VIRTUAL_ENV": box.path / "venv"}
    assert chosen(box, "cuda:sm_90", **venv) == "real"
    assert "nvidia/cuda_nvrtc/lib/libnvrtc" in chosen(box, "cuda:sm_70", **venv)
    pretend_nvrtc(box, "old/lib64", "12.4")
    assert "old/lib64/libnvrtc" in chosen(box, "cuda:sm_89", CUDA_HOME=box.path / "old")
    assert chosen(box, "cuda:sm_100", CUDA_HOME=box.path / "old") == "real"


@pytest.mark.parametrize("file", ["libcuda.so.550.54.15", "libcuda.so.1"])
def test_of_several_the_one_that_the_driver_can_follow(box, toolkit, file):
    pretend_nvrtc(box, "site/nvidia/cuda_nvrtc/lib", "12.4")
    box.write(
        "driver/driver.c", "int cuDriverGetVersion(int* version) { *version = 12040; return 0; }"
    )
    box.run("cc", "-shared", "-fPIC", "driver/driver.c", "-o", f"driver/{file}")
    if file != "libcuda.so.1":
        (box.path / "driver/libcuda.so.1").symlink_to(file)
    env = {"PYTHONPATH": box.path / "site", "LD_LIBRARY_PATH": box.path / "driver"}
    assert "nvidia/cuda_nvrtc/lib/libnvrtc" in chosen(box, "cuda:sm_90", **env)


@pytest.mark.parametrize("way", ["pip", "loaded"])
def test_with_no_toolkit(box, toolkit, mounted, way):
    """The library's own headers are partial, and complete ones lie elsewhere."""
    wheel = box.path / ("site/nvidia/cu13" if way == "pip" else "somewhere")
    box.write(wheel / "include/cuda_fp16.h", "#error the partial headers")
    (wheel / "lib").mkdir()
    for library in ("libnvrtc.so.13", "libnvrtc-builtins.so.13.*"):
        source = next(toolkit.glob(f"lib64/{library}"))
        shutil.copy(source, wheel / "lib" / source.name)
    shutil.copytree(toolkit / "include", box.path / "headers/include")
    env = {"CUDA_PATH": box.path / "headers"}
    env |= (
        {"PYTHONPATH": box.path / "site"}
        if way == "pip"
        else {"LD_PRELOAD": wheel / "lib/libnvrtc.so.13"}
    )
    hidden = mounted(toolkit, "size=1m")
    box.run(*hidden, KTUNE, "build", "k.cu", "-t", "cuda:sm_90", env=env)
    (entry,) = box.json("cache", "list")["entries"]
    assert entry["compiler"].startswith("NVRTC 13")
