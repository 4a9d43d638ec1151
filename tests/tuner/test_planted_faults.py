"""Faults planted in right kernels never change what a launch gives.

A seed picks a kernel, a fault, the size that it is tuned at, the way that it is tuned, and the
launches. The faulty configuration is the fastest, and hides at the tuned size where it can.
KTUNE_TEST_SEEDS=N tries more seeds.
"""

import os
import random

import pytest

from trust_kit import application
from tuner_kit import stage

pytest.importorskip("ktune")

# Each takes (out, in, w, h, pitch, k), for a range of w by h. {name} stands for a right line.
KERNELS = {
    "update": """
        for (int x = first; x < first + ITEMS; ++x) {{
          if ({guard} && {due}) out[y * {pitch} + x] += 1e-4f * k * {value}(in[y * pitch + x]);
        }}""",
    "window": """
        for (int x = first; x < first + ITEMS; ++x) {{
          if (!({guard} && {due})) continue;
          float sum = 0;
          for (int j = 0; j < {taps}; ++j) sum += {value}(in[y * pitch + x + j]);
          out[y * {pitch} + x] = sum;
        }}""",
    "maximum": """
        for (int x = first; x < first + ITEMS; ++x) {{
          if (!({guard} && {due})) continue;
          float most = {lowest};
          for (int j = 0; j < {taps}; ++j) most = fmaxf(most, in[y * {pitch} + x + j]);
          out[y * pitch + x] = most;
        }}""",
}
RIGHT = {
    "guard": "x < w",
    "due": "true",
    "pitch": "pitch",
    "value": "",
    "taps": "k",
    "lowest": "-1e30f",
}
FAULTS = {
    "a dropped remainder of the row": {"guard": "x < w / {m} * {m}"},
    "a dropped remainder of the loop": {"taps": "k / {m} * {m}"},
    "a missing guard": {"guard": "true"},
    "a guard for the first item only": {"guard": "first < w"},
    "a sign assumption": {"value": "fabsf", "lowest": "0"},
    "a stride assumption": {"pitch": "w"},
    "a skipped update": {"due": "x % {m} == 0"},
    "a skipped last row": {"due": "y < h / 2 * 2"},
    "none": {},
}
SOURCE = """
__global__ void k(float* out, const float* in, int w, int h, int pitch, int k) {{
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (y >= h) return;
#if ITEMS == 1
{right}
#else
{planted}
#endif
}}
"""
MANIFEST = """
[kernel.k]
source = "k.cu"
sizes = [{{ w = {w}, h = {h}, k = {k} }}]
range = ["w", "h"]
per_thread = ["ITEMS"]
tune = {{ ITEMS = [1, 4], block_size_x = [32, 16], block_size_y = [2] }}
where = ["(ITEMS == 1) == (block_size_x == 32)"]
args = {{ out = {{ count = "w * h" }}, in = {{ count = "w * h + k" }}, pitch = "w" }}
"""
APPLICATION = """
rng = np.random.default_rng({seed})
untuned = ktune.Session(cache="untuned.db").get(ktune.Kernel.from_file(".", "k"))
def launch(function, w, h, pitch, k, data):
    out = data[::-1].copy()
    function.launch((w, h), out, data, w, h, pitch, k)
    return out
w, h, k = {size}
if {by_manifest}:
    assert ktune.tune(".").ok
else:
    given = rng.random(w * h + k, np.float32)
    load("k").tune((w, h), np.zeros(w * h, np.float32), given, w, h, w, k)
changed, items = [], set()
for w, h, pitch, k in {launches}:
    for low, high in ((0, 1), (-1, 1), (-2, -1)):
        data = rng.uniform(low, high, pitch * h + k + 200).astype(np.float32)
        got, want = (launch(f, w, h, pitch, k, data) for f in (load("k"), untuned))
        if not np.allclose(got, want, rtol=0, atol=1e-6 * k):
            changed.append([w, h, pitch, k, low])
    items.add(load("k").plan((w, h), sizes=dict(pitch=pitch, k=k)).config["ITEMS"])
[changed, sorted(items)]
"""


@pytest.mark.parametrize("seed", range(int(os.environ.get("KTUNE_TEST_SEEDS", 2 * len(FAULTS)))))
def test_tuning_changes_no_launchs_result(box, seed):
    draw = random.Random(seed)
    fault = list(FAULTS)[seed % len(FAULTS)]
    lines = {
        name: line.format(m=draw.choice([2, 4, 8, 16])) for name, line in FAULTS[fault].items()
    }
    kernel = draw.choice(
        [
            text
            for text in KERNELS.values()
            if not lines or any(f"{{{name}}}" in text for name in lines)
        ]
    )
    size = w, h, k = (
        draw.choice([64, 192, 512]),
        draw.choice([2, 16, 64]),
        draw.choice([16, 32, 48]),
    )
    stage(box, "16=0.5")
    box.write(
        "k.cu", SOURCE.format(right=kernel.format(**RIGHT), planted=kernel.format(**RIGHT | lines))
    )
    box.write("ktune.toml", MANIFEST.format(w=w, h=h, k=k))

    def near(tuned):
        return draw.choice(
            [tuned, 2 * tuned, tuned // 2, 4 * draw.randint(1, 40), draw.randint(1, 150)]
        )

    widths = [w] + [near(w) for _ in range(40)]
    launches = [(w, h, w, k)] + [
        (x, near(h), x + draw.choice([0, 0, 1, 32]), near(k)) for x in widths
    ]
    changed, items = application(
        box,
        APPLICATION.format(
            seed=seed, size=size, by_manifest=draw.random() < 0.5, launches=launches
        ),
    )
    assert changed == [], fault
    if fault == "none":
        assert items == [4], "a right kernel keeps its winner at every size"
