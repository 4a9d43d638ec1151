__kernel void halves(__global int* out, int n) {
  const int i = get_global_id(0);
  if (i < n) out[i] = (int)(4.0 * (i + 0.5));
}
