// What C++ has no words for, GNU C, and the order and rounding of operations.
// clang-format off

typedef struct { int a; float2 v; char name[2]; int count; } Item;
typedef union { int whole; float real; } Either;
typedef struct { int kind; union { int i; struct { short lo, hi; }; }; } Tagged;
typedef struct { int x, y; } Pair;
typedef struct { const int fixed; } Fixed;
#pragma pack(push, 2)
typedef struct { char tag; long value; } Tight;
#pragma pack(pop)
typedef int Spaced __attribute__((aligned(16)));
typedef struct { char tag; Spaced value; } Loose;
enum { first = 1, last = 5 };

constant int sparse[] = {[last] = 7, [first] = 2, 3};
constant Either chosen = {.whole = 0x40200000};
constant float specials[] = {-INFINITY, 0x1p-126f, -0.0f};
constant int* constant rows[] = {sparse + 1, &sparse[last]};

int next(int* state) { return ++*state; }
int digits(int a, int b, int c) { return 100 * a + 10 * b + c; }
int sum_of_pair(const Pair* pair) { return pair->x + pair->y; }
int third(const int* items) { return items[2]; }
__attribute__((overloadable)) int space_of(global int* p) { return 1; }
__attribute__((overloadable)) int space_of(private int* p) { return 2; }
__attribute__((overloadable)) int fmax(Pair pair) { return fmax((float)pair.x, (float)pair.y); }

float unfused(float a, float b, float c) {
#pragma OPENCL FP_CONTRACT OFF
  return a * b + c;
}

int jumps(int where) {
  if (where == 0) goto end;
  const int twice = 2 * where, list[] = {twice, 1};
  switch (where) {
    case 1: where = list[0]; int late = where + list[1]; return late;
    case 2 ... 4: return twice;
  }
end:
  return -1;
}

#define TEN(x) x x x x x x x x x x

CHECKS(extensions) {
  int state = zero;
  SAME((int3)(next(&state), next(&state), next(&state)), (int3)(1, 2, 3));
  CHECK(digits(next(&state), state, next(&state)) == 445);
  SAME((int2)(next(&state)) - (int2)(next(&state)), -1);
  CHECK(next(&state) * 1.0f - next(&state) * 2.0f == -10 && clamp(next(&state), state, next(&state)) == 10);

  // The square is 1 + 2^-11 + 2^-24, which a float cannot hold.
  const float x = 1 + 0x1p-12f + zero, y = 1 + 0x1p-12f + 2 * zero, rounded = 1 + 0x1p-11f;
  const float xx = x * x, yy = y * y;
  CHECK(xx - yy == 0 && unfused(x, y, -rounded) == 0);
  const float2 squares = (float2)(x, y) * x;
  SAME(squares - rounded, 0);
  float left = 7;
  left -= x * 4;
  float2 both = 1;
  both.yx += (float2)(1, 2) * (zero + 3.0f);
  CHECK(left == 3 - 0x1p-10f && 2 - x * 2 == -0x1p-11f && x * 2 - 2 == 0x1p-11f && both.x == 7 && both.y == 4);
  const float one = 1 + zero;
  CHECK(TEN(TEN(one * 2 + one * one + one * 3 +)) 1 == 601);

  CHECK(sizeof sparse == 24 && sparse[2 + zero] == 3 && sparse[3] == 0);
  CHECK(rows[1 + zero][zero] == 7);
  CHECK(chosen.real == 2.5f && isinf(specials[zero]) && specials[1 + zero] == FLT_MIN && signbit(specials[2 + zero]));
  Item items[2] = {1, (float2)(2, 3), "hi", 4, [1].v = (float2)(5, 6)};
  items[1] = items[zero];
  CHECK(items[1].v.y == 3 && items[1].name[1] == 'i' && items[1].count == 4);
  Either either = {.real = one};
  CHECK((&(Fixed){zero})->fixed == 0);
  Tagged tagged = {.hi = 1, .kind = 2};
  CHECK(either.whole == 0x3f800000 && tagged.i == 0x10000);
  CHECK(((int[]){1, 2, 3})[2 + zero] == 3);
  Tight tight[2] = {{1, 2}, {3, 4}};
  Loose loose = {1, 2};
  CHECK(sizeof(Tight) == 10 && tight[1 + zero].value == 4 && (char*)&loose.value - (char*)&loose == 16);
  local volatile Pair shared;
  shared = (Pair){3, 8};
  CHECK(fmax(shared) == 8 && fmax(0.5f, one / 4) == 0.5f && space_of(counts) == 1 && space_of(&state) == 2);

  CHECK(jumps(zero) == -1 && jumps(1 + zero) == 3 && jumps(3 + zero) == 6);
  __typeof__(one * 2) doubled = ({ const float t = one; t + t; });
  CHECK(doubled == 2);
  CHECK((zero ?: 5) == 5 && (next(&state) ?: 0) == 12 && __builtin_expect(zero, 0) == 0);
  __builtin_assume(zero == 0);
#if __has_builtin(__builtin_bitreverse32)
  state = __builtin_bitreverse32(state);
#endif
  bool truth = zero;
  CHECK(!truth++ && truth && 2[sparse] == 3 && (int)(size_t)(char*)(size_t)(zero + 8) == 8);
#ifdef __KTUNE_TRANSLATED__
  struct { uint low : 3, : 2; int high : 4; } bits = {9 + zero, -3};
  CHECK(bits.low == 1 && bits.high == -3 && bits.low - 2 < 0 && sizeof bits == 4 && sizeof(long long) == 8);
  CHECK(sum_of_pair(&(Pair){zero, 4}) == 4 && third((int[]){1, 2, 3 + zero}) == 3);
#endif
}
