"""A small project, and ways to ship it and to run it as a deployed application would."""

import json
import shutil

from sandbox import BUILD

DEPLOYED = BUILD / "bin/ktune-test-deployed"
NO_COMPILERS = {
    f"KTUNE_{name}": "/absent/compiler"
    for name in ("CXX", "NVRTC", "NVCC", "HIPRTC", "HIPCC", "LIBCLANG")
}

RAMP = """
    #include "base.h"
    __global__ void ramp(int* out, int n) {
      const int first = (blockIdx.x * blockDim.x + threadIdx.x) * TILE;
      for (int i = first; i < first + TILE && i < n; ++i) out[i] = BASE + STEP * i;
    }
"""
MANIFEST = """
    include = ["include"]

    [kernel.ramp]
    source = "ramp.cu"
    defines = { STEP = 3 }
    sizes = [{ n = 4096 }]
    range = ["n"]
    per_thread = ["TILE"]
    tune = { TILE = [1, 2, 4], block_size_x = [64] }
    args = { out = { count = "n" }, n = "n" }
"""


def constant(name, value):
    return f"""
        __global__ void {name}(int* out, int n) {{
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) out[i] = {value};
        }}
    """


def write_project(box, folder="kernels"):
    """`ramp` is tunable and writes 10 + 3 * i; `seven` has no table."""
    box.write(f"{folder}/include/base.h", "#define BASE 10\n")
    box.write(f"{folder}/ramp.cu", RAMP)
    box.write(f"{folder}/seven.cu", constant("seven", 7))
    box.write(f"{folder}/ktune.toml", MANIFEST)
    return box.path / folder


def only(*bundles):
    return {"KTUNE_BUNDLES": ":".join(map(str, bundles)), "KTUNE_CACHE": "off"}


def entries(box, bundle):
    return box.json("cache", "list", env=only(bundle))["entries"]


def contents(box, bundle):
    return sorted((entry["source"], entry["target"]) for entry in entries(box, bundle))


def tiles(box, bundle):
    ramps = [entry for entry in entries(box, bundle) if entry["source"] == "ramp.cu"]
    return sorted(int(entry["macros"]["TILE"]) for entry in ramps)


def write_records(box, name, template, *changes):
    """Real records with another outcome, since which configuration wins is a matter of chance."""
    text = json.loads(template.read_text())
    (record,) = text["records"]
    text["records"] = [record | change for change in changes]
    return box.write(name, json.dumps(text))


def winner(tile, **more):
    return {"config": {"TILE": tile, "block_size_x": 64}} | more


def serve(box, *arguments, program=DEPLOYED, warns=None, **options):
    """Runs the application, which must be silent unless it `warns` of something, once."""
    done = box.run(program, *arguments, **options)
    if warns is None:
        assert done.stderr == ""
    else:
        assert done.stderr.count(warns) == 1, done.stderr
    return json.loads(done.stdout)


def refusal(box, *arguments, **options):
    return box.run(DEPLOYED, *arguments, status=1, **options).stderr


def install(box, prefix):
    """Puts an installation at `prefix`, whether KTUNE_BUILD is a build or one already."""
    if (BUILD / "cmake_install.cmake").exists():
        box.run("cmake", "--install", BUILD, "--prefix", prefix)
    else:
        shutil.copytree(BUILD, prefix, symlinks=True)
    return prefix
