"""A machine with whatever devices a test describes, and an application that selects among them."""

import shutil
import subprocess

import pytest

from sandbox import BUILD

LAUNCHERS = [
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MVP_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "SLURM_LOCALID",
]


def built(name):
    path = BUILD / name
    if not path.exists():
        pytest.skip(f"{path} was not built")
    return path


def pretend(box, **backends):
    """Gives the sandbox these back ends, in this order, and after them only the host."""
    folder = box.path / "plugins"
    folder.mkdir(exist_ok=True)
    plugin = built("tests/devices/libktune_pretend_plugin.so")
    for rank, (name, devices) in enumerate(backends.items()):
        shutil.copy(plugin, folder / f"ktune-{rank}-{name}.so")
        box.env[f"PRETEND_{name}"] = ";".join(devices)
    (host,) = BUILD.glob("lib/ktune/plugins/*host.so")
    box.env |= dict.fromkeys(["KTUNE_DEVICE", "CUDA_DEVICE", "PYOPENCL_CTX", *LAUNCHERS]) | {
        "KTUNE_PLUGIN_PATH": folder,
        "KTUNE_DISABLE": ",".join({"cuda", "hip", "opencl"} - set(backends)),
        # Under another name, so that it does not count as the host's plugin being opened.
        "PRETEND_HOST_PLUGIN": shutil.copy(host, folder / "engine.so"),
    }


class Application:
    def __init__(self, box, **env):
        self.process = box.start(built("bin/ktune_selecting"), env=env, stdin=subprocess.PIPE)
        self.log = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.log = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0, self.log

    def ask(self, line):
        print(line, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()


def select(box, selection="", **env):
    with Application(box, **env) as application:
        return application.ask(f"select {selection}")
