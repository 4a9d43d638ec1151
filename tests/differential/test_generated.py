"""A quick run of generated kernels. compare.py makes longer ones."""

import re
import sys
from pathlib import Path

import pytest


def compare(box, language, count, first=0):
    pytest.importorskip("ktune")
    script = Path(__file__).with_name("compare.py")
    report = box.run(sys.executable, script, language, first, count, "--together", count).stdout
    share = re.search(r"(\d+)% ran as loops, 0 failed", report)
    assert share and int(share[1]) >= 70, report


def test_loops_give_what_threads_give(box):
    compare(box, "cuda", 30)


def test_gcc_does_not_split_a_loop_whose_threads_use_pointers_to_their_variables(box):
    compare(box, "cuda", 1, first=2181)


@pytest.mark.usefixtures("pocl")
def test_translated_opencl_gives_what_pocl_gives(box):
    compare(box, "opencl", 12)
