"""The main job, and the manual's own commands, with which each way to install is tried."""

import json
import os
import re
import shutil

import pytest

from sandbox import ROOT

LONG = 3600
APP = """
    #include <iostream>
    #include <ktune/ktune.hpp>

    int main() {
      const ktune::Device device = ktune::Device::select();
      const ktune::Function triple =
          ktune::Jit::get(ktune::Kernel::from_file("kernels/triple.cu", "triple"), device);
      ktune::Buffer<float> x(device, std::vector<float>(1000, 2));
      triple.launch(ktune::Range{1000}, x, 1000);
      const bool tuned = triple.plan(ktune::Range{1000}).tuned();
      std::cout << x.read()[999] << (tuned ? " tuned " : " default ")
                << ktune::Jit::stats().compiled << '\\n';
    }
"""
PYTHON_APP = """
    import ktune, numpy as np

    triple = ktune.get(ktune.Kernel.from_file("kernels/triple.cu", "triple"))
    x = np.full(1000, 2, np.float32)
    triple.launch(1000, x, 1000)
    compiled = ktune.default_session().stats().compiled
    print(int(x[999]), "tuned" if triple.plan(1000).tuned else "default", compiled)
"""


def snippets(page, heading, language):
    text = (ROOT / "docs" / page).read_text()
    section = text.split(f"# {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


def follow(box, heading, page="install.md", block=0, **options):
    """Runs a block of commands from the manual."""
    return box.run(
        "bash", "-euo", "pipefail", "-c", snippets(page, heading, "sh")[block], **options
    )


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def bootstrap(box, system, *options):
    """Makes a minimal root of this machine's release of Debian or Ubuntu."""
    require("debootstrap")
    if os.geteuid() != 0:
        pytest.skip("debootstrap needs root")
    release = box.run("sh", "-c", ". /etc/os-release; echo $VERSION_CODENAME").stdout.strip()
    box.run("debootstrap", "--variant=minbase", *options, release, system, timeout=LONG)
    box.write(system / "etc/apt/apt.conf.d/minimal", 'APT::Install-Recommends "false";')


def enter(box, system):
    """Moves the box to /job in that root. Gives the words that run a command there."""
    box.path = system / "job"
    box.path.mkdir(exist_ok=True)
    box.env = {
        "HOME": "/root",
        "KTUNE_DEVICE": "host",
        "LC_ALL": "C",
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
    }
    return ["unshare", "--mount-proc", f"--root={system}", "--wd=/job"]


def write_kernels(box):
    source = """
        __global__ void triple(float* x, int n) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) x[i] *= 3;
        }
    """
    manifest = """
        [kernel.triple]
        source = "triple.cu"
        sizes = [{ n = 1000 }]
        range = ["n"]
        tune = { block_size_x = [32, 64] }
        args = { x = { count = "n" }, n = "n" }
    """
    box.write("kernels/triple.cu", source)
    box.write("kernels/ktune.toml", manifest)


def build_and_tune(box, *ktune, **options):
    """The first half of the main job. Gives the paths of the plugins that this ktune has."""
    write_kernels(box)
    report = json.loads(box.run(*ktune, "build", "kernels", "--tune", "--json", **options).stdout)
    assert report["compiled"] >= 1
    (search,) = report["tuned"]
    assert (len(search["trials"]), search["best"]["status"]) == (2, "ok"), search
    survey = json.loads(box.run(*ktune, "devices", "--json", **options).stdout)
    return [plugin["path"] for plugin in survey["plugins"]]


def launch(box, *app, **options):
    """The second half: the right result, from the tuned configuration, with nothing compiled."""
    done = box.run(*app, **options)
    assert (done.stdout, done.stderr) == ("6 tuned 0\n", "")
