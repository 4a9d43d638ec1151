"""The grammar of KTUNE_DEVICE, --device and Device::select, on a machine with many GPUs."""

import contextlib

import pytest
from pretence import LAUNCHERS, Application, pretend, select

from sandbox import BUILD, ROOT

CUDA = [
    "name=GeForce RTX 4090,vendor=NVIDIA,gflops=80000,gib=24,double=0,pci=0000:01:00.0",
    "name=H100 PCIe,vendor=NVIDIA,gflops=50000,gib=80,pci=0000:17:00.0",
    "name=Tesla T4,vendor=NVIDIA,gflops=8000,gib=16,pci=0000:3B:00.0",
]
OPENCL = [
    # The first GPU again, which this back end rates higher than any other.
    "name=GeForce RTX 4090,vendor=NVIDIA,gflops=99000,gib=24,double=0,pci=0000:01:00.0",
    "name=gfx942,vendor=Advanced Micro Devices,gflops=90000,gib=192,extensions=cl_a cl_khr_fp16",
    "name=Xeon,vendor=GenuineIntel,type=cpu",
]


@pytest.fixture
def node(box):
    pretend(box, cuda=CUDA, opencl=OPENCL)
    return box


def test_each_spelling_picks_its_device(node):
    expected = {
        "": "cuda:0",
        "cuda:2": "cuda:2",
        " CUDA:1 ": "cuda:1",
        "id=opencl:2": "opencl:2",
        "1": "cuda:1",
        "host": "host",
        "host:0": "host",
        "opencl": "opencl:0",
        "gpu": "cuda:0",
        "gpu:2": "cuda:2",
        "cpu": "opencl:2",
        "opencl:cpu": "opencl:2",
        "type=cpu backend=host": "host",
        "amd": "opencl:1",
        "vendor=intel": "opencl:2",
        "vendor:nvidia:1": "cuda:1",
        "h100": "cuda:1",
        "Tesla T4": "cuda:2",
        "4090": "cuda:0",
        "opencl+name=rtx": "opencl:0",
        "pci=3b:00": "cuda:2",
        "memory>=32G": "cuda:1",
        "gpu & memory >= 100GiB": "opencl:1",
        "extension=cl_khr_fp16": "opencl:1",
        "cl_a": "opencl:1",
        "double": "cuda:1",
        "cuda+precision=double+memory>=16G+round-robin": "cuda:1",
        "long_double": "host",
        "best": "opencl:1",
        "nvidia+best": "cuda:0",
        "hip,opencl,host": "opencl:0",
        "cuda:7, memory>=1T, t4": "cuda:2",
    }
    with Application(node) as application:
        assert {text: application.ask(f"select {text}") for text in expected} == expected
    assert application.log == ""


def test_a_wrong_selection_names_its_fault(node):
    faults = {
        "memory>=lots": '"lots" is not a size',
        "memroy>=1G": 'did you mean "memory"',
        "memory<4G": "only a least size",
        "precision=quad": '"quad" is not a precision',
        "type=fpga": "none of gpu, cpu and other",
        "cuda+opencl": "put a comma between fallbacks",
        "cuda:0:best": "only one of",
        "cuda:": "something is missing",
        "name=": "something is missing",
        ",": "nothing but commas",
    }
    with Application(node) as application:
        for text, fault in faults.items():
            answer = application.ask(f"select {text}")
            assert f'"{text}" is not a device selection' in answer and fault in answer


def test_only_the_back_ends_that_are_reached_are_opened(node):
    for selection, opened in [
        ("", "cuda"),
        ("gpu", "cuda"),
        ("opencl:1,cuda", "opencl"),
        ("cuda:9,host,opencl", "cuda host"),
        ("amd", "cuda opencl"),
    ]:
        with Application(node) as application:
            application.ask(f"select {selection}")
            assert application.ask("plugins") == opened


def test_no_match_lists_what_there_is_without_opening_it(node):
    with Application(node, KTUNE_DEVICE="cuda:3,hip") as application:
        answer = application.ask("select")
        assert application.ask("plugins") == "cuda"
    assert 'no device matches KTUNE_DEVICE="cuda:3,hip"' in answer
    for part in ["KTUNE_DISABLE", "cuda:2 (Tesla T4)", "opencl:1 (gfx942)", "host ("]:
        assert part in answer
    # The fourth GPU of all would be the first one again.
    assert "no device matches" in select(node, "nvidia:3")


def test_a_precision_is_never_lowered(node):
    with Application(node) as application:
        application.ask("precision double")
        assert application.ask("select") == "cuda:1"
        assert application.ask("select cuda:0,opencl") == "opencl:1"
        assert "cuda:0 lacks the precision double" in application.ask("select cuda:0")
        application.ask("precision long_double")
        assert application.ask("select") == "host"
        assert "with long_double precision" in application.ask("select gpu")


@pytest.mark.parametrize("variable", LAUNCHERS)
def test_local_rank_follows_each_launcher(node, variable):
    chosen = [select(node, "local-rank", **{variable: rank}) for rank in (0, 2, 4)]
    assert chosen == ["cuda:0", "cuda:2", "cuda:1"]


def test_local_rank_among_launchers_and_filters(node):
    assert select(node, "local-rank") == "cuda:0"
    assert select(node, "local-rank", SLURM_LOCALID=0, LOCAL_RANK=2) == "cuda:2"
    assert select(node, "double+local-rank", LOCAL_RANK=3) == "cuda:2"
    assert select(node, "opencl:local-rank", LOCAL_RANK=2) == "opencl:0"
    assert 'LOCAL_RANK="-1" is not a whole number' in select(node, "local-rank", LOCAL_RANK=-1)


def test_a_bare_local_rank_chooses_among_what_the_variable_selects(node):
    def chosen(selection, variable):
        return select(node, selection, KTUNE_DEVICE=variable, LOCAL_RANK=1)

    assert chosen("local-rank", "host") == "host"
    assert chosen("local-rank", "hip,opencl") == "opencl:1"
    assert chosen("local-rank", "cuda:2") == "cuda:2"
    assert chosen("local-rank", "local-rank") == "cuda:1"
    assert chosen("gpu+local-rank", "host") == "cuda:1"
    assert 'no device matches KTUNE_DEVICE="cuda:7"' in chosen("local-rank", "cuda:7")


def test_round_robin_takes_turns(node):
    with Application(node) as application:
        chosen = [application.ask("select round-robin") for _ in range(4)]
    assert chosen == ["cuda:0", "cuda:1", "cuda:2", "cuda:0"]


def test_processes_share_out_exclusive_devices(box):
    pretend(box, cuda=[f"name=A,lock={box.path}/{i}" for i in range(2)])
    with contextlib.ExitStack() as stack:
        first, second, third = (stack.enter_context(Application(box)) for _ in range(3))
        assert first.ask("select cuda:round-robin") == "cuda:0"
        assert second.ask("select cuda:round-robin") == "cuda:1"
        assert "cannot open cuda:1: the device is busy" in third.ask("select cuda:round-robin")
        assert second.ask("release") == "done"
        assert third.ask("select cuda:round-robin") == "cuda:1"


def test_a_device_without_a_context_is_passed_over_with_one_warning(box):
    pretend(box, cuda=["name=A,gflops=9,fault=busy", "name=B,gflops=1"], hip=["name=C,fault=busy"])
    with Application(box) as application:
        for selection in ["", "cuda", "gpu+best", "local-rank", "cuda:0,cuda:1"]:
            assert application.ask(f"select {selection}") == "cuda:1"
        assert application.ask("select hip,host") == "host"
        assert "the device is busy" in application.ask("select cuda:0")
    assert application.log.count("passing over cuda:0 (A)") == 1


def test_cuda_device_counts_only_where_nothing_else_is_said(node):
    assert select(node, CUDA_DEVICE=2) == "cuda:2"
    assert select(node, CUDA_DEVICE=2, KTUNE_DEVICE="host") == "host"
    assert select(node, "gpu", CUDA_DEVICE=2) == "cuda:0"
    assert 'no device matches CUDA_DEVICE="5"' in select(node, CUDA_DEVICE=5)
    assert "not a whole number" in select(node, CUDA_DEVICE="first")


def test_pyopencl_ctx_names_a_platform_and_a_device(box, pocl):
    box.env |= {"KTUNE_DEVICE": None, "OCL_ICD_VENDORS": f"{BUILD}/tests/icd/"}
    listed = box.json("devices", env={"KTUNE_DISABLE": "cuda,hip,host"})["devices"]
    platforms = {device["platform"]: device["id"] for device in listed}
    if len(listed) != 2 or "Oclgrind" not in platforms:
        pytest.skip("it needs PoCL and Oclgrind, and no other OpenCL device")
    assert select(box, PYOPENCL_CTX="portable") == platforms["Portable Computing Language"]
    assert select(box, PYOPENCL_CTX="Oclgrind:simulator") == platforms["Oclgrind"]
    by_index = {select(box, PYOPENCL_CTX=text) for text in [":0", "1:7,0"]}
    assert by_index == set(platforms.values())
    assert 'no device matches PYOPENCL_CTX="0:1"' in select(box, PYOPENCL_CTX="0:1")


def test_the_command_takes_the_same_grammar(box):
    pretend(box, cuda=["name=A,gflops=9,fault=open", "name=B,gflops=1"], opencl=["name=C,gib=64"])
    source = box.write("saxpy.cu", (ROOT / "kernels/saxpy.cu").read_text())

    def target(*options):
        return {
            each["target"].split(":")[0] for each in box.json("build", source, *options)["results"]
        }

    # A driver that crashes takes only a worker with it.
    assert target("--device", "hip,gpu") == {"cuda"}
    assert target("--device", "memory>=64G") == {"opencl"}
    everywhere = box.ktune("build", source, "--all-devices")
    assert "passing over cuda:0" in everywhere.stderr
    assert "opencl:0 (C)" in box.json("build", source, "--device", "tpu", status=2)["error"]
    assert [d["id"] for d in box.json("devices", "--device", "name=b")["devices"]] == ["cuda:1"]


def test_a_cache_config_outlasts_a_release(node):
    with Application(node) as application:
        lines = ["select cuda:1", "preference", "prefer 2", "preference", "release", "preference"]
        assert [application.ask(line) for line in lines][1::2] == ["0", "2", "2"]
        application.ask("select cuda:0")
        assert application.ask("preference") == "0"
