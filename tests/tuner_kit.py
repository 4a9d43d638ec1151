"""Small tuning problems, and the staged device of tuner/staged_plugin.cpp."""

import sqlite3
import struct
from collections import namedtuple
from contextlib import closing

from sandbox import BUILD

PRIVATE = BUILD / "lib/ktune"
ADD = """
__global__ void add(float* out, const float* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + 1;
}
"""
Call = namedtuple("Call", "what tuner start end detail")


def add_project(box, tune, keys="", source=ADD, sizes=(256,), folder="."):
    box.write(f"{folder}/add.cu", source)
    manifest = f"""
        [kernel.add]
        source = "add.cu"
        sizes = [{", ".join(f"{{ n = {n} }}" for n in sizes)}]
        range = ["n"]
        tune = {{ {tune} }}
        args = {{ out = {{ count = "n", fill = -1 }}, in = {{ count = "n" }} }}
        {keys}
    """
    box.write(f"{folder}/ktune.toml", manifest)


def plain_project(box, body, tune):
    """A C function, which compiles several times faster than a CUDA kernel."""
    box.write("f.c", f"#include <stdio.h>\nvoid f(int* out) {{\n{body}\n}}\n")
    box.write(
        "ktune.toml",
        f'[kernel.f]\nsource = "f.c"\ntune = {{ {tune} }}\nargs = {{ out = {{ count = 1 }} }}\n',
    )


def stage(box, times="", **more):
    """Makes the staged device the sandbox's default."""
    (host,) = PRIVATE.glob("plugins/*-host.so")
    box.env |= {
        "KTUNE_PLUGIN_PATH": PRIVATE / "staged-plugin",
        "KTUNE_DEVICE": "staged",
        "STAGED_HOST": host,
        "STAGED_LOG": box.path / "calls",
        "STAGED_TIMES": times,
    } | {f"STAGED_{name.upper()}": value for name, value in more.items()}


def take_calls(box, what=None):
    """The staged device's calls since this was last asked."""
    log = box.path / "calls"
    lines = [line.split() for line in log.read_text().splitlines()]
    log.write_text("")
    return [Call(kind, *map(int, rest)) for kind, *rest in lines if what in (None, kind)]


def stored_trials(box):
    with closing(sqlite3.connect(box.cache)) as database:
        return database.execute("SELECT count(*) FROM trials").fetchone()[0]


def overlap(some, others):
    return any(a.start < b.end and b.start < a.end for a in some for b in others)


def tune(box, *arguments, path=".", **options):
    (result,) = box.json("tune", path, *arguments, **options)["results"]
    return result


def column(result, name):
    return [trial["config"].get(name, trial.get(name)) for trial in result["trials"]]


def verdicts(result):
    """The statuses. Whether a real timer cut a loser short is left out."""
    return ["ok" if status == "pruned" else status for status in column(result, "status")]


def npy(values):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({len(values)},), }}\n".encode()
    data = struct.pack(f"<{len(values)}f", *values)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data
