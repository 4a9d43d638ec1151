"""A quick run of generated kernels. compare.py makes longer ones."""

import re
import sys
from pathlib import Path

import pytest


def compare(box, language, count):
    pytest.importorskip("ktune")
    script = Path(__file__).with_name("compare.py")
    report = box.run(sys.executable, script, language, 0, count, "--together", count).stdout
    share = re.search(r"(\d+)% ran as loops, 0 failed", report)
    assert share and int(share[1]) >= 70, report


def test_loops_give_what_threads_give(box):
    compare(box, "cuda", 30)


@pytest.mark.usefixtures("pocl")
def test_translated_opencl_gives_what_pocl_gives(box):
    compare(box, "opencl", 12)
