"""Running jobs under a real mpirun."""

import shutil

import pytest

from sandbox import BUILD

needs_mpi = pytest.mark.skipif(
    not (BUILD / "lib/ktune/ktune-mpi.so").exists() or not shutil.which("mpirun"),
    reason="there is no MPI",
)
# Open MPI's settings for a small container. The last two spare it a search for networks.
MPIRUN = [
    "env",
    "OMPI_ALLOW_RUN_AS_ROOT=1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
    "OMPI_MCA_rmaps_base_oversubscribe=1",
    "OMPI_MCA_hwloc_base_binding_policy=none",
    "OMPI_MCA_btl_vader_single_copy_mechanism=none",
    "HWLOC_COMPONENTS=-opencl",  # See docs/mpi.md.
    "OMPI_MCA_pml=ob1",
    "OMPI_MCA_btl=self,vader",
    "mpirun",
]


def job(command, *ranks):
    """mpirun's words for one rank for each dictionary of variables. "cwd" is a rank's folder."""
    words = []
    for variables in ranks:
        folder = ["-C", variables["cwd"]] if "cwd" in variables else []
        settings = [f"{name}={value}" for name, value in variables.items() if name != "cwd"]
        words += [":", "-n", "1", "env", *folder, *settings, *command]
    return MPIRUN + words[1:]
