"""Workers use the application's device, whatever becomes of the variables that chose it."""

import sys

import pytest
from pretence import pretend

pytest.importorskip("ktune")

PRELUDE = """
import ctypes, os
import numpy as np

def show(devices):
    os.environ["PRETEND_VISIBLE_DEVICES"] = devices

def start_driver():
    "As another library of the application's would."
    ctypes.CDLL(os.environ["KTUNE_PLUGIN_PATH"] + "/ktune-0-cuda.so").ktune_get_plugin()

def get(device, source="__global__ void k(int* x) { x[0] = A > 0; }", **options):
    kernel = ktune.Kernel.from_source(source, "k", tune={"A": [1, 2]}, block=[1], **options)
    return ktune.get(kernel, device)

def tune(function):
    assert function.tune(1, np.zeros(1, np.int32), fresh=True).best.status == "ok"
"""


def run(box, *lines, **env):
    script = box.write("app.py", PRELUDE + "\n".join(lines))
    return box.run(sys.executable, script, env=env).stdout


def used(box):
    return sorted(path.stem for path in box.path.glob("*.launches"))


@pytest.fixture
def twins(box):
    """Three of one model, each of which notes its timed launches."""
    pretend(box, cuda=[f"name=Twin,pci=0000:0{i}:00.0,timed={i}.launches" for i in range(3)])
    return box


@pytest.mark.parametrize("later", ["", "0", "2,0,1"])
def test_trials_stay_on_the_device(twins, later):
    lines = "show('1,2')", "import ktune", "f = get('cuda:0')", f"show('{later}')", "tune(f)"
    run(twins, *lines, "show('2')", "tune(f)")
    assert used(twins) == ["1"]


def test_a_worker_from_before_the_change_is_not_mistaken(twins):
    run(twins, "import ktune", "ktune.devices()", "show('2')", "tune(get('cuda:0'))")
    assert used(twins) == ["2"]


@pytest.mark.parametrize("later", ["", "0"])
@pytest.mark.parametrize("first", [None, "0"])
def test_a_driver_that_another_library_started(twins, first, later):
    lines = "show('2')", "start_driver()", f"show('{later}')", "import ktune", "tune(get('cuda:0'))"
    run(twins, *lines, PRETEND_VISIBLE_DEVICES=first)
    assert used(twins) == ["2"]


def test_devices_with_no_address_keep_their_order(box):
    pretend(box, cuda=[f"name=Twin,timed={i}.launches" for i in range(2)])
    run(box, "import ktune", "f = get('cuda:1')", "show('1,0')", "tune(f)")
    assert used(box) == ["1"]


def test_ids_and_probes_mean_the_applications_devices(box):
    pretend(box, cuda=[f"name=Twin,pci=0000:0{i}:00.0,free={i + 10}" for i in range(3)])
    lines = "show('2,1')", "import ktune", "ktune.Device.select('cuda:0')", "show('0')"
    survey = "print([d.free_bytes for d in ktune.Session().survey().devices if d.type == 'gpu'])"
    assert run(box, *lines, survey).strip() == "[12, 11]"


def test_no_other_device_stands_in(twins):
    lines = """
listed = os.environ["PRETEND_cuda"]
os.environ["PRETEND_cuda"] = "name=Twin,pci=0000:09:00.0"
start_driver()
os.environ["PRETEND_cuda"] = listed
import ktune
try:
    tune(get("cuda:0"))
except ktune.Error as error:
    print(error)
"""
    assert "does not see cuda:0 (Twin, " in run(twins, lines)
    assert used(twins) == []


def test_a_driver_that_compiles_stays_in_reach(box, pocl):
    lines = f"""
import ktune
device = ktune.Device.select("{pocl}")
os.environ |= {{"OCL_ICD_VENDORS": "/absent", "OCL_ICD_FILENAMES": "", "POCL_DEVICES": "none"}}
tune(get(device, "kernel void k(global int* x) {{ x[0] = A > 0; }}", language="opencl"))
"""
    run(box, lines)
