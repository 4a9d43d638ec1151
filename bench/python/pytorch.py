"""What a call on PyTorch's tensors costs, beside tvm-ffi's and PyTorch's own dispatch.

It needs PyTorch, apache-tvm-ffi, nvcc and an NVIDIA GPU. The contenders take turns, in batches too
short to fill the driver's queue. The exit status is 1 if ktune's launch is not quicker than
tvm-ffi's call, or an operator adds more than 3 us to the dispatch and the launch.
"""

import importlib
import statistics
import sys
import timeit
from typing import Any

import torch

import ktune

KERNELS = """
__global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
__global__ void scale(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i];
}"""
# It checks nothing, which is the quickest that it can be.
WRAPPER = """
void call(double a, tvm::ffi::TensorView x, tvm::ffi::TensorView y, int64_t n) {
  const auto stream = static_cast<cudaStream_t>(TVMFFIEnvGetStream(kDLCUDA, x.device().device_id));
  saxpy<<<(n + 255) / 256, 256, 0, stream>>>(a, static_cast<const float*>(x.data_ptr()),
                                             static_cast<float*>(y.data_ptr()), n);
}"""
N, BATCH, ROUNDS = 256, 250, 400
MOST_ADDED = 3.0


def own_operators() -> Any:
    """The cheapest operators that Python can define. They launch nothing."""
    library = torch.library.Library("bare", "DEF")
    library.define("saxpy(float a, Tensor x, Tensor(a!) y, SymInt n) -> ()")
    library.impl("saxpy", lambda a, x, y, n: None, "CUDA")
    library.define("scale(float a, Tensor x) -> Tensor")
    library.impl("scale", lambda a, x: torch.empty_like(x), "CUDA")
    return library


def main() -> int:
    session = ktune.Session(cache="off")
    saxpy, scale = (ktune.Kernel.from_source(KERNELS, name) for name in ("saxpy", "scale"))
    tvm = importlib.import_module("tvm_ffi.cpp")
    module = tvm.load_inline("peer", cuda_sources=KERNELS + WRAPPER, functions="call")
    library = own_operators()
    names: dict[str, Any] = {
        "library": library,
        "tvm": module.call,
        "launch": session.get(saxpy, "cuda:0").launch,
        "bare_saxpy": torch.ops.bare.saxpy.default,
        "bare_scale": torch.ops.bare.scale.default,
        "saxpy": ktune.torch.op("bench::saxpy", saxpy, range="n", session=session),
        "scale": ktune.torch.op(
            "bench::scale",
            scale,
            range="n",
            derived={"n": lambda x: x.numel()},
            outputs={"y": "x"},
            backward=lambda dy, a: a * dy,
            session=session,
        ),
        "x": torch.ones(N, device="cuda"),
        "y": torch.zeros(N, device="cuda"),
    }
    statements = {
        "tvm-ffi": f"tvm(1.0, x, y, {N})",
        "launch": f"launch({N}, 1.0, x, y, {N})",
        "Tensor.add_": "y.add_(x)",
        "dispatch, in place": f"bare_saxpy(1.0, x, y, {N})",
        "operator, in place": f"saxpy(1.0, x, y, {N})",
        "dispatch, with an output": "bare_scale(1.0, x)",
        "operator, with an output": "scale(1.0, x)",
    }
    timers = {label: timeit.Timer(text, globals=names) for label, text in statements.items()}
    samples: dict[str, list[float]] = {label: [] for label in timers}
    for _ in range(ROUNDS + 1):
        for label, timer in timers.items():
            samples[label].append(timer.timeit(BATCH) / BATCH * 1e6)
            torch.cuda.synchronize()
    if names["y"].tolist() != [4 * (ROUNDS + 1) * BATCH] * N:
        sys.exit("the launches gave a wrong result")

    costs = {label: statistics.median(times[1:]) for label, times in samples.items()}
    print(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, tvm-ffi "
        f"{sys.modules['tvm_ffi'].__version__}: the median of {ROUNDS} batches of {BATCH}"
    )
    for label, cost in costs.items():
        print(f"{label:26}{cost:6.2f} us  {cost / costs['tvm-ffi']:5.2f}x")
    added = {
        kind: costs[f"operator, {kind}"] - costs[f"dispatch, {kind}"] - costs["launch"]
        for kind in ("in place", "with an output")
    }
    for kind, cost in added.items():
        print(f"An operator {kind} adds {cost:.2f} us to the dispatch and the launch")
    return 0 if costs["launch"] < costs["tvm-ffi"] and max(added.values()) <= MOST_ADDED else 1


if __name__ == "__main__":
    sys.exit(main())
