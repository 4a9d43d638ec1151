// The built-in functions on many arguments, to compare with what a native device gives.
// PoCL 5.0 does not saturate mad_sat of 64 bits, so `saturated` is checked by its values.
// clang-format off

#define PUT(value) *out++ = __LINE__, *out++ = (value);
#define INTEGERS(T) { \
  const T a = x, b = y, c = z; \
  PUT(abs(a)) PUT(abs_diff(a, b)) PUT(add_sat(a, b)) PUT(sub_sat(a, b)) PUT(hadd(a, b)) PUT(rhadd(a, b)) \
  PUT(clz(a)) PUT(popcount(a)) PUT(rotate(a, b)) PUT(mul_hi(a, b)) PUT(mad_hi(a, b, c)) PUT(sizeof(T) < 8 ? mad_sat(a, b, c) : 0) \
  PUT(clamp(a, min(b, c), max(b, c))) PUT(bitselect(a, b, c)) PUT(convert_char_sat(a)) PUT(convert_uint_sat(a)) \
  PUT(convert_long_sat(a)) PUT(as_int(convert_float_rtz(a))) PUT(as_int(convert_float_rtp(a))) }

kernel void integers(global const long* in, int count, global long* out, int room) {
  const int id = get_global_id(0);
  if (id >= count * count) return;
  const long x = in[id % count], y = in[id / count], z = in[id * 7 % (count - 1)];
  out += id * room;
  INTEGERS(char)
  INTEGERS(ushort)
  INTEGERS(int)
  INTEGERS(uint)
  INTEGERS(long)
  INTEGERS(ulong)
  PUT(upsample((char)x, (uchar)y)) PUT(upsample((uint)x, (uint)y)) PUT(mad24((int)(short)x, (int)(short)y, 1))
}

kernel void saturated(global long* out, long a, long b) {
  out[0] = mad_sat(a, b, LONG_MAX), out[1] = mad_sat(a, -b, LONG_MIN), out[2] = mad_sat(a, -b, LONG_MAX);
  out[3] = mad_sat(a << 30, a, -1L), out[4] = mad_sat((ulong)a << 30, (ulong)a, 0UL), out[5] = mad_sat((ulong)a, (ulong)b, 1UL);
}

kernel void reals(global const float* in, int count, global float* out, int room) {
  const int id = get_global_id(0);
  if (id >= count * count) return;
  const float x = in[id % count], y = in[id / count];
  const int n = id / count - 3;
  float other;
  int exponent;
  out += id * room;
  PUT(acos(x)) PUT(asinh(x)) PUT(atan2(x, y)) PUT(acospi(x)) PUT(atanpi(x)) PUT(cbrt(x)) PUT(ceil(x))
  PUT(cos(x)) PUT(sinpi(x)) PUT(tanh(x)) PUT(erfc(x)) PUT(exp10(x)) PUT(expm1(x)) PUT(log1p(x))
  PUT(rint(x)) PUT(round(x)) PUT(trunc(x)) PUT(rsqrt(x)) PUT(sign(x)) PUT(degrees(x))
  PUT(copysign(x, y)) PUT(fdim(x, y)) PUT(fmax(x, y)) PUT(fmod(x, y)) PUT(hypot(x, y)) PUT(remainder(x, y))
  PUT(maxmag(x, y)) PUT(minmag(x, y)) PUT(step(x, y))
  PUT(pow(x, y)) PUT(pown(x, n)) PUT(ldexp(x, n))
  PUT(powr(x, y))
  PUT(rootn(x, n))
  PUT(modf(x, &other)) PUT(other)
  PUT(fract(x, &other)) PUT(other)
  PUT(sincos(x, &other)) PUT(other)
  PUT(isfinite(x)) PUT(isinf(x)) PUT(isnormal(x)) PUT(isunordered(x, y)) PUT(islessgreater(x, y))
  if (!isfinite(x) || !isfinite(y)) return;
  PUT(frexp(x, &exponent)) PUT(exponent) PUT(ilogb(x)) PUT(signbit(x)) PUT(as_int(nextafter(x, y)) & 0xff)
  if (y != 0) { PUT(remquo(x, y, &exponent)) PUT(exponent % 128) }
  PUT(mad(x, y, 1.0f)) PUT(fma(x, y, 1.0f)) PUT(mix(x, y, 0.25f)) PUT(smoothstep(-1.0f, 2.0f, x))
  PUT(convert_int_rte(x)) PUT(convert_int_rtn(x)) PUT(convert_uchar_sat_rtp(x)) PUT(convert_char2_sat((float2)(x)).y)
}
