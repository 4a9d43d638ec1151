"""CuPy's and PyTorch's paths with no GPU: stand-ins for both, on the host dressed as two GPUs."""

import sys
from pathlib import Path

import pytest

from devices.pretence import pretend

pytest.importorskip("ktune")


def test_gpu_arrays(box):
    # A process reads its plugins once, so the cases need one of their own.
    pretend(box, cuda=["name=First,streams=streams.txt", "name=Second"])
    cases = Path(__file__).with_name("stand_in_cases.py")
    box.run(sys.executable, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", cases)
