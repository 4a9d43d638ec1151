"""What is read from a kernel's body: its block, its guards and the uses of its arguments."""

import re

import pytest

CUDA = """
#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define J (blockIdx.y * blockDim.y + threadIdx.y)
#define tx threadIdx.x
#define ty threadIdx.y
#define bx blockIdx.x
#define by blockIdx.y
#define SYNC __syncthreads()
#define LOAD s[tx] = I < n ? x[I] : 0; SYNC;
#define TREE(first) \\
  for (int o = first; o > 0; o /= 2) { if (tx < o) s[tx] += s[tx + o]; SYNC; } \\
  if (tx == 0) atomicAdd(y, s[0]);
__device__ int global_index() { return I; }
__device__ bool inside(int i, int n) { return i >= 0 && i < n; }
__device__ bool within(int i, int n) { if (i >= n) return false; return true; }
__device__ void put(float* p, int i, int n) { if (i >= n) return; p[i] = 1; }
__device__ float warp_sum(float v) {
  for (int o = 16; o > 0; o /= 2) v += __shfl_down_sync(~0u, v, o);
  return v;
}
__device__ void elsewhere(float*);
__device__ int depth(int n) { return n < 2 ? 1 : depth(n - 1) + 1; }
struct View {
  float* data;
  int size;
  __device__ View(float* p, int n) : data(p), size(n) {}
  __device__ float& operator[](int i) const { return data[i]; }
};
"""
PARAMETERS = "(const float* x, float* y, int* k, int n, int m, float a)"
OPENCL_PARAMETERS = "(global const float* x, global float* y, local float* s, int n, int m)"

# Each body with the axes along which it has no guard.
GUARDS = [
    ("if (I < n) y[I] = x[I];", ""),
    ("if (I >= n) return; y[I] = 1;", ""),
    ("if (n > I) y[I] = 1;", ""),
    ("int i = I; bool ok = i < n; if (ok) y[i] = 1;", ""),
    ("bool ok = true; if (I >= n) ok = false; if (!ok) return; y[I] = 1;", ""),
    ("int i = global_index(); if (inside(i, n)) y[i] = 1;", ""),
    ("if (within(I, n)) y[I] = 1;", ""),
    ("put(y, I, n);", ""),
    ("auto f = [&](int i) { y[i] = 1; }; if (I < n) f(I);", ""),
    ("View v(y, n); if (I < v.size) v[I] = 1;", ""),
    ("for (int i = I; i < n; i += gridDim.x * blockDim.x) y[i] += 1;", ""),
    ("int i = I; while (i < n) { y[i] = 1; i += gridDim.x * blockDim.x; }", ""),
    ("for (int j = 0; j < 4; ++j) { int i = I * 4 + j; if (i >= n) break; y[i] = 1; }", ""),
    ("for (int j = 0; j < 4; ++j) { if (I * 4 + j >= n) continue; y[I * 4 + j] = 1; }", ""),
    ("int e = min(I * m + m, n); for (int i = I * m; i < e; ++i) y[i] = 1;", ""),
    ("int e = I * m + m; if (e > n) e = n; for (int i = I * m; i < e; ++i) y[i] = 1;", ""),
    ("y[min(I, n - 1)] = 1;", ""),
    ("y[I % n] = 1;", ""),
    ("int i = min(I, n - 1); y[i] = y[i] + 1;", "x"),
    ("if (bx * blockDim.x >= n) return; y[I] = 1;", "x"),
    ("if (I < n) y[I] = I + 1 == gridDim.x * blockDim.x ? x[0] : x[I + 1];", "x"),
    ("int i = I; if (i >= n) i = n - 1; y[i] = 1;", ""),
    ("int j = n - 1 - (int)I; if (j >= 0) y[j] = 1;", ""),
    ("int r = I / m, c = I % m; if (r < n) y[r * m + c] = 1;", ""),
    ("if (I == 0 || I == n - 1) y[I] = 0;", ""),
    ("if (I >= n) goto end; y[I] = 1; end:;", ""),
    ("if (I < n && J < m) y[J * n + I] = 1;", ""),
    ("if (I >= n || J >= m) return; y[J * n + I] = 1;", ""),
    ("int2 p = make_int2(I, J); if (p.x < n && p.y < m) y[p.y * n + p.x] = 1;", ""),
    ("if (I < n) atomicAdd(k, 1);", ""),
    ("float v = I < n ? x[I] : 0; atomicAdd(y, v);", ""),
    ("int c = 0; for (int i = I; i < n; i += gridDim.x * blockDim.x) if (x[i] > 0) ++c;"
     "atomicAdd(k, c);", ""),
    ("if (tx == 0) y[by * gridDim.x + bx] = ty;", ""),
    ("y[0] = 1;", ""),
    ("y[I] = 1;", "x"),
    ("View v(y, n); v[I] = 1;", "x"),
    ("float v = x[I]; if (I < n) y[I] = v;", "x"),
    ("if (I < n) y[I] = 1; k[I] = 1;", "x"),
    ("if (I < n) y[I] = 1; else y[I] = 2;", "x"),
    ("if (I > 0) y[I] = 1;", "x"),
    ("if (I < n || a > 0) y[I] = 1;", "x"),
    ("if (x[I] < n) y[I] = 1;", "x"),
    ("if (tx < m) y[I] = 1;", "x"),
    ("if (I % m < n) y[I] = 1;", "x"),
    ("if (I < gridDim.x * blockDim.x) y[I] = 1;", "x"),
    ("put(y, I, n); k[I] = 1;", "x"),
    ("elsewhere(y + I);", "x"),
    ("y[I % n] += 1;", "x"),
    ("atomicAdd(k, 1);", "x"),
    ("atomicAdd(k, I);", "x"),
    ("y[0] += 1;", "x"),
    ("if (I < n) y[I] = I / float(gridDim.x * blockDim.x);", "x"),
    ("if (I < n) y[J * n + I] = 1;", "y"),
    ("if (J * n + I < n * m) y[J * n + I] += 1;", "x"),
    ("y[J * n + I] = 1;", "xy"),
    ("if (I < n) y[I] = unknown(x[I]);", ""),
    ("y[I] = unknown(x[I]);", "x"),
]  # fmt: skip

# Each body with its block. "x<=64" is a limit, "one:x" a single block, and "?" a doubt.
BLOCKS = [
    ("if (I < n) y[I] = x[I];", ""),
    ("if (I < n && J < m) y[J * 1024 + I] = 1;", ""),
    ("int i = bx * 128 + tx; if (i < n) y[i] = x[i + 1] + x[i];", "x=128"),
    ("int i = (bx << 7) + tx; if (i < n) y[i] = 1;", "x=128"),
    ("int i = bx * 128 + tx; if (i < n) atomicAdd(k, 1);", "x=128"),
    ("int i = min(bx * 64 + tx, n); y[i] = 1;", "x=64"),
    ("int i = bx * 64 + tx; if (i < n) for (int j = 0; j < 3; ++j) y[i] += x[i + 4 * j];", "x=64"),
    ("int i = bx * 32 + tx, j = by * 8 + ty; if (i < n && j < m) y[j * n + i] = 1;", "x=32 y=8"),
    ("for (int i = tx; i < n; i += 128) y[bx * n + i] = 1;", "x=128"),
    ("for (int i = tx; i < 1024; i += 128) y[bx * 1024 + i] = 1;", "x=128"),
    ("for (int i = tx; i < n; i += blockDim.x) y[bx * n + i] = 1;", ""),
    ("for (int i = ty * blockDim.x + tx; i < n; i += 128) y[bx * n + i] = 1;", "all=128"),
    ("int r = bx * 4 + tx / 32; if (r < n && tx % 32 == 0) y[r] = 1;", "x=128"),
    ("int r = bx * (blockDim.x / 32) + tx / 32; if (r < n) y[r] = 1;", "x>=32"),
    ("if (I < n) y[by * n + I] = 1;", "y=1"),
    ("y[bx] = 1;", "x=1"),
    ("if (tx < n) y[tx] = 1;", "one:x"),
    ("for (int i = tx; i < n; i += blockDim.x) y[i] = x[i];", ""),
    ("for (int i = tx; i < n; i += blockDim.x) y[i] += x[i];", "one:x"),
    ("y[bx * n + tx] = 1;", "?"),
    ("if (tx < n) y[bx * n + tx] = 1;", "?"),
    ("for (int i = tx; i < n; i += m) y[bx * n + i] = 1;", "?"),
    ("y[bx * 64 + tx] = x[bx * 128 + tx];", "?"),
    ("if (I < n) y[I] = x[tx];", "?"),
    ("int i = bx * 512 + tx; y[i] = x[i]; y[i + 256] = x[i + 256];", "?"),
    ("int i = bx * 256 + tx; if (i < n) y[i] = 1; if (i + 128 < n) y[i + 128] = 1;", "x=128"),
    ("for (int j = 0; j < 32; j += 8) y[(by * 32 + ty + j) * n + bx * 32 + tx] = 1;", "?"),
    ("__shared__ float s[128]; LOAD TREE(64)", "x=128"),
    ("__shared__ float s[512]; LOAD TREE(256)", "x=512"),
    ("__shared__ float s[1024]; LOAD TREE(64)", "x=128"),
    ("extern __shared__ float s[]; LOAD TREE(64)", "x=128"),
    ("extern __shared__ float s[]; LOAD TREE(blockDim.x / 2)", ""),
    ("__shared__ float s[1024]; LOAD TREE(blockDim.x / 2)", ""),
    ("__shared__ float s[64]; LOAD TREE(blockDim.x / 2)", "x<=64"),
    ("__shared__ float s[64]; LOAD if (tx == 0) for (int j = 0; j < 64; ++j) y[bx] += s[j];",
     "x=64"),
    ("__shared__ float s[64]; LOAD if (I < n) y[I] = s[63 - tx];", "x=64"),
    ("__shared__ float s[512]; LOAD for (int o = 1; o < 512; o *= 2) {"
     "if (tx % (2 * o) == 0) s[tx] += s[tx + o]; SYNC; } if (tx == 0) y[bx] = s[0];", "x=512"),
    ("__shared__ float s[512]; LOAD for (int o = 1; o < blockDim.x; o *= 2) {"
     "if (tx % (2 * o) == 0) s[tx] += s[tx + o]; SYNC; } if (tx == 0) y[bx] = s[0];", "x<=512"),
    ("__shared__ float s[64 + 6]; s[tx + 3] = x[I]; if (tx < 3) { s[tx] = x[I - 3];"
     "s[tx + 67] = x[I + 64]; } SYNC; for (int o = -3; o <= 3; ++o) y[I] += s[tx + 3 + o];",
     "x=64"),
    ("__shared__ int h[512]; h[tx] = 0; SYNC; if (I < n) atomicAdd(&h[k[I]], 1); SYNC;"
     "atomicAdd(&k[tx], h[tx]);", "x=512"),
    ("__shared__ int h[512]; for (int i = tx; i < 512; i += blockDim.x) h[i] = 0; SYNC;"
     "if (I < n) atomicAdd(&h[k[I]], 1); SYNC;"
     "for (int i = tx; i < 512; i += blockDim.x) atomicAdd(&k[i], h[i]);", ""),
    ("__shared__ float s[400]; if (tx < 400) s[tx] = x[tx]; SYNC; if (I < n) y[I] = s[k[I]];",
     "x>=400"),
    ("__shared__ float t[32][33]; t[ty][tx] = x[(by * 32 + ty) * n + bx * 32 + tx]; SYNC;"
     "y[(bx * 32 + ty) * m + by * 32 + tx] = t[tx][ty];", "x=32 y=32"),
    ("__shared__ float t[8][9]; t[ty][tx] = x[J * n + I]; SYNC; y[J * n + I] = t[tx][ty];",
     "x<=8 y<=8 square"),
    ("__shared__ float p[32][32], q[32][32]; float v = 0; for (int t = 0; t < n; t += 32) {"
     "p[ty][tx] = x[J * n + t + tx]; q[ty][tx] = x[(t + ty) * n + I]; SYNC;"
     "for (int j = 0; j < 32; ++j) v += p[ty][j] * q[j][tx]; SYNC; } y[J * n + I] = v;",
     "x=32 y=32"),
    ("__shared__ float s[64]; int t = ty * blockDim.x + tx; s[t] = x[J * n + I]; SYNC;"
     "for (int o = 32; o > 0; o /= 2) { if (t < o) s[t] += s[t + o]; SYNC; }"
     "if (t == 0) atomicAdd(y, s[0]);", "all=64"),
    ("__shared__ float s[16]; s[tx] = x[bx * 12 + tx]; SYNC;"
     "if (tx < 12) for (int j = 0; j < 5; ++j) y[bx * 12 + tx] += s[tx + j];", "?"),
    ("float v = warp_sum(I < n ? x[I] : 0); if (tx % 32 == 0) atomicAdd(y, v);", "x>=32"),
    ("float v = warp_sum(I < n ? x[I] : 0); if (tx == 0) atomicAdd(y, v);", "x=32"),
    ("__shared__ float s[4]; float v = warp_sum(I < n ? x[I] : 0);"
     "if (tx % 32 == 0) s[tx / 32] = v; SYNC; if (tx == 0) y[bx] = s[0] + s[1] + s[2] + s[3];",
     "x=128"),
    ("__shared__ float s[32]; float v = warp_sum(I < n ? x[I] : 0);"
     "if (tx % 32 == 0) s[tx / 32] = v; SYNC;"
     "v = warp_sum(tx < blockDim.x / 32 ? s[tx % 32] : 0); if (tx == 0) y[bx] = v;", "x>=32"),
    ("__shared__ float s[512]; LOAD for (int o = 1; o < 512; o *= 2) {"
     "float v = tx >= o ? s[tx - o] : 0; SYNC; s[tx] += v; SYNC; } if (I < n) y[I] = s[tx];",
     "x=512"),
    ("__shared__ float s[512]; LOAD for (int o = 1; o < blockDim.x; o *= 2) {"
     "float v = tx >= o ? s[tx - o] : 0; SYNC; s[tx] += v; SYNC; } if (I < n) y[I] = s[tx];",
     "x<=512"),
    ("extern __shared__ float s[]; LOAD if (tx < 64) s[tx] += s[tx + 64]; SYNC; if (tx < 32) {"
     "volatile float* v = s; v[tx] += v[tx + 32]; v[tx] += v[tx + 16]; }"
     "if (tx == 0) y[bx] = s[0];", "x=128"),
    ("extern __shared__ float s[]; LOAD for (int o = blockDim.x / 2; o > 32; o >>= 1) {"
     "if (tx < o) s[tx] += s[tx + o]; SYNC; } if (tx < 32) s[tx] += s[tx + 32];"
     "if (tx == 0) y[bx] = s[0];", "x>=64"),
    ("__shared__ float t[18][18]; t[ty + 1][tx + 1] = x[J * n + I];"
     "if (tx == 0) { t[ty + 1][0] = 0; t[ty + 1][17] = 0; }"
     "if (ty == 0) { t[0][tx + 1] = 0; t[17][tx + 1] = 0; } SYNC;"
     "y[J * n + I] = t[ty][tx + 1] + t[ty + 2][tx + 1] + t[ty + 1][tx] + t[ty + 1][tx + 2];",
     "x=16 y=16"),
    ("__shared__ float s[128]; float v = 0; for (int t = 0; t < n; t += 128) {"
     "s[tx] = x[t + tx]; SYNC; for (int j = 0; j < 128; ++j) v += s[j]; SYNC; }"
     "if (I < n) y[I] = v;", "x=128"),
    ("for (int i = tx; i < 64; i += blockDim.x) if (bx * 64 + i < n) y[bx * 64 + i] = 1;", "x<=64"),
    ("if (tx < 16) y[bx * 16 + tx] = 1; else k[bx * 16 + tx - 16] = 1;", "?"),
    ("int r = I / 32; float v = 0; if (r >= n) return;"
     "for (int j = tx & 31; j < m; j += 32) v += x[r * m + j]; v = warp_sum(v);"
     "if ((tx & 31) == 0) y[r] = v;", "x>=32"),
    ("if (I < n && J < m) for (int j = 0; j < 8; ++j) y[(J * n + I) * 8 + j] = x[j * 64 + I];", ""),
    ("__shared__ float s[32]; float v = warp_sum(I < n ? x[I] : 0);"
     "if (tx % 32 == 0) s[tx / 32] = v; SYNC;"
     "if (tx < 32) { v = warp_sum(tx < 4 ? s[tx] : 0); if (tx == 0) atomicAdd(y, v); }", "x=128"),
    ("__shared__ float s[16]; float v = warp_sum(I < n ? x[I] : 0);"
     "if (tx % 32 == 0) s[tx / 32] = v; SYNC;"
     "if (tx < 32) { v = warp_sum(tx < 16 ? s[tx] : 0); if (tx == 0) y[bx] = v; }", "x=512"),
    ("extern __shared__ float s[]; LOAD for (int o = 1; o < 128; o *= 2) {"
     "if (tx % (2 * o) == 0) s[tx] += s[tx + o]; SYNC; } if (tx == 0) atomicAdd(y, s[0]);",
     "x=128"),
    ('asm volatile("bar.sync 1, 128;"); if (I < n) y[I] = 1;', "?"),
    ('asm volatile("wgmma.wait_group.sync.aligned 0;"); if (I < n) y[I] = 1;', "?"),
    ('asm volatile("wgmma.wait_group.sync.aligned 0;"); y[0] = 1;', "x>=128"),
    ("__shared__ float s[512]; s[tx] = unknown(); SYNC; y[bx] = s[k[0]];", "?"),
]  # fmt: skip

# Each body with the uses that it makes, other than reading x and writing y.
USES = [
    ("if (I < n) y[I] = a * x[I];", "n:steers,bounds_x"),
    ("if (I < n) y[I] += x[I] > a ? k[I] : m;", "y:reads k:reads n:steers,bounds_x"),
    ("if (k[I] > m) y[I] = 1;", "k:reads"),
    ("y[I] = x[k[I]];", "k:reads,steers"),
    ("y[I] = x[k[I] & 255];", "k:reads"),
    ("if (k[I] < m) y[k[I]] = 1;", "k:reads,steers m:steers,limits_data"),
    ("__shared__ int s[64]; s[tx] = k[I]; SYNC; y[I] = x[s[0]];", "k:reads,steers"),
    ("int own[2] = {}; own[tx % 2] = k[I]; y[I] = x[own[0]];", "k:reads,steers"),
    ("int p = 0; for (int j = 0; j < m; ++j) { y[I] = x[p]; p = k[j]; }",
     "k:reads,steers m:steers"),
    ("for (int j = 0; j < k[I]; ++j) y[I] = j;", "k:reads,steers,is_ordered"),
    ("for (int j = 0;; ++j) { if (k[j] == 0) break; y[I] = j; }", "k:reads,steers,is_ordered"),
    ("if (k[I] != k[I + 1]) y[k[I]] = 1;", "k:reads,steers,is_ordered"),
    ("y[I] = k[I] >= 0 ? x[k[I]] : 0;", "k:reads,steers,may_be_negative"),
    ("y[I] = x[(((int)I + m) % n + n) % n];", "n:steers,needs_positive m:steers,may_be_negative"),
    ("for (int j = 0; j < 9; j += m) y[I] = j;", "m:steers,needs_positive"),
    ("y[I] = sqrtf(x[I]) / a;", "x:needs_positive a:needs_positive"),
    ("y[I] = 1 / (1 + expf(-x[I])) + sqrtf(a * a + 1);", ""),
    ("k[I] = 1 << m;", "k:writes m:shifts"),
    ("if (I < n && J < m) y[J * n + I] = 1;",
     "n:steers,strides_writes,bounds_x m:steers,bounds_y"),
    ("if (I < n) y[I] = x[I * m];", "n:steers,bounds_x m:steers"),
    ("atomicAdd(k, 1);", "k:reads,writes"),
    ("View v(y, n); v[I] = a;", ""),
    ("y[I] = depth(m);", "m:steers,needs_positive,shifts"),
    ("elsewhere(y);", "y:reads,steers,needs_positive,shifts,is_ordered"),
]  # fmt: skip

OPENCL = [
    ("int i = get_global_id(0); if (i < n) y[i] = x[i];", "", ""),
    ("int i = get_global_id(0); if (i < n) vstore4(vload4(i, x), i, y);", "", ""),
    ("int i = get_global_id(0); vstore4(vload4(i, x), i, y);", "", "x"),
    ("for (int i = get_global_id(0); i < n; i += get_global_size(0)) y[i] = 1;", "", ""),
    ("int i = get_global_id(0), j = get_global_id(1);"
     "if (i < n && j < m) y[j * get_global_size(0) + i] = 1;", "", "x"),
    ("int2 p = (int2)(get_global_id(0), get_global_id(1));"
     "if (p.x < n && p.y < m) y[p.y * n + p.x] = 1;", "", ""),
    ("int i = mad24((int)get_group_id(0), 64, (int)get_local_id(0)); if (i < n) y[i] = 1;",
     "x=64", ""),
    ("local float t[64]; int l = get_local_id(0); t[l] = x[get_global_id(0)];"
     "barrier(CLK_LOCAL_MEM_FENCE); y[get_global_id(0)] = t[63 - l];", "x=64", "x"),
]  # fmt: skip

POINTERS = [
    ("if (x) y[0] = x[0];", "x:is_optional"),
    ("auto first = [](const float* p) { return p != nullptr ? *p : 0; };"
     "y[0] = first(x);", "x:is_optional"),
    ("if ((size_t)x % 16 == 0) y[0] = x[0];", ""),
    ("const float* p = x; for (int i = 0; i < 4; ++i) { y[i] = *p; p = y; }", "y:reads"),
]  # fmt: skip


def read(box, name, source):
    box.write(name, source)
    (found,) = box.json("inspect", name)["results"]
    return {kernel["name"]: kernel for kernel in found["kernels"]}


def read_bodies(box, table, suffix="cu"):
    head, parameters = ("__global__", PARAMETERS)
    if suffix == "cl":
        head, parameters = ("kernel", OPENCL_PARAMETERS)
    source = "".join(
        f"{head} void k{i}{parameters} {{ {row[0]} }}\n" for i, row in enumerate(table)
    )
    found = read(box, f"k.{suffix}", source if suffix == "cl" else CUDA + source)
    return {row[0]: found[f"k{i}"] for i, row in enumerate(table)}


def block_of(kernel):
    block = kernel["block"]
    if block["doubt"]:
        return "?"
    words = []
    for axis, least, most in zip(
        ("x", "y", "z", "all"), block["least"], block["most"], strict=True
    ):
        if least and least == most:
            words.append(f"{axis}={most}")
        else:
            words += [f"{axis}{sign}{size}" for sign, size in ((">=", least), ("<=", most)) if size]
    words += ["square"] * block["square"] + [f"one:{axis}" for axis in block["single"]]
    return " ".join(words)


def uses_of(kernel):
    usual = {"x": "reads", "y": "writes"}
    words = []
    for parameter in kernel["parameters"]:
        uses = [
            use
            for use in parameter["uses"]
            if use not in (usual.get(parameter["name"]), "is_required")
        ]
        words += [f"{parameter['name']}:{','.join(uses)}"] * bool(uses)
    return " ".join(words)


def differences(found, table, describe):
    return [f"{body} gives '{describe(found[body])}', not '{wanted}'"
            for body, wanted in table if describe(found[body]) != wanted]  # fmt: skip


@pytest.mark.parametrize("suffix", ["cu", "hip"])
@pytest.mark.parametrize(
    ("table", "describe"),
    [(GUARDS, lambda kernel: kernel["unguarded"]), (BLOCKS, block_of), (USES + POINTERS, uses_of)],
    ids=["guards", "blocks", "uses"],
)
def test_textbook_kernels(box, suffix, table, describe):
    wrong = differences(read_bodies(box, table, suffix), table, describe)
    assert not wrong, "\n".join(wrong)


def test_a_buffer_is_required_only_where_no_argument_can_keep_the_kernel_from_it(box):
    table = [
        ("if (I < n) y[I] = x[I];", "x y"),
        ("if (I < n) y[I] = m ? x[I] : 0;", ""),
        ("if (I < n) switch (m) { case 1: y[I] = x[I]; }", ""),
        ("if (I < n) y[I] = a != 0 ? x[I] : 0;", ""),
    ]

    def required(kernel):
        return " ".join(p["name"] for p in kernel["parameters"] if "is_required" in p["uses"])

    assert not differences(read_bodies(box, table), table, required)


STRUCTURES = """
struct Inputs { const float* x; };
struct Sizes { int counts[2]; };
struct Arguments : Inputs {
  float* y; int* k; Sizes sizes; float a;
  __device__ int& count(int i) { return sizes.counts[i]; }
  __device__ float* output() const { return y; }
};
__device__ int* indices(Arguments s) { return s.k; }
__device__ float& scale(Arguments& s) { return s.a; }
"""
# Two ways to spell each of PARAMETERS as a part of Arguments.
SPELLINGS = [
    dict(x="g.x", y="g.y", k="g.k", n="g.sizes.counts[0]", m="g.sizes.counts[1]", a="g.a"),
    dict(x="Inputs(g).x", y="g.output()", k="indices(g)", n="g.count(0)", m="g.count(1)",
         a="scale(g)"),
]  # fmt: skip


@pytest.mark.parametrize("spelling", SPELLINGS, ids=["fields", "calls"])
def test_a_structure_has_the_facts_of_separate_parameters(box, spelling):
    # A kernel that Clang cannot read has no field listed.
    bodies = [row[0] for row in GUARDS + BLOCKS + USES + POINTERS if "unknown(" not in row[0]]
    source = CUDA + STRUCTURES
    for i, body in enumerate(bodies):
        # The macros name x, y and n.
        packed = body.replace("LOAD", "s[tx] = I < n ? x[I] : 0; SYNC;")
        packed = re.sub(r"(?<![.\w])[xyknma]\b", lambda name: spelling[name[0]], packed)
        packed = packed.replace("TREE", "float* y = g.y; TREE")
        source += f"__global__ void apart{i}{PARAMETERS} {{ {body} }}\n"
        source += f"__global__ void packed{i}(Arguments g) {{ {packed} }}\n"
    found = read(box, "k.cu", source)

    def facts(kernel, arguments):
        keys = ("block", "unguarded", "writes_per_block", "shared_for_block")
        return [kernel[key] for key in keys] + [each["uses"] for each in arguments]

    wrong = []
    for i, body in enumerate(bodies):
        apart, packed = found[f"apart{i}"], found[f"packed{i}"]
        wanted = facts(apart, apart["parameters"])
        given = facts(packed, packed["parameters"][0]["field_uses"])
        wrong += [f"{body} gives {given}, not {wanted}"] * (given != wanted)
    assert not wrong, "\n".join(wrong)


def test_a_pointer_in_a_structure_is_never_taken_for_unused_when_it_is_reached(box):
    # Each body with the pointers that may be written: of s.a, s.b, s.rows and s.p[0] and s.p[1].
    table = [
        ("s.a[0] = s.n;", "a"),
        ("s.rows[1][I] = 1;", "rows"),
        ("s.p[1][0] = 1;", "p1"),
        ("s.p[s.n][0] = 1;", "p0 p1"),
        ("for (float* p : s.p) *p = 1;", "p0 p1"),
        ("S t = s; t.a = t.b; t.a[0] = 1;", "b"),
        ("auto [a, b, rows, p, n] = s; b[0] = 1;", "b"),
        ("float*& p = s.n ? s.a : s.b; *p = 1;", "a b rows p0 p1"),
        ("S t = s; t.a = s.b; S u = s.n ? s : t; *u.a = 1;", "a b"),
        ("float* p = s.a; for (int i = 0; i < 4; ++i) { *p = 1; p = s.b; }", "a b"),
        ("for (int i = 0; i < 4; ++i) { *s.a = 1; s.turn(); }", "a b p0"),
        ("(&s.a)[s.n][0] = 1;", "a b rows p0 p1"),
        ("((float**)&s)[s.n][0] = 1;", "a b rows p0 p1"),
        ("__shared__ S t; t = s; SYNC; *t.b = 1;", "a b rows p0 p1"),
        ("hidden(s);", "a b rows p0 p1"),
        ("hidden(&s);", "a b rows p0 p1"),
        ('asm("" :: "l"(&s));', "a b rows p0 p1"),
        ('asm("st.f32 [%0], 0f00000000;" :: "l"(s.b));', "b"),
    ]
    source = CUDA + (
        "struct S { float *a, *b, **rows, *p[2]; int n;\n"
        "  __device__ void turn() { a = b; b = p[0]; } };\n"
        "__device__ void hidden(S); __device__ void hidden(S*);\n"
    )
    source += "".join(f"__global__ void k{i}(S s) {{ {row[0]} }}\n" for i, row in enumerate(table))
    found = read(box, "k.cu", source)

    def written(kernel):
        fields = kernel["parameters"][0]["field_uses"]
        assert [each["offset"] for each in fields] == [0, 8, 16, 24, 32, 40]
        names = zip(("a", "b", "rows", "p0", "p1"), fields, strict=False)
        return " ".join(name for name, each in names if "writes" in each["uses"])

    by_body = {row[0]: found[f"k{i}"] for i, row in enumerate(table)}
    wrong = differences(by_body, table, written)
    assert not wrong, "\n".join(wrong)


def test_pointers_that_are_read_from_memory_need_guards_too(box):
    source = CUDA + """
struct Node { float* values; Node* next; };
struct Many { float* p[40]; int n; };
__global__ void rows(float** r, int n) { if (I < n) r[by][I] = 1; }
__global__ void list(const Node* l) { for (; l; l = l->next) l->values[I] = 1; }
__global__ void many(Many s) { s.p[s.n][I] = 1; }
__global__ void copied(Node s) { __shared__ Node t; t = s; SYNC; t.values[I] = 1; }
"""  # fmt: skip
    found = read(box, "k.cu", source)
    assert [kernel["unguarded"] for kernel in found.values()] == ["", "x", "x", "x"]
    for name in ("rows", "list"):
        assert {"reads", "writes", "steers"} <= set(found[name]["parameters"][0]["uses"])
    assert found["many"]["parameters"][0]["field_uses"] == [{"offset": 320, "uses": ["steers"]}]


def test_opencl_kernels(box):
    found = read_bodies(box, OPENCL, "cl")
    assert [(body, block_of(k), k["unguarded"]) for body, k in found.items()] == OPENCL


def test_what_the_author_states(box):
    body = "(float* y) { extern __shared__ float s[]; s[tx] = 1; SYNC; y[bx] = s[0]; }\n"
    kernels = "".join(f"__global__ void {name}{body}" for name in "abcd")
    host = """
        __global__ void __launch_bounds__(512) bounded(float* y) {
          extern __shared__ float s[]; s[tx] = 1; SYNC; y[bx] = s[0];
        }
        __global__ void any(float* y, int n) { if (I < n) y[I] = 1; }
        void run(float* y, int n) {
          int threads = 96, changed = 64;
          dim3 block(threads / 2, 4), grown(8, 8);
          changed *= n;
          grown.x = n;
          a<<<1, threads>>>(y);
          b<<<1, block>>>(y);
          c<<<1, changed>>>(y);
          d<<<1, grown>>>(y);
          any<<<1, 64>>>(y, n);
        }"""
    found = read(box, "k.cu", CUDA + kernels + host)
    assert {name: block_of(kernel) for name, kernel in found.items()} == {
        "a": "x=96 y=1 z=1",
        "b": "x=48 y=4 z=1",
        "c": "",
        "d": "",
        "bounded": "x=512 y=1 z=1",
        "any": "",
    }


def test_libraries(box, needs):
    needs("cuda")
    source = """
        #include <cooperative_groups.h>
        #include <cub/block/block_reduce.cuh>
        namespace cg = cooperative_groups;
        __global__ void reduce(const float* x, float* y) {
          using Reduce = cub::BlockReduce<float, 128>;
          __shared__ Reduce::TempStorage room;
          const float sum = Reduce(room).Sum(x[blockIdx.x * blockDim.x + threadIdx.x]);
          if (threadIdx.x == 0) y[blockIdx.x] = sum;
        }
        __global__ void guarded(float* y, int n) {
          const auto i = cg::this_grid().thread_rank();
          if (i < n) y[i] = 1;
        }
        __global__ void bare(float* y) { y[cg::this_grid().thread_rank()] = 1; }"""
    found = read(box, "k.cu", source)
    assert [(block_of(k), k["unguarded"]) for k in found.values()] == [
        ("x=128 y=1 z=1", "x"),
        ("", ""),
        ("", "x"),
    ]


def test_results_of_blocks_and_dynamic_shared_memory(box):
    table = [
        ("extern __shared__ float s[]; LOAD TREE(blockDim.x / 2)", False, [4, 0]),
        ("extern __shared__ double d[]; d[tx + 2] = 1; if (tx == 0) y[bx] = d[0];", True, [8, 16]),
        ("extern __shared__ float s[]; s[blockDim.x + tx] = 1; y[I] = s[tx];", False, [8, 0]),
    ]
    found = read_bodies(box, table)
    assert [(b, k["writes_per_block"], k["shared_for_block"]) for b, k in found.items()] == table


def test_variables_that_are_written(box):
    source = """
        __device__ int seen, count, table[4];
        __device__ void bump(int& n) { ++n; }
        __global__ void k() { bump(count); atomicAdd(&table[seen], 1); }"""
    variables = read(box, "k.cu", source)["k"]["variables"]
    assert {each["name"] for each in variables if each["written"]} == {"count", "table"}


def test_plain_functions_have_uses(box):
    source = """
        void gather(const float* x, float* y, const int* k, int n) {
          for (int i = 0; i < n; ++i) y[i] = x[k[i]];
        }"""
    for name in ("k.c", "k.cpp"):
        box.write("ktune.toml", f'[kernel.gather]\nsource = "{name}"\n')
        assert uses_of(read(box, name, source)["gather"]) == "k:reads,steers n:steers"


def test_a_kernel_too_large_to_follow_gets_the_safe_facts(box):
    levels = "".join(
        f"__device__ void f{i + 1}(float* y) {{ {f'f{i}(y); ' * 8} }}\n" for i in range(12)
    )
    source = "__device__ void f0(float* y) { y[threadIdx.x] = 1; }\n" + levels
    kernel = read(box, "k.cu", source + "__global__ void k(float* y, int m) { f12(y); }")["k"]
    assert kernel["unguarded"] == "x"
    assert "steers" in kernel["parameters"][1]["uses"]
