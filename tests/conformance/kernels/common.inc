// The one module that most tests share.

// Steps do not commute, so the result tells in which order they ran.
KERNEL advance(GLOBAL unsigned* values, unsigned step, int count) {
  const int i = ITEM(0);
  if (i < count) values[i] = values[i] * 3u + step;
}

typedef struct {
  short tag;
  wide big;
  float parts[3];
} Mixed;

KERNEL echo(signed char c, wide w, short s, Mixed mixed, float f, GLOBAL const int* maybe,
            GLOBAL wide* out) {
  out[0] = c;
  out[1] = w;
  out[2] = s;
  out[3] = mixed.tag;
  out[4] = mixed.big;
  out[5] = (wide)mixed.parts[2];
  out[6] = (wide)(f * 4.0f);
  out[7] = maybe ? *maybe : -1;
  out[8] = (wide)((size_t)out % 128);
}

// Each thread writes where it is within its block, and where its block is, one byte an axis.
KERNEL locate(GLOBAL int* threads, GLOBAL int* blocks) {
  const int i = (ITEM(2) * BLOCKS(1) * THREADS(1) + ITEM(1)) * BLOCKS(0) * THREADS(0) + ITEM(0);
  threads[i] = THREAD(0) << 16 | THREAD(1) << 8 | THREAD(2);
  blocks[i] = BLOCK(0) << 16 | BLOCK(1) << 8 | BLOCK(2);
}

KERNEL_OF_64_THREADS sum_blocks(GLOBAL const int* values, GLOBAL int* sums) {
  SHARED int partial[64];
  const int t = THREAD(0);
  partial[t] = values[ITEM(0)];
  for (int stride = 32; stride > 0; stride /= 2) {
    BARRIER();
    if (t < stride) partial[t] += partial[t + stride];
  }
  if (t == 0) sums[BLOCK(0)] = partial[0];
}

// The suite tells the plugin, wrongly, that this kernel's threads do not cooperate.
KERNEL count_odd(GLOBAL const int* values, GLOBAL int* total) {
  SHARED int odd;
  if (THREAD(0) == 0) odd = 0;
  BARRIER();
  ATOMIC_ADD(&odd, values[ITEM(0)] % 2);
  BARRIER();
  if (THREAD(0) == 0) ATOMIC_ADD(total, odd);
}

// Each block reverses `count` values by way of shared memory whose size the launch gives.
#ifdef IN_OPENCL
KERNEL reverse(GLOBAL int* values, int count, __local int* staged) {
#else
KERNEL reverse(int* values, int count) {
  extern __shared__ int staged[];
#endif
  values += BLOCK(0) * count;
  for (int i = THREAD(0); i < count; i += THREADS(0)) staged[i] = values[i];
  BARRIER();
  for (int i = THREAD(0); i < count; i += THREADS(0)) values[i] = staged[count - 1 - i];
}

#ifndef IN_OPENCL
__global__ void mangled(int* out) { *out = 1; }

namespace outer {
namespace inner {
__global__ void mangled(int* out) { *out = 2; }
}  // namespace inner

template <class T, int Factor>
__global__ void scale(T* out, T value) {
  *out = value * Factor;
}
}  // namespace outer

__device__ int counter = 5;
__constant__ int increments[4];

KERNEL bump(int which, int* out) { *out = counter += increments[which] + 1; }
#endif
