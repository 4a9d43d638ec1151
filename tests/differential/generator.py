"""A small kernel for each seed, in CUDA or OpenCL C, whose result is the same on every device."""

import math
import random
from dataclasses import dataclass

from declarations import variable
from expressions import spelled, value
from scope import CELLS, Draft, Place, Scope, braces
from statements import statement

# Each kernel has a few of these, with these chances. With all of them at once, any one obstacle to
# the loops would be in nearly every kernel.
FEATURES = {
    "aggregates": 0.5,
    "atomics": 0.15,
    "barriers": 0.6,
    "exits": 0.35,
    "helpers": 0.65,
    "local_types": 0.12,
    "loops": 0.6,
    "macros": 0.2,
    "overloads": 0.3,
    "pointers": 0.5,
    "strides": 0.25,
    "switches": 0.3,
    "waiting_helpers": 0.5,
    "waiting_returns": 0.15,
    "waiting_switches": 0.1,
}
CUDA_FEATURES = {
    "lambdas": 0.2,
    "members": 0.25,
    "namespaces": 0.25,
    "ranges": 0.15,
    "references": 0.5,
    "warps": 0.3,
    "words": 0.25,
}
OPENCL_FEATURES = {"vectors": 0.6}

WHOLE_WARPS = [(32, 1, 1), (64, 1, 1), (96, 1, 1), (32, 2, 1), (8, 4, 1), (16, 4, 1), (8, 2, 4)]
OTHER_BLOCKS = [(1, 1, 1), (7, 1, 1), (48, 1, 1), (5, 3, 1), (1, 6, 1), (3, 2, 2)]

COMMON = """\
typedef unsigned int u32;
#define MIX(a, b) ((a) * 31u + (b))
#define JOIN(a, b) a##b
"""
CUDA = """\
typedef unsigned long long u64;
typedef u32 *Pointer_private, *Pointer_global, *Pointer_local;
typedef u32& Reference;
#define ALL_THREADS (gridDim.x * blockDim.x * gridDim.y * blockDim.y * gridDim.z * blockDim.z)
template <class T> struct Holder { u32* to; };
struct Record {
  u32 a, b[4];
  __device__ u32 get(u32 i) const { return a + b[i & 3u]; }
  __device__ void add(u32 v) { a += v; }
  __device__ void operator()(u32 v) { b[v & 3u] ^= a + v; }
};
__device__ u32 rank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__device__ u32& itself(u32& v) { return v; }
__device__ u32 max(const u32* row, int step) { return row[0] > row[step] ? row[0] : row[step]; }
__device__ u32 abs(const u32* row, int step) { return row[0] - row[2 * step]; }
__device__ u32 floor(const u32* row, int step) { return row[step] ^ row[3 * step]; }
"""
OPENCL = """\
typedef ulong u64;
typedef private u32* Pointer_private;
typedef global u32* Pointer_global;
typedef local u32* Pointer_local;
#define ALL_THREADS (get_global_size(0) * get_global_size(1) * get_global_size(2))
typedef struct { u32 a, b[4]; } Record;
u32 rank(void) {
  const size_t row = get_local_id(2) * get_local_size(1) + get_local_id(1);
  return row * get_local_size(0) + get_local_id(0);
}
u32 maxf(global const u32* row, int step) { return row[0] > row[step] ? row[0] : row[step]; }
u32 minf(const u32* row, int step) { return row[0] - row[2 * step]; }
"""


@dataclass
class Generated:
    seed: int
    name: str
    text: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]


def indices(s, grid, block):
    """Declares x and y, the thread's number g in the grid and t in its block, and its cells."""
    kind = s.pick("int", "int", "u32", "size_t")

    def along(axis):
        written_out = f"{s.block(axis)} * {s.block_size(axis)} + {s.thread(axis)}"
        return s.spell(written_out, f"get_global_id({'xyz'.index(axis)})")

    width, height = grid[0] * block[0], grid[1] * block[1]
    is_flat = math.prod(grid + block) == width
    number = "x" if is_flat else f"(({along('z')}) * {height} + y) * {width} + x"
    pitch, step = s.pick((CELLS, 1), (1, math.prod(grid + block)))
    return [
        f"const {kind} x = {along('x')}, y = {along('y')};",
        f"const {kind} g = {number};",
        f"const u32 t = {s.thread('x') if block[1:] == (1, 1) else 'rank()'};",
        f"const int pitch = {pitch}, step = {step};",
        f"{s.pointer_to('global')} mine = out + g * pitch;",
    ]


def features_for(chooser, is_cuda):
    chances = FEATURES | (CUDA_FEATURES if is_cuda else OPENCL_FEATURES)
    features = {name for name, chance in chances.items() if chooser.random() < chance}
    # A shuffle may not read a lane that has returned, and OpenCL's barriers need every work-item.
    if "warps" in features or (not is_cuda and "barriers" in features):
        features.discard("exits")
    return features


def generate(seed, language):
    chooser, is_cuda = random.Random(f"{language} {seed}"), language == "cuda"
    features = features_for(chooser, is_cuda)
    block = chooser.choice(WHOLE_WARPS + OTHER_BLOCKS * ("warps" not in features))
    grid = (chooser.randint(1, 3), chooser.choice((1, 1, 2)), chooser.choice((1, 1, 1, 2)))
    draft = Draft(f"k{seed}", chooser, is_cuda, features, math.prod(block), chooser.randint(5, 16))
    s = Scope(draft, rank="t", in_kernel=True, whole_block=True, whole_warp="warps" in features)
    s.leave = lambda at: f"{{ mine[0] ^= {value(at)}; return; }}"
    s.leaves_together = "exits" not in features
    s.values, s.uniforms = ["(u32)x", "(u32)g"], ["salt", "(u32)n"]
    # The launch passes one buffer as both `out` and `same`.
    cells = ("mine[# * step]", "out[g * pitch + # * step]", "same[g * pitch + # * step]")
    s.places = [*(Place(cell, "global") for cell in cells), Place("spare", is_variable=True)]

    lines = indices(s, grid, block)
    if s.has("barriers") or s.has("warps"):
        s.shared = "cells"
        s.places.append(Place("cells[t]", "local"))
        lines += [
            f"{s.spell('__shared__', 'local')} u32 cells[{draft.threads}];",
            "cells[t] = in[g];",
        ]
    if s.has("exits") and s.chance(0.7):
        lines.append(s.pick("if (x >= n) return;", "if (x >= n || y > 2) return;"))
    lines += variable(s)
    while draft.budget > 0:
        lines += statement(s)
    results = [spelled(s, place) for place in s.places[3:]] + s.values[2:] + s.counters
    results += [f"{array}[{index}]" for array in s.arrays for index in range(4)]
    lines += ["u32 sum = 0u;", *(f"sum = MIX(sum, {each});" for each in dict.fromkeys(results))]
    lines.append("mine[3 * step] += sum;")

    buffer = s.pointer_to("global")
    buffers = ", ".join(f"{buffer} {name}" for name in ("out", "same", "wide", "totals"))
    head = f"{s.spell('__global__', 'kernel')} void {draft.name}"
    head += f"(const {buffer} in, {buffers}, int n, u32 salt, u32 spare)"
    return Generated(
        seed, draft.name, "\n".join(draft.definitions + braces(head, lines)), grid, block
    )


def source_of(kernels, language):
    parts = [COMMON + (CUDA if language == "cuda" else OPENCL), *(each.text for each in kernels)]
    return "\n".join(parts) + "\n"
