// What CUDA promises and plain C++ does not, both as loops over threads and as it is written.
#include <gmock/gmock.h>

#include "tests/host/host.hpp"

namespace ktune::harness {
namespace {

using Ints = std::vector<int>;

/// What each kernel leaves in 64 ints, in one block of 64 threads.
void expect_results(const std::string& source, const std::map<std::string, Ints>& expected) {
  std::vector<std::string> names;
  names.reserve(expected.size());
  for (const auto& [name, values] : expected) names.push_back(name);
  for (const char* option : {"-O1", "-fno-thread-loops"}) {
    Request made = request(KTUNE_LANGUAGE_CUDA, source, names);
    made.options = {"-O1", option};
    const Binary binary = host().compile(made);
    EXPECT_THAT(binary.log,
                testing::Not(testing::ContainsRegex("warning|do not compile|cannot read")));
    const Module module(context(), binary);
    for (const auto& [name, values] : expected) {
      const Buffer<int> out(context(), 64);
      module.function(name).launch(linear(1, 64), {out});
      EXPECT_EQ(out.read(), values) << name << " with " << option << "\n" << binary.log;
    }
  }
}

template <class Value>
Ints for_threads(const Value& value) {
  Ints values;
  values.reserve(64);
  for (int t = 0; t < 64; ++t) values.push_back(value(t));
  return values;
}

TEST(Lowering, KeepsAWarpInStepAtEveryFormOfVolatileAccess) {
  const Ints ranks = for_threads([](int t) { return t % 32 + 1; });
  expect_results(R"(
    #define SCAN(name, declarations, own, earlier)                           \
      __global__ void name(int* out) {                                       \
        const int t = threadIdx.x;                                           \
        declarations;                                                        \
        own = 1;                                                             \
        for (int o = 1; o < 32; o *= 2) if (t % 32 >= o) own += earlier;     \
        out[t] = own;                                                        \
      }
    #define COMMA ,
    typedef volatile int Cell;
    template <class Pointer> __device__ auto& at(Pointer cells, int i) { return cells[i]; }
    SCAN(second, __shared__ volatile __align__(16) int keys[64] COMMA s[64], s[t], s[t - o])
    SCAN(rows, __shared__ int z[1][64]; volatile int (*s)[64] = z, s[0][t], s[0][t - o])
    SCAN(member, __shared__ volatile int2 s[64], s[t].x, s[t - o].x)
    SCAN(star, __shared__ Cell s[64]; Cell& own = s[t], own, *(s + t - o))
    SCAN(helper, __shared__ Cell s[64], at(s, t), at(s, t - o))
    SCAN(global, , ((Cell*)out)[t], ((Cell*)out)[t - o])

    __global__ void chained(int* out) {
      __shared__ int s[64];
      volatile int* v = s;
      int t = threadIdx.x, sum = s[t] = 1;
      for (int o = 1; o < 32; o *= 2) v[t] = sum = sum + (t % 32 >= o ? v[t - o] : 0);
      out[t] = sum;
    }
    // Lanes join in at later rounds, and must not run ahead of the earlier ones.
    __device__ void pass(Cell* v, int to, int from) { v[to] = v[from]; }
    __global__ void growing(int* out) {
      __shared__ Cell s[64];
      const int t = threadIdx.x, lane = t % 32;
      s[t] = lane == 0;
      for (int o = 1; o < 32; o *= 2) if (lane < o) pass(s, t + o, t);
      out[t] = s[t] * (lane + 1);
    }
    __global__ void locked(int* out) {
      __shared__ int lock, total;
      if (threadIdx.x == 0) lock = total = 0;
      __syncthreads();
      while (atomicCAS(&lock, 0, 1) != 0) {}
      *(Cell*)&total = *(Cell*)&total + 1;
      atomicExch(&lock, 0);
      __syncthreads();
      out[threadIdx.x] = total;
    })",
                 {{"second", ranks},
                  {"rows", ranks},
                  {"member", ranks},
                  {"star", ranks},
                  {"helper", ranks},
                  {"global", ranks},
                  {"chained", ranks},
                  {"growing", ranks},
                  {"locked", Ints(64, 64)}});
}

TEST(Lowering, TakesAnAlignmentAfterAKeywordOfCuda) {
  expect_results(R"(
    __device__ alignas(256) char table[3];
    __global__ void aligned(int* out) {
      __shared__ char odd[3];
      __shared__ alignas(512) int s[64];
      static __shared__ alignas(double) char bytes[8];
      s[threadIdx.x] = odd[0] = 7;
      __syncthreads();
      volatile size_t rest[] = {size_t(s), size_t(bytes), size_t(table)};
      out[threadIdx.x] = s[63 - threadIdx.x] + rest[0] % 512 + rest[1] % 8 + rest[2] % 256;
    })",
                 {{"aligned", Ints(64, 7)}});
}

TEST(Lowering, EvaluatesArgumentsFromLeftToRight) {
  expect_results(R"(
    __device__ int next(int& state) { return ++state; }
    __device__ int digits(int a, const int& b, long c) { return 100 * a + 10 * b + c; }
    struct Two { int value; __device__ Two(int a, int b) : value(10 * a + b) {} };
    __global__ void called(int* out) { int s = 0; out[threadIdx.x] = digits(next(s), next(s), next(s)); }
    __global__ void stored(int* out) { int s = 0, a[2] = {}; a[s] = next(s); out[threadIdx.x] = 10 * a[0] + a[1]; }
    __global__ void made(int* out) {
      int s = 0;
      const Two two(next(s), next(s));
      out[threadIdx.x] = 100 * two.value + Two(s, next(s)).value;
    })",
                 {{"called", Ints(64, 123)}, {"stored", Ints(64, 1)}, {"made", Ints(64, 1223)}});
}

TEST(Lowering, EvaluatesArgumentsOfAnyTypeFromLeftToRight) {
  expect_results(R"(
    #include <algorithm>
    __device__ int next(int& state) { return ++state; }
    struct One {
      int value;
      __device__ One(int v) : value(v) {}
      __device__ One operator+(One other) const { return 10 * value + other.value; }
      __device__ const One* operator->() const { return this; }
      template <int N> __device__ int with(int a) const { return N * value + a; }
    };
    struct Pair { int a, b; };
    struct Both { const One &a, &b; };
    template <class T> struct Two { T value; __device__ Two(T a, short b) : value(10 * a + b) {} };
    struct Owner : Two<int> {
      Two<int> own;
      __device__ Owner(int& s) : Two<int>(next(s), next(s)), own(next(s), next(s)) {}
    };
    __device__ One one(int& state) { return next(state); }
    __device__ int objects(One a, const One& b, Pair c) { return 1000 * a.value + 100 * b.value + 10 * c.a + c.b; }
    __device__ int distance(const int* a, const int* b) { return b - a; }
    __device__ Both both(const One& a, const One& b) { return {a, b}; }
    __device__ int sum(Both both) { return 10 * both.a.value + both.b.value; }
    __device__ int digits(int a, int b, int c, int d) { return 1000 * a + 100 * b + 10 * c + d; }
    template <class... T> __device__ int each(int& s, T... steps) { return digits(next(s), (s += steps)..., next(s)); }
    template <class T> __device__ int mixed(T a, int b) { return 10 * a + b; }
    template <class T> __device__ int twice(T s) { return mixed(s, ++s); }
    struct Defaults { int s = 0, all = digits(next(s), next(s), next(s), next(s)); __device__ Defaults() {} };
    #define KERNEL(name, ...) __global__ void name(int* out) { [[maybe_unused]] int s = 0; out[threadIdx.x] = __VA_ARGS__; }
    KERNEL(structures, objects(one(s), next(s), {next(s), next(s)}))
    KERNEL(referred, sum(both(next(s), one(s))))
    KERNEL(largest, std::max<long>(next(s) * 7, next(s)) * 10 + std::max(0, next(s)))
    KERNEL(operands, (one(s) + one(s)).value * 100 + one(s)->with<10>(next(s)))
    KERNEL(members, Owner(s).own.value)
    KERNEL(defaults, Defaults().all)
    KERNEL(pack, each(s, 1, 2))
    KERNEL(instances, twice(s + 1) * 100 + twice(s + 3.0f))
    __global__ void pointers(int* out) { int* p = out; out[threadIdx.x] = distance(p++, p++); }
    __global__ void lambda(int* out) { int s = 0; auto f = [](int a, int b) { return 10 * a + b; }; out[threadIdx.x] = f(next(s), next(s)); }
    __global__ void deduced(int* out) {
      int s = 0;
      const Two two(next(s), next(s));
      const auto* made = new Two<int>(next(s), next(s));
      out[threadIdx.x] = 100 * two.value + made->value;
      delete made;
    })",
                 {{"structures", Ints(64, 1234)},
                  {"referred", Ints(64, 12)},
                  {"largest", Ints(64, 73)},
                  {"operands", Ints(64, 1234)},
                  {"members", Ints(64, 34)},
                  {"defaults", Ints(64, 1234)},
                  {"pack", Ints(64, 1245)},
                  {"instances", Ints(64, 1234)},
                  {"pointers", Ints(64, 1)},
                  {"lambda", Ints(64, 12)},
                  {"deduced", Ints(64, 1234)}});
}

TEST(Lowering, RunsAKernelWithAStructureOfPointers) {
  const Binary binary = host().compile(request(KTUNE_LANGUAGE_CUDA, R"(
    struct Row { int* cells; int step; __device__ int& at(int i) const { return cells[i * step]; } };
    struct Rows { Row both[2]; int n; };
    __global__ void k(Rows rows) {
      const int t = threadIdx.x;
      if (t < rows.n) rows.both[0].at(t) = t;
      __syncthreads();
      if (t < rows.n) rows.both[1].at(t) = rows.both[0].at(rows.n - 1 - t);
    })",
                                               {"k"}));
  EXPECT_THAT(binary.log, testing::HasSubstr("k runs as loops"));
  std::array<int, 3> first{};
  std::array<int, 6> second{};
  struct Row {
    int* cells;
    int step;
  };
  struct Rows {
    std::array<Row, 2> both;
    int n;
  };
  const Rows rows{{{{first.data(), 1}, {second.data(), 2}}}, 3};
  Module(context(), binary).function("k").launch(linear(1, 64), {rows});
  EXPECT_THAT(second, testing::ElementsAre(2, 0, 1, 0, 0, 0));
}

TEST(Lowering, KeepsTheMeaningOfTypesAndStorage) {
  const Ints ranks = for_threads([](int t) { return t; });
  expect_results(R"(
    #include <algorithm>
    struct Small { int cells[2], *first = cells; __device__ Small() {} };
    __global__ void pointing(int* out) { const Small s; *s.first = threadIdx.x; __syncthreads(); out[threadIdx.x] = *s.first; }
    __global__ void unnamed(int* out) {
      __shared__ union { int whole[64]; float real[64]; };
      whole[63 - threadIdx.x] = 63 - threadIdx.x;
      __syncthreads();
      out[threadIdx.x] = whole[threadIdx.x];
    }
    template <class Side, class Local> __device__ typename Local::Type offset(Side side, Local local) {
      return (side - 1) / 2.0f * 2 + local.get() + Local::step;
    }
    __global__ void local(int* out) {
      enum Side { west, east };
      struct Local { using Type = int; enum { step = 1 }; int own; int get() const { return own; } };
      out[threadIdx.x] = offset(west, Local{int(threadIdx.x)});
    }
    typedef int Loose __attribute__((vector_size(16), aligned(4)));
    __global__ void unaligned(int* out) {
      __shared__ __align__(16) int cells[68];
      cells[threadIdx.x] = threadIdx.x;
      __syncthreads();
      const Loose four = *(const Loose*)(cells + threadIdx.x);
      out[threadIdx.x] = (four * 1)[0];
    }
    struct Bits { volatile unsigned three : 3; };
    __global__ void bits(int* out) { __shared__ Bits b[64]; b[threadIdx.x].three = 7; out[threadIdx.x] = ++b[threadIdx.x].three + threadIdx.x; }
    __device__ int next(int& state) { return state++; }
    __global__ void temporaries(int* out) {
      int s = threadIdx.x;
      const std::pair both(next(s), next(s));
      out[threadIdx.x] = std::minmax(next(s), next(s)).first + both.first + both.second - 2 * threadIdx.x - 3;
    }
    int main() {
      #pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) cudaFree(0);
    })",
                 {{"pointing", ranks},
                  {"unnamed", ranks},
                  {"local", ranks},
                  {"unaligned", ranks},
                  {"bits", ranks},
                  {"temporaries", ranks}});
}

TEST(Lowering, TakesFromAProgramWhatItsKernelsReach) {
  expect_results(R"(
    #include <cublas_v2.h>
    #include <cuda_runtime.h>
    #include <stdlib.h>
    #include <thrust/device_vector.h>
    #define twice(x) (2 * twice(x))
    struct Ends { Ends() { abort(); } } at_load;
    cublasHandle_t handle;
    thrust::device_vector<int> scratch;
    struct Timer { cudaDeviceProp device; Timer() : device() {} void stop(); };
    void Timer::stop() { cudaDeviceSynchronize(); }
    struct Cells {
      int* at;
      cudaStream_t stream;
      Cells(int* given) : at(given) {}
      Cells(Timer& timer, int count) : at(nullptr) { cudaMalloc(&at, count); }
      cudaError_t clear() { return cudaMemset(at, 0, 4); }
      __device__ int& operator[](int i) const { return at[i]; }
    };
    template <int N> __device__ void dead(float* x) { x[0] = nowhere.v[N]; }
    __device__ float unused(int i) { return tex1Dfetch<float>(texture, i); }
    template <int h> __device__ int hiding(int x) { { const int h = x; return h + 1; } }
    __device__ int (twice)(int x) { return hiding<7>(x); }
    __global__ void k(int* out) { const Cells cells(out); cells[threadIdx.x] = twice(2); }
    extern "C" int main() { Timer timer; k<<<1, 64>>>(Cells(timer, 256).at); exit(timer.stop()); })",
                 {{"k", Ints(64, 6)}});
}

TEST(Lowering, DropsHostCodeThatOnlyNamesTypes) {
  expect_results(R"(
    #include <cublas_v2.h>
    #include <cufft.h>
    #include <nvtx3/nvToolsExtCudaRt.h>
    #include <thrust/device_vector.h>
    cudaDeviceProp prop;
    int cores = prop.multiProcessorCount;
    typedef cudaError_t Status;
    using Kind = cudaMemcpyKind;
    namespace fe = cudnn_frontend;
    void check(cudaError_t error) {}
    void* none() { return (cudaArray_t)0; }
    inline Status last(Kind kind = {});
    inline auto major() { return prop.major; }
    template <class T> cudaError_t upload(T* to) { return {}; }
    template cudaError_t upload(float*);
    template <class T> void fill(T* to, cudaMemcpyKind kind) {}
    template <class T> thrust::device_vector<T> zeros(int count) { return {}; }
    thrust::device_vector<int> primes{2, 3, 5};
    struct Plan {
      static cudaDeviceProp device;
      cublasHandle_t handle;
      cufftComplex shift;
    };
    __device__ float check(float x) { return x + 1; }
    template <class T> __device__ T checked(T x) { return check(x); }
    __global__ void k(int* out) {
      const Plan plan{nullptr, {2, 0}};
      const int prop = float(__nv_bfloat16(plan.shift.x)) + float(half(3));
      out[threadIdx.x] = checked(prop);
    })",
                 {{"k", Ints(64, 6)}});
}

TEST(Lowering, ReadsEachHeadersOwnText) {
  // Of one size, so that the memory of one would be used for the next if it were freed.
  Request made = request(KTUNE_LANGUAGE_CUDA, R"(
    #include "a.h"
    #include "b.h"
    __global__ void k(int* out) { *out = 0 A B; })",
                         {"k"});
  made.headers = {{"a.h", "#define A + 1 // and enough to need the heap\n"},
                  {"b.h", "#define B + 2 // and enough to need the heap\n"}};
  const Module module(context(), host().compile(made));
  const Buffer<int> out(context(), 1);
  module.function("k").launch(linear(1, 1), {out});
  EXPECT_EQ(out.read(), Ints{3});
}

TEST(Lowering, ShowsAKernelsErrorsWithoutThoseOfHostCode) {
  for (const std::string kernel :
       {"__global__ void k(flaot* x) {}",
        "int n; namespace inner { flaot n; __device__ int f() { return n; } }\n"
        "__global__ void k(int* x) { *x = inner::f(); }"}) {
    const PluginError error = error_of([&] {
      host().compile(request(KTUNE_LANGUAGE_CUDA,
                             "cudaDeviceProp prop;\nint main() { cudaFree(0); }\n" + kernel,
                             {"k"}));
    });
    EXPECT_TRUE(fails(error, KTUNE_ERROR_COMPILE, "flaot")) << kernel;
    EXPECT_FALSE(fails(error, KTUNE_ERROR_COMPILE, "cuda")) << kernel;
  }
}

TEST(Lowering, ReportsAnyErrorInASourceWithoutHostCode) {
  const PluginError error = error_of([] {
    host().compile(request(KTUNE_LANGUAGE_CUDA, "flaot unused; __global__ void k() {}", {"k"}));
  });
  EXPECT_TRUE(fails(error, KTUNE_ERROR_COMPILE, "flaot"));
}

TEST(Lowering, LeavesAnErrorInWhatIsReachedToTheCompiler) {
  const PluginError error = error_of([] {
    host().compile(request(KTUNE_LANGUAGE_CUDA, R"(int main() { cudaFree(0); }
      __device__ int helper() { return missing; }
      __global__ void k(int* out) { *out = helper(); })",
                           {"k"}));
  });
  EXPECT_TRUE(fails(error, KTUNE_ERROR_COMPILE, "<source>:2:40: error"));
  EXPECT_FALSE(fails(error, KTUNE_ERROR_COMPILE, "cudaFree"));
}

TEST(Lowering, DropsNothingThatTheKernelMayHaveMeant) {
  for (const std::string slip :
       {"__device__ float square(flaot v) { return v * v; }",
        "typedef flaot Real; __device__ Real square(Real v) { return v * v; }",
        "template <> struct Scale<float> { static constexpr flaot by = 2; };",
        "__device__ flaot::Real<1> square(float v) { return v * v; }",
        "static_assert(sizeof(int) == 3, \"flaot\");", "__global__ void other(flaot* x) {}"}) {
    const PluginError error = error_of([&] {
      host().compile(
          request(KTUNE_LANGUAGE_CUDA,
                  "__device__ int square(int v) { return v * v; }\n"
                  "template <class T> struct Scale { static constexpr int by = 1; };\n" +
                      slip +
                      "\n__global__ void k(float* x) { *x = square(*x) * Scale<float>::by; }\n"
                      "int main() { cudaFree(0); }",
                  {"k"}));
    });
    EXPECT_TRUE(fails(error, KTUNE_ERROR_COMPILE, "flaot")) << slip;
  }
}

TEST(Lowering, GivesCooperativeGroupsTheirRanksAndSums) {
  expect_results(
      R"(
    #include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    namespace cg = cooperative_groups;
    __device__ int total(cg::thread_group group, int* cells, int value) {
      cells[group.thread_rank()] = value;
      for (unsigned step = group.size() / 2; step > 0; step /= 2) {
        group.sync();
        if (group.thread_rank() < step) cells[group.thread_rank()] += cells[group.thread_rank() + step];
      }
      group.sync();
      return cells[0];
    }
    __global__ void generic(int* out) {
      __shared__ int all[64], parts[64];
      const auto block = cg::this_thread_block();
      out[threadIdx.x] = total(block, all, 1) + total(cg::tiled_partition(block, 4), parts + threadIdx.x / 4 * 4, 100);
    }
    __global__ void tiles(int* out) {
      const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
      out[cg::this_grid().thread_rank()] = 100 * cg::reduce(tile, int(threadIdx.x), cg::greater<int>()) + cg::exclusive_scan(tile, 1);
    }
    __global__ void coalesced(int* out) {
      if (threadIdx.x % 3 != 0) return;
      const cg::coalesced_group active = cg::coalesced_threads();
      out[threadIdx.x] = 100 * cg::reduce(active, 1, cg::plus<int>()) + active.thread_rank();
    })",
      {{"generic", Ints(64, 464)},
       {"tiles", for_threads([](int t) { return 100 * (t | 15) + t % 16; })},
       {"coalesced", for_threads([](int t) { return t % 3 != 0 ? 0 : 1100 + t / 3 % 11; })}});
}

}  // namespace
}  // namespace ktune::harness
