// Where C and C++ differ, and the preprocessor.
// clang-format off

#define PASTE(a, b) a##b
#define EXPANDED(a, b) PASTE(a, b)
#define QUOTE(x) #x
#define LANES 4
#define SUM(first, ...) (first + sum_of(0, ##__VA_ARGS__))
#define twice(x) (2 * twice_plus(x))
#define twice_plus(x) (x + 1)
#define APPLY(f) f(3)
#define SCRATCH local
#define EMPTY
#if defined(LANES) && LANES * 2 == 010 && !defined UNKNOWN && (UNKNOWN || -1 < 0) && -1 > 0u && (1 ? 7 % 4 : 1 / 0) == 3
#define BRANCH 1
#elif 1 / 0
#error this isn't reached
#else
#define BRANCH 2
#endif

typedef enum { red, green = 5, blue } Colour;
typedef struct Node { float x, lo; uchar bytes[2]; struct Node* next; } Node;
typedef union { float real; uint bits; } Word;
typedef struct __attribute__((packed)) { char tag; int value; } Packed;
typedef struct { char tag; float3 position; } Padded;

constant float scale = 1.5f;
constant float doubled = 2 * 1.5f;
__constant int table[2][3] = {{1, 2, 3}, {4, 5, 0xffffffff}};
constant float limits[] = {-FLT_MAX, FLT_MAX / 2, 3};
constant char greeting[] = "hi";

int sum_of(int a, int b);
int sum_of(int a, int b) { return a + b; }
static inline int first_of(constant int* values) { return values[0]; }
int no_value(int* flag) { *flag = 1; }
int last_of(int rows[2][3]) { return rows[1][2]; }
void* untyped(void* address) { return address; }
float norm(float this) { return -this; }
kernel void helper(global int* counts) { ++counts[0]; }
__attribute__((overloadable)) int width_of(char x) { return 1; }
__attribute__((overloadable)) int width_of(int x) { return 4; }

CHECKS(language) {
  EXPANDED(float, LANES) made = 2;
  CHECK(made.w == 2 && sizeof(QUOTE(a  + "b")) == 8 && SUM(1, 2) == 3 && APPLY(twice) == 8 EMPTY);
  CHECK(BRANCH == 1 && __LINE__ == 48);
  CHECK(sum_of(1,
#ifdef LANES
               2
#endif
               ) == 3);

  int class = 1, new = 2, template = 3, and = 4, threadIdx = 5, blockDim = 6, y0 = 7, assert = 8;
  CHECK(class + new + template + and + threadIdx + blockDim + y0 + assert == 36 && get_local_size(0) == 1);
  CHECK(norm(2) == -2);

  const int far = 33 + zero;
  CHECK(1 << far == 2 && 1L << far == 0x200000000 && -8 >> far == -4 && (char)1 << (far - 25) == 256);
  uint shifted = 3;
  shifted <<= far;
  shifted >>= 32;
  CHECK(shifted == 6 && 1 << 34 == 4);
  char small = 200 + zero;
  CHECK(small == -56 && '\377' == -1 && sizeof 'a' == 4 && sizeof(small < 2) == 4 && sizeof(long) == 8);
  CHECK(sizeof(zero ? small : small) == 4 && clz(zero ? small : (char)1) == 31 && - -zero == 0);
  CHECK(7 / (2 + zero) == 3 && -7 % (2 + zero) == -1 && 1.0f / zero == INFINITY && isnan(NAN));

  Colour colour = 5 + zero;
  ++colour;
  enum Side { left = -1, right } side = right;
  CHECK(colour == blue && max((int)red, 3) == 3 && colour - 7 > 0 && (enum Side)side - 1 < 0 && red - 1 < 0);
  CHECK(width_of(small) == 1 && width_of(small < 2) == 4 && width_of(zero ? small : small) == 4);
  Node node = {zero, 2.5, {zero + 257, 2}, NULL}, other = {0};
  node.next = &other;
  node.next->lo = node.lo;
  CHECK(node.x == 0 && node.bytes[0] == 1 && other.lo == 2.5f && other.next == 0);
  node = (Node){.next = 0, .x = 3, 4};
  CHECK(node.x == 3 && node.lo == 4 && node.next == NULL);
  Word word = {1.0f};
  CHECK(word.bits == 0x3f800000 && sizeof(Packed) == 5 && sizeof(Padded) == 32);
  int flat[2][3] = {1, 2, 3, 4, 5, 6.5f + zero};
  CHECK(last_of(flat) == 6 && first_of(table[1]) == 4 && table[1][2 + zero] == -1);
  CHECK(scale * doubled == 4.5f && limits[zero] < -limits[1] && greeting[1 + zero] == 'i');

  int lengthless[] = {0};
  struct made { struct Inner { char bytes[3]; } inner; };
  struct Inner inner = {{1, 2, 3}};
  CHECK(sizeof lengthless == 4 && sizeof made == 16 && sizeof(struct made) == 3 && inner.bytes[2] == 3);

  int flag = 0;
  int* restrict typed = untyped(&flag);
  no_value(typed);
  CHECK(*typed == 1);
  SCRATCH int shared[2], *pointer = 0, more[2];
  pointer = more;
  shared[1] = 3, pointer[1] = 4;
  CHECK(shared[1] + more[1] == 7);

  int total = 0;
#pragma unroll LANES
  for (int i = 0; i < 4; ++i) { int i = 2; total += i; }
  switch (total) { case 8: total = 1; default: ++total; }
  do { if (total == 3) goto done; } while (++total < 9);
done:
  CHECK(total == 3);
  const int before = counts[0];
  helper(counts);
  CHECK(counts[0] == before + 2);
}
