"""What the interceptor stored of app/mixed.cu on an H200, in app/stored/.

To store it anew, run that program with CUDA_INJECTION64_PATH, KTUNE_CUPTI and KTUNE_INTERCEPT_DIR
set by hand, and a request.json as docs/plugins.md describes.
"""

import json
import shutil
from pathlib import Path

from program_kit import advise

APP = Path(__file__).parent / "app"


def replay(box, edit=("", "")):
    box.write("src/mixed.cu", (APP / "mixed.cu").read_text().replace(*edit))
    shutil.copytree(APP / "stored", box.path / "stored")
    program = ["sh", "-c", 'cp -r stored "$KTUNE_INTERCEPT_DIR"']
    done = box.ktune("capture", "--json", "--from", "src", "--", *program)
    return {kernel["name"]: kernel for kernel in json.loads(done.stdout)["kernels"]}


def test_the_host_repeats_what_the_gpu_gave(box):
    kernels = replay(box)
    assert {name: kernel["source"] for name, kernel in kernels.items()} == {
        "sum_rows<float, 1>": "src/mixed.cu:30",
        "blend": "src/mixed.cu:22",
        "transpose": "src/mixed.cu:38",
    }
    assert advise(box, "--budget", "2").keys() == kernels.keys()


def test_an_edit_that_shows_only_in_a_variable_makes_one_kernel_stale(box):
    kernels = replay(box, ("&visits, 1U", "&visits, 2U"))
    assert "src/mixed.cu:22 is stale" in kernels.pop("blend")["error"]
    assert all(kernel["capture"] for kernel in kernels.values())
