"""MPI engines, through ipyparallel."""

import importlib
import importlib.util
import logging
import shutil
import time
from typing import Any

from ktune.errors import Error

QUIET = logging.CRITICAL


class Engines:
    """Python processes in one MPI world. %%px runs on them, and they have ktune's magics."""

    def __init__(self, count: int) -> None:
        for name in ("ipyparallel", "mpi4py"):
            if importlib.util.find_spec(name) is None:
                raise Error(f"MPI engines need {name}: pip install ipyparallel mpi4py")
        if shutil.which("mpiexec") is None:
            raise Error("MPI engines need mpiexec, as from the package openmpi-bin")
        ipyparallel = importlib.import_module("ipyparallel")
        self.cluster = ipyparallel.Cluster(engines="mpi", n=count, delay=0, log_level=QUIET)
        self.client: Any = None
        try:
            self._start(count)
        except BaseException:
            self.stop()
            raise
        self.cluster.log.setLevel(logging.WARNING)

    def _start(self, count: int) -> None:
        self.cluster.start_cluster_sync()
        (mpiexec,) = self.cluster.engines.values()
        self.client = self.cluster.connect_client_sync()
        # ipyparallel's own wait does not notice an mpiexec that has already given up.
        deadline = time.monotonic() + self.cluster.engine_timeout
        while len(self.client.ids) < count:
            if mpiexec.poll() is not None or time.monotonic() > deadline:
                raise Error(f"{count} MPI engines did not start:\n{mpiexec.get_output().strip()}")
            time.sleep(0.05)
        view = self.client[:]
        view.block = True
        view.execute("import ktune\n%load_ext ktune")
        view.activate()

    def stop(self) -> None:
        # mpiexec counts being stopped as a failure, and all that the engines wrote would be shown.
        self.cluster.log.setLevel(QUIET)
        if self.client is not None:
            self.client.close()
        self.cluster.stop_cluster_sync()
