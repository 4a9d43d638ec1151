"""peers.py PEER FILE... prints the microseconds that a peer takes to read and load each kernel."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

Loader = Callable[[str, str], object]


def cupy_raw_kernel() -> Loader:
    import cupy

    cupy.empty(1)
    cupy.cuda.Device().synchronize()

    def load(text: str, name: str) -> object:
        kernel = cupy.RawKernel(text, name)
        kernel.compile()
        return kernel

    return load


def pyopencl_on_pocl(own_cache: bool) -> Loader:
    """On PoCL, Program.build leaves caching to the driver. Its own cache has another door."""
    import pyopencl
    import pyopencl.cache

    platform = next(each for each in pyopencl.get_platforms() if "Portable" in each.name)
    context = pyopencl.Context(platform.get_devices()[:1])

    def load(text: str, name: str) -> object:
        if own_cache:
            build = pyopencl.cache.create_built_program_from_source_cached
            return pyopencl.Kernel(build(context, text, b"", include_path=[])[0], name)
        return pyopencl.Kernel(pyopencl.Program(context, text).build(), name)

    return load


PEERS: dict[str, Callable[[], Loader]] = {
    "CuPy's RawKernel": cupy_raw_kernel,
    "PyOpenCL with PoCL's cache": lambda: pyopencl_on_pocl(False),
    "PyOpenCL with its own cache": lambda: pyopencl_on_pocl(True),
}


def main() -> None:
    load = PEERS[sys.argv[1]]()
    kernels, times = [], []
    for path, name in [(path, Path(path).stem) for path in sys.argv[2:]]:
        start = time.perf_counter_ns()
        with open(path) as file:
            kernels.append(load(file.read(), name))
        times.append((time.perf_counter_ns() - start) / 1000)
    print(*times, sep="\n")


if __name__ == "__main__":
    main()
