// The geometric functions.
// clang-format off

// Gives dot
template <class A, class B>
__device__ inline auto dot(A a, B b) {
  Lane<Common<A, B>> sum = at(a, 0) * at(b, 0);
  for (int i = 1; i < lanes_of<Common<A, B>>; ++i) sum = fused(at(a, i), at(b, i), sum);
  return sum;
}

// Gives cross
template <class V>
__device__ inline V cross(V a, V b) {
  V result{};
  for (int i = 0; i < 3; ++i) result.s[i] = fused(a.s[(i + 1) % 3], b.s[(i + 2) % 3], -a.s[(i + 2) % 3] * b.s[(i + 1) % 3]);
  return result;
}

// Gives length distance normalize
/// Whether the sum of squares has neither overflowed nor lost digits.
template <class T> __device__ inline bool is_moderate_(T squares) { return squares > (sizeof(T) == 2 ? 0.1f : 1e-30f) && isfinite(squares); }
template <class V>
__device__ inline Lane<V> largest_(V v) {
  Lane<V> most = 0;
  for (int i = 0; i < lanes_of<V>; ++i) most = fmax(most, fabs(at(v, i)));
  return most;
}
template <class V>
__device__ inline Lane<V> length(V v) {
  const Lane<V> squares = dot(v, v);
  if (is_moderate_(squares)) return sqrt(squares);
  const Lane<V> most = largest_(v);
  return most == 0 || isinf(most) ? squares : most * sqrt(dot(v / most, v / most));
}
template <class A, class B> __device__ inline auto distance(A a, B b) { return length(a - b); }
template <class V>
__device__ inline V normalize(V v) {
  if (!is_moderate_(dot(v, v))) {
    const Lane<V> most = largest_(v);
    if (most == 0) return v;
    v = isinf(most) ? select(v * 0, sign(v), isinf(v)) : v / most;
  }
  return v * rsqrt(dot(v, v));
}
