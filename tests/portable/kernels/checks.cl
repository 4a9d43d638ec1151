// Comes before each kernel that checks itself. `zero` keeps the compiler from folding values.
// clang-format off
#define CHECKS(name) kernel void name(global int* counts, int zero)
/// Counts the checks, and notes the first line on which one fails.
#define CHECK(...) do { ++counts[0]; if (!(__VA_ARGS__) && counts[1] == 0) counts[1] = __LINE__; } while (0)
#define NEAR(x, y) CHECK(fabs((float)(x) - (float)(y)) <= 1e-5f * (1 + fabs((float)(y))))
#define SAME(v, ...) CHECK(all((v) == (__VA_ARGS__)))
#line 1
