"""Kernels with one planted fault, and an application that launches them on a staged device.

The staged timer goes by the block, and each fault is tied to a block, so the faulty one wins.
"""

import json
import sys
from textwrap import dedent

from tuner_kit import stage

ROWSUM = """
__global__ void rowsum(const float* a, float* out, int n, int k) {
  const int i = blockIdx.x * block_size_x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int j = 0; j < k / UNROLL; ++j)
    for (int u = 0; u < UNROLL; ++u) sum += a[i * k + j * UNROLL + u];
  out[i] = sum;
}
__global__ void naive(const float* a, float* out, int n, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int j = 0; j < k; ++j) sum += a[i * k + j];
  out[i] = sum;
}
"""

PRELUDE = """
import json, ktune, numpy as np
def load(name):
    return ktune.get(ktune.Kernel.from_file(".", name))
def sums(k, *shape, n=128):
    out = np.zeros(n, np.float32)
    load("rowsum").launch(*(shape or [n]), np.ones(n * k, np.float32), out, n, k)
    return sorted(set(out.tolist()))
def refused(action):
    try:
        action()
    except ktune.Error as error:
        return str(error)
"""


def rowsum_project(box, unrolls, k, keys="", a="", out=""):
    """The second value of UNROLL is the fastest, and each later one is slower than the first."""
    blocks = [32, 64, 16, 8, 4][: len(unrolls)]
    pairs = list(zip(unrolls, blocks, strict=True))
    stage(box, "64=0.5 16=2 8=3 4=4")
    box.write("k.cu", ROWSUM)
    box.write(
        "ktune.toml",
        f"""
        [kernel.rowsum]
        source = "k.cu"
        sizes = [{{ n = 256, k = {k} }}]
        range = ["n"]
        tune = {{ UNROLL = {list(unrolls)}, block_size_x = {blocks} }}
        where = ["{" or ".join(f"UNROLL == {u} and block_size_x == {b}" for u, b in pairs)}"]
        args = {{ a = {{ count = "n * k" {a} }}, out = {{ count = "n" {out} }} }}
        {keys}
        """,
    )


def application(box, text, **options):
    """Runs the statements, and gives the value of the last line."""
    *statements, last = [line for line in dedent(text).splitlines() if line]
    script = PRELUDE + "\n".join(statements) + f"\nprint(json.dumps({last}))\n"
    return json.loads(box.run(sys.executable, box.write("app.py", script), **options).stdout)
