// OpenCL C, which every back end runs, in one file, so that the tests compile once for each device.
typedef struct {
  float scale;
  int offset;
  double shift;
} Affine;

__kernel void saxpy(float a, __global const float* x, __global float* y, int n) {
  const int i = get_global_id(0);
  if (i < n) y[i] += a * x[i];
}

__kernel void scalars(__global double* out, char a, uint b, long c, double d, float2 e, int flag,
                      Affine f, float4 g) {
  if (get_global_id(0) != 0) return;
  out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e.y, out[5] = flag;
  out[6] = f.scale + f.offset + f.shift, out[7] = g.w;
}

// Its result tells whether, and how, its arguments overlap.
__kernel void mark(__global uint* a, __global uint* b, int at) {
  if (get_global_id(0) != 0) return;
  a[at] = 7;
  b[0] += 1;
}

__kernel void quads(__global float4* x, int n) {
  const int i = get_global_id(0);
  if (i < n) x[i] *= 2;
}

__kernel void shifts(__global Affine* each, int n) {
  const int i = get_global_id(0);
  if (i < n) each[i].shift += each[i].offset;
}

__kernel void twice(__global const float* x, __global float* between, int n) {
  const int i = get_global_id(0);
  if (i < n) between[i] = 2 * x[i];
}

__kernel void add(__global const float* between, __global float* y, int n) {
  const int i = get_global_id(0);
  if (i < n) y[i] += between[i];
}
