// Vector types: layout, literals, lanes and operators.
// clang-format off

typedef float4 Point;
typedef struct { float2 xy; int lo; } Mixed;
typedef struct { char c; short8 v; } Narrow;
typedef struct { char c; float16 v; } Wide;
constant int4 steps[2] = {(int4)(1, 2, 3, 4), {5, 6, 7, 8}};

float4 widened(float4 v) { return v; }
int2 ones(void) { return 1; }
int next(int* counter) { return ++*counter; }

CHECKS(vectors) {
  CHECK(sizeof(char3) == 4 && sizeof(float3) == 16 && sizeof(long16) == 128 && vec_step(float3) == 4);
  CHECK(sizeof(Narrow) == 32 && sizeof(Wide) == 128);

  const float one = 1 + zero;
  Point a = (Point)(one, 2, 3, 4), zeros[2] = {0};
  SAME(a, (float4)((float2)(1, 2), 3, 4));
  SAME((float4)(one), 1);
  SAME((float4)one + zeros[1], widened(1));
  SAME((int2)(zero < 1), ones());
  const bool truth = one;
  SAME((int2)(truth) - (int2)truth, 2);
  SAME(steps[1 + zero] - steps[0], 4);
  CHECK(((int4)(1, 2, 3, 4)).z == 3 && a.s3 == 4 && a.hi.lo == 3 && a.wzyx.y == 3);
  SAME(a.wwx, (float3)(4, 4, 1));
  SAME(a.even + a.odd, (float2)(3, 7));
  float16 wide = (float16)(a, a * 2, (float8)(0, 1, 2, 3, 4, 5, 6, 7));
  SAME(wide.sF5a0, (float4)(7, 4, 2, 1));

  a.xy = a.yx;
  a.hi.y = 9;
  a.zx += (float2)(10, 20);
  SAME(a, (float4)(22, 1, 13, 9));
  wide.hi.even.lo = 8;
  SAME(wide.s89ab, (float4)(8, 1, 8, 3));
  int counter = 0;
  zeros[next(&counter)].lo += 2;
  CHECK(counter == 1 && zeros[1].y == 2);
  Mixed mixed = {(float2)(1, 2), 3};
  mixed.xy.yx = mixed.xy;
  CHECK(mixed.xy.x == 2 && mixed.lo == 3);
  local volatile float2 shared[2];
  shared[0] = mixed.xy;
  shared[1] = shared[0];
  shared[1] *= 2;
  shared[1].y += 1;
  SAME(shared[1] + shared[0], (float2)(6, 4));

  int4 n = (int4)(zero, -1, 7, INT_MIN);
  SAME(n > 0, (int4)(0, 0, -1, 0));
  SAME(!n, (int4)(-1, 0, 0, 0));
  SAME(n && (int4)(1, 1, 0, 1), (int4)(0, -1, 0, -1));
  SAME(n ? (int4)(1) : (int4)(2), (int4)(2, 1, 2, 1));
  SAME(a > 10 ? a : 0.5f, (float4)(22, 0.5f, 13, 0.5f));
  SAME(zero ? n : 3, 3);
  CHECK(sizeof((char2)(1) < (char2)(2)) == 2 && sizeof((ulong2)(1) == 1) == 16);
  SAME((uchar2)(200, 1) + (uchar2)(100, 2), (uchar2)(44, 3));
  SAME((uchar2)(1, 128) << (uchar2)(9 + zero), (uchar2)(2, 0));
  SAME(n.yz >> 33, (int2)(-1, 3));
  SAME(~n.xy ^ 1, (int2)(-2, 1));
  SAME(15 % n.zz - -n.yz / 2, (int2)(1, 4));
  SAME(n++.xy, (int2)(0, -1));
  SAME(n.xy, (int2)(1, 0));
  SAME(n.zx--, (int2)(8, 1));
  SAME(++n.xz, (int2)(1, 8));

  SAME(shuffle(a, (uint2)(3, 4)), (float2)(9, 22));
  SAME(shuffle2(a.lo, a.hi, (uint4)(3, 0, 2, 5)), (float4)(9, 22, 13, 1));
  SAME(select((int2)(1), (int2)(2), (uint2)(1, 0x80000000)), (int2)(1, 2));
  CHECK(select(1, 2, 1 + zero) == 2 && any(n.xyw) && !any(n.xy) && !all(n));
  SAME(as_uchar4(0x01020304 + zero), (uchar4)(4, 3, 2, 1));
  SAME(as_int2(a.lo), (int2)(0x41b00000, 0x3f800000));

  float row[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  SAME(vload3(1, row + 1), (float3)(4, 5, 6));
  vstore3(a.xyz, 1, row);
  CHECK(row[2] == 2 && row[3] == 22 && row[5] == 13 && row[6] == 6);
  ushort halves[8] = {0};
  vstore_half2((float2)(one, 0.3f), 0, (half*)halves);
  vstore_half_rtz(0.3f * one, 2, (half*)halves);
  vstorea_half3(a.xyz, 1, (half*)halves);
  CHECK(halves[0] == 0x3c00 && halves[1] == 0x34cd && halves[2] == 0x34cc && vload_half(4, (half*)halves) == 22);
#ifdef cl_khr_fp64
  vstore_half2((double2)(one + 0x1p-11 + 0x1p-40, -one - 0x3p-11 + 0x1p-40), 0, (half*)halves);
  CHECK(halves[0] == 0x3c01 && halves[1] == 0xbc01);
#endif

  const float3 p = (float3)(one, 2, 2);
  SAME(cross(p, (float3)(0, 1, 0)), (float3)(-2, 0, 1));
  NEAR(dot(p, p) + length(p) + distance(p, 2 * p), 15);
  NEAR(normalize(p).y, 2.0f / 3);
  NEAR(length(p * 1e30f) / 1e30f, 3);
  SAME(normalize(p * 0), 0);
  SAME(clamp(a, 2.0f, 10.0f), (float4)(10, 2, 10, 9));
  SAME(isnan((float2)(NAN, one)), (int2)(-1, 0));
  float2 whole;
  SAME(fract((float2)(one + 0.25f, -0.25f), &whole), (float2)(0.25f, 0.75f));
  SAME(whole, (float2)(1, -1));
}
