"""Kernels that waste time unless they have the values that advice should find."""

import numpy as np

from program_kit import Launch, Memory

X = np.arange(4096, dtype=np.float32)
WASTE = """
    __device__ float waste(float x, bool is_slow) {
      for (int k = 0; is_slow && k < 400; ++k) x = x * 0.5f + 1.0f;
      return x < -1e30f;
    }
"""
TWICE = """
    __global__ void {name}(float* out, const float* in, int n) {{
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) out[i] = 2 * in[i] + waste(in[i], {slow});
    }}
"""


def source(box, *parts, head=""):
    box.write("src/waste.cuh", WASTE)
    box.write("src/app.cu", f'    #include "waste.cuh"\n{head}\n' + "\n".join(parts))


def twice(name="twice", grid=16, block=256, n=4096, **keys):
    out = np.where(n > X, 2 * X, 0)
    return Launch(name, (grid,), (block,), (Memory(0 * X, out), Memory(X), n), **keys)


def replacements(advice):
    return [each["replacement"].strip() for each in advice["changes"] if each["replacement"]]


def remarks(advice):
    return [each["remark"] for each in advice["changes"] if each["remark"]]
