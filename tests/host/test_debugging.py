"""Host kernels that are built with AddressSanitizer, from the command and from an application."""

from pathlib import Path

import pytest

from cache.cache_kit import App, kernel
from sandbox import is_sanitized

SOURCE = """
__global__ void value(double* out, int fault) {
  __shared__ double fixed[64];
  extern __shared__ double dynamic[];
  fixed[threadIdx.x + (fault == 1)] = 1;
  dynamic[threadIdx.x + (fault == 2)] = 2;
  __syncthreads();
  out[threadIdx.x + (fault == 3)] = fixed[63 - threadIdx.x] + dynamic[0];
}
"""
OPTION = 'options = { host = ["-fsanitize=address"] }\n'
MANIFEST = """
[kernel.value]
source = "value.cu"
sizes = [{ mistake = 0 }]
range = [64]
block = [64]
shared = 512
args = { out = { count = 64 }, fault = "mistake" }
"""


@pytest.fixture
def sanitized(box):
    """The environment in which a program has AddressSanitizer."""
    library = box.run("g++", "-print-file-name=libasan.so").stdout.strip()
    if not library.startswith("/"):
        pytest.skip("g++ has no AddressSanitizer library")
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": "detect_leaks=0"}


def test_the_command_names_the_line_of_a_bad_access(box, sanitized):
    box.write("value.cu", SOURCE)
    box.write("ktune.toml", OPTION + MANIFEST)
    if not is_sanitized():
        assert "LD_PRELOAD=" in box.ktune("run", ".", status=1).stderr
    assert box.ktune("run", ".", env=sanitized).stderr == ""
    for mistake, line, words in [
        (1, 4, "outside its array in thread (63, 0, 0)"),
        (2, 5, "use-after-poison"),
        (3, 7, "heap-buffer-overflow"),
    ]:
        log = box.ktune("run", ".", "--size", f"mistake={mistake}", env=sanitized, status=1).stderr
        assert f"value.cu:{line}" in log
        assert words in log


def test_an_application_names_the_line_of_a_bad_access(box, sanitized):
    box.write("value.cu", "__global__ void value(double* out) {\n  out[AT] = 7;\n}\n")
    box.write("ktune.toml", OPTION)
    with App(box, ("run", "value.cu", "AT=0"), ("run", "value.cu", "AT=1"), env=sanitized) as app:
        out, log = app.process.communicate(timeout=240)
    assert out == "7\n"
    assert "heap-buffer-overflow" in log
    assert "value.cu:2" in log


def test_a_report_can_open_a_kernel_that_is_built_without_the_sanitizer(box, sanitized):
    box.write("value.cu", kernel(7))
    with App(box, env=sanitized) as app:
        assert app.ask("value.cu") == "7"
        files = [str(each.readlink()) for each in Path(f"/proc/{app.process.pid}/fd").iterdir()]
    assert "/memfd:ktune-kernel (deleted)" in files
