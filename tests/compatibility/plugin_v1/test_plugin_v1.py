"""A plugin that was built for the first release works with this one."""

import hashlib
import re
from pathlib import Path

import numpy as np

from sandbox import ROOT

HERE = Path(__file__).parent


def declarations(header):
    """Each structure's fields, and the other declarations, without comments or layout."""
    text = re.sub(r"/\*.*?\*/|^#[^\n]*", " ", header.read_text(), flags=re.DOTALL | re.MULTILINE)
    text = " ".join(re.findall(r"\w+|\S", text))
    structure = r"typedef struct (\w+) \{(.*?)\}"
    rest = re.sub(structure, "", text)
    others = re.findall(r"KTUNE_\w+ = \w+|typedef [^;{]*;|const ktune_plugin \*[^;]*;", rest)
    return dict(re.findall(structure, text)), set(others)


def test_the_frozen_files_are_unchanged():
    files = b"".join((HERE / name).read_bytes() for name in ["plugin.h", "plugin.c"])
    assert hashlib.sha256(files).hexdigest()[:16] == "e9986df919c175ac"


def test_the_header_has_only_grown():
    structures, others = declarations(HERE / "plugin.h")
    structures_now, others_now = declarations(ROOT / "include/ktune/plugin.h")
    assert "get_extent" in structures["ktune_plugin"] and "KTUNE_ERROR_FAULT = 8" in others
    assert others <= others_now
    for name, fields in structures.items():
        assert structures_now[name][: len(fields)] == fields


def test_it_lists_compiles_tunes_and_launches(box):
    box.run("cc", "-shared", "-fPIC", HERE / "plugin.c", "-o", "ktune-frozen.so")
    box.env |= {"KTUNE_PLUGIN_PATH": box.path, "KTUNE_DEVICE": "frozen"}
    box.env["KTUNE_DISABLE"] = "cuda,hip,opencl,host"
    facts = {
        "id": "frozen:0",
        "name": "Glacier",
        "vendor": "Ice",
        "driver": "Snow 1",
        "pci_address": "0000:17:00.0",
        "targets": ["frozen:one"],
        "type": "other",
        "usable": True,
        "atomics64": True,
        "images": False,
        "memory_bytes": 1 << 30,
        "max_allocation_bytes": 1 << 29,
        "compute_units": 3,
        "clock_mhz": 5,
        "gflops": 7,
        "max_threads": 256,
        "max_block": [128, 64, 32],
        "max_grid": [1000, 100, 10],
        "max_shared_bytes": 4096,
        "l2_bytes": 8192,
        "extensions": ["cold", "dry"],
        "platform": "Pole",
    }
    (device,) = box.json("devices")["devices"]
    assert {key: device[key] for key in facts} == facts

    box.write("k/base.h", "#define BASE 10\n")
    box.write("k/ramp.cu", '#include "base.h"\n__global__ void ramp(int* x, int n) { *x = STEP; }')
    np.save(box.path / "k/ramp.npy", np.arange(10, 778, 3, dtype=np.int32))
    manifest = """
        options = { frozen = ["--thaw"] }
        [kernel.ramp]
        source = "ramp.cu"
        sizes = [{ n = 256 }]
        range = ["n"]
        tune = { STEP = [3, 4, -1], block_size_x = [32, 64] }
        args = { x = { count = "n", expect = "ramp.npy" }, n = "n" }
    """
    box.write("k/ktune.toml", manifest)
    (search,) = box.json("tune", "k")["results"]
    assert {(trial["config"]["STEP"], trial["status"]) for trial in search["trials"]} == {
        (3, "ok"),
        (4, "wrong_result"),
        (-1, "compile_error"),
    }
    assert (search["default"]["time_ms"], search["best"]["time_ms"]) == (8, 4)

    ran = box.json("run", "k", env={"KTUNE_COMPILE": "never"})
    assert (ran["config"], ran["time_ms"]) == ({"STEP": 3, "block_size_x": 64}, 4)
    (kernel,) = box.json("inspect", "k", "--target", "frozen:one")["results"][0]["kernels"]
    resources = kernel["resources"]
    assert [
        resources[key] for key in ["registers", "shared_bytes", "local_bytes", "max_threads"]
    ] == [17, 19, 23, 128]
