"""What a launch costs from Python, beside CuPy's RawKernel. Needs CuPy and an NVIDIA GPU.

The contenders take turns, in batches too short to fill the driver's queue. The exit status is 1 if
ktune with CuPy's arrays is not the quicker.
"""

import importlib
import importlib.util
import statistics
import sys
import timeit
from typing import Any

import numpy as np

import ktune

SOURCE = """
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}"""
N, BATCH, ROUNDS = 256, 250, 300
BASELINE, GOAL = "CuPy's RawKernel", "launch, CuPy arrays"


def main() -> int:
    cupy = importlib.import_module("cupy")
    device = ktune.Device.select("cuda:0")
    function = ktune.Session(cache="off").get(ktune.Kernel.from_source(SOURCE, "saxpy"), device)
    ones = np.ones(N, np.float32)
    names: dict[str, Any] = {
        "raw": cupy.RawKernel(SOURCE, "saxpy"),
        "function": function,
        "plan": function.plan(N),
        # RawKernel needs NumPy's scalars, which are made here so that it is not charged for them.
        "a": np.float32(1),
        "n": np.int32(N),
        "x": cupy.asarray(ones),
        "y": cupy.zeros(N, np.float32),
        "bx": ktune.Buffer(device, ones),
        "by": ktune.Buffer(device, ones),
    }
    statements = {
        BASELINE: f"raw((1,), ({N},), (a, x, y, n))",
        GOAL: f"function.launch({N}, 1.0, x, y, {N})",
        "plan, CuPy arrays": f"plan.launch(1.0, x, y, {N})",
        "launch, ktune buffers": f"function.launch({N}, 1.0, bx, by, {N})",
    }
    if importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        if torch.cuda.is_available():
            names |= {"tx": torch.ones(N, device="cuda"), "ty": torch.ones(N, device="cuda")}
            statements["launch, PyTorch tensors"] = f"function.launch({N}, 1.0, tx, ty, {N})"

    timers = {label: timeit.Timer(text, globals=names) for label, text in statements.items()}
    samples: dict[str, list[float]] = {label: [] for label in timers}
    for _ in range(ROUNDS + 1):
        for label, timer in timers.items():
            samples[label].append(timer.timeit(BATCH) / BATCH * 1e6)
            device.synchronize()
    if names["y"].get().tolist() != [3 * (ROUNDS + 1) * BATCH] * N:
        sys.exit("the launches gave a wrong result")

    costs = {label: statistics.median(times[1:]) for label, times in samples.items()}
    print(f"{device.name}, CuPy {cupy.__version__}: the median of {ROUNDS} batches of {BATCH}")
    for label, cost in costs.items():
        print(f"{label:26}{cost:6.2f} us  {cost / costs[BASELINE]:5.2f}x")
    return 0 if costs[GOAL] < costs[BASELINE] else 1


if __name__ == "__main__":
    sys.exit(main())
