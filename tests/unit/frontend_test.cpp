#include <gmock/gmock.h>

#include <ktune/error.hpp>
#include <stdexcept>

#include "frontend/inspector.hpp"

namespace ktune::detail {
namespace {

using Strings = std::vector<std::string>;

Inspection inspect_source(const InspectRequest& request) {
  return frontend::Inspector(testing::TempDir()).inspect(request);
}

Inspection cuda(std::string source, Strings instances = {}, std::vector<Macro> macros = {}) {
  return inspect_source({.unit = {.source = std::move(source)},
                         .macros = std::move(macros),
                         .instances = std::move(instances)});
}

Inspection opencl(std::string source) {
  return inspect_source({{Language::opencl, std::move(source)}});
}

/// The names of the kernels for which `holds` is true, separated by spaces.
template <class Predicate>
std::string names_where(const Inspection& found, Predicate holds) {
  std::string text;
  for (const Signature& kernel : found.kernels) {
    if (std::invoke(holds, kernel)) text += (text.empty() ? "" : " ") + kernel.name;
  }
  return text;
}

std::string names(const Inspection& found) {
  return names_where(found, [](const Signature&) { return true; });
}

Signature named(const Inspection& found, const std::string& name) {
  for (const Signature& kernel : found.kernels) {
    if (kernel.name == name) return kernel;
  }
  throw std::runtime_error(name + " is not among: " + names(found));
}

/// "f32:4*c" is a read-only buffer of floats. '^' marks a local array, and '#' a handle.
std::string types(const Inspection& found, const std::string& name) {
  constexpr const char* scalars[] = {"?",   "bool", "i8",  "u8",  "i16",  "u16", "i32",
                                     "u32", "i64",  "u64", "f16", "bf16", "f32", "f64"};
  constexpr const char* kinds[] = {"", "*", "^", "#"};
  std::string text;
  for (const Parameter& parameter : named(found, name).parameters) {
    text += std::string(text.empty() ? "" : " ") +
            scalars[static_cast<int>(parameter.type.scalar)] + ':' +
            std::to_string(parameter.type.size) + kinds[static_cast<int>(parameter.kind)] +
            (parameter.read_only ? "c" : "");
  }
  return text;
}

TEST(Inspector, FindsEachDefinedKernelOnce) {
  const auto found = cuda(R"(
#define MAKE(name, type) __global__ void name##_##type(type* p) {}
#define NAME renamed
__global__ void declared(int);
__global__ void mangled(int);
__device__ void helper() {}
extern "C" __global__ void plain() {}
extern "C" { __global__ void braced() {} }
__global__ void mangled(int) {}
static __global__ void internal() {}
namespace a::b { __global__ void nested() {} __global__ void later(); }
__global__ void a::b::later() {}
namespace { __global__ void hidden() {} }
inline namespace v1 { __global__ void versioned() {} }
MAKE(fill, float)
__global__ void NAME() {}
#if 0
__global__ void dead() {}
#endif)");
  EXPECT_EQ(names(found),
            "plain braced mangled internal a::b::nested a::b::later hidden v1::versioned "
            "fill_float renamed");
  EXPECT_EQ(names_where(found, &Signature::is_overloaded), "");
}

TEST(Inspector, MarksOverloads) {
  const auto found = cuda(R"(
__global__ void a(int) {}
__global__ void a(float) {}
__global__ void b(int) {}
__device__ void b(float);
namespace n { __global__ void b(char) {} }
__global__ void c(mystery* p);
__global__ void c(mystery* p) {})");
  EXPECT_EQ(names(found), "a a b n::b c");
  EXPECT_EQ(names_where(found, &Signature::is_overloaded), "a a");
}

TEST(Inspector, MakesInstancesUnderTheNamesAskedFor) {
  const auto found = cuda(R"(
namespace n { template <class T, int N = 2> __global__ void k(const T* in, T scale) {} }
template <class T> __device__ void helper(T) {}
template <class... T> __global__ void pack(int n, T*... p) {}
#define INSTANTIATE(T) template __global__ void n::k<T, 1>(const T*, T);
template <> __global__ void n::k<char, 3>(const char* in, char scale) {}
INSTANTIATE(short))",
                          {"n::k< double >", "n::k<7>", "absent<int>", "helper<int>",
                           "n::k<short, 1>", "n::k<short,1>", "pack<float, char>"});
  EXPECT_EQ(
      names(found),
      "n::k n::k<char, 3> n::k<short, 1> pack n::k< double > n::k<short,1> pack<float, char>");
  EXPECT_EQ(names_where(found, &Signature::is_template), "n::k pack");
  EXPECT_EQ(types(found, "n::k"), "?:0*c ?:0");
  EXPECT_EQ(types(found, "n::k< double >"), "f64:8*c f64:8");
  EXPECT_EQ(types(found, "n::k<short, 1>"), "i16:2*c i16:2");
  EXPECT_EQ(types(found, "pack<float, char>"), "i32:4 f32:4* i8:1*");
  EXPECT_EQ(named(found, "n::k< double >").parameters[1].name, "scale");
}

TEST(Inspector, ReadsCudaTypes) {
  const auto found = cuda(R"(
#include <cstdint>
#include <cuda_fp16.h>
typedef double real;
enum class Mode : unsigned char { a };
struct Pair { char c; float4 v; __device__ float f() { return undeclared(); } };
template <class T> struct Box { T a, b; };
struct Opaque;
template <class T> struct Link { T* next; };
struct Node : Link<Node> { Link<Node> other; };
__global__ void scalars(bool, char, uint, long, size_t, std::uint16_t, int8_t, real, Mode) {}
__global__ void vectors(float3, uchar4, double2*, half, __half2, dim3,
                        cudaTextureObject_t) {}
__global__ void structs(Pair, const Box<double>*, Box<short>, Opaque*, Node) {}
__global__ void pointers(const real* __restrict__ in, float* const, const int a[], float b[][4],
                         void*, const float**, void (*)(int)) {})");
  EXPECT_EQ(types(found, "scalars").substr(8), "8:1 u32:4 i64:8 u64:8 u16:2 i8:1 f64:8 u8:1");
  EXPECT_EQ(named(found, "scalars").parameters[0].type, (Type{Scalar::boolean, 1}));
  EXPECT_EQ(types(found, "vectors"), "f32:12 u8:4 f64:16* f16:2 f16:4 u32:12 u64:8");
  EXPECT_EQ(types(found, "structs"), "?:32 ?:16*c ?:4 ?:0* ?:16");
  EXPECT_EQ(types(found, "pointers"), "f64:8*c f32:4* i32:4*c f32:4* ?:0* ?:8* ?:8");
  EXPECT_EQ(named(found, "pointers").parameters[0].spelling, "const real *__restrict");
}

TEST(Inspector, NeverTakesAnUnknownTypeForInt) {
  const auto found = cuda(R"(
typedef mystery alias;
typedef alias* pointer;
typedef lib::thing<float> deep;
using modern = mystery;
struct Direct { float a; mystery b; };
struct Indirect { alias a[2]; };
struct Dropped { float a; lib::thing<int> b; };
struct Derived : mystery { float a; };
struct Pointing { alias* a; };
template <class T> struct Box { T a; };
template <class T> struct Bad { T a; lib::thing<T> b; };
__global__ void direct(mystery a, const mystery* b, flaot c, int n) {}
__global__ void aliased(alias a, pointer b, deep* c, modern d, Box<alias> e) {}
__global__ void members(Direct, Indirect*, Dropped, Derived, Bad<int>, Pointing) {}
)");
  EXPECT_EQ(types(found, "direct"), "?:0 ?:0*c ?:0 i32:4");
  EXPECT_EQ(types(found, "aliased"), "?:0 ?:0* ?:0* ?:0 ?:0");
  EXPECT_EQ(types(found, "members"), "?:0 ?:0* ?:0 ?:0 ?:0 ?:8");
  EXPECT_EQ(named(found, "direct").parameters[1].spelling, "const mystery*");
}

TEST(Inspector, LetsTheUsersOwnDeclarationsWin) {
  const auto found = cuda(R"(
typedef unsigned long long uint64_t;
typedef float half;
struct point { float x, y; };
__device__ float3 min(float3, float3) { __syncthreads(); }
__global__ void exp(uint64_t, half, point, float3 v, int32_t undeclared) { min(v, v); })");
  EXPECT_EQ(types(found, "exp"), "u64:8 f32:4 ?:8 f32:12 i32:4");
  EXPECT_TRUE(named(found, "exp").cooperates);
  EXPECT_FALSE(named(found, "exp").is_overloaded);
}

/// "name@offset:size", for each field of a structure.
std::string fields_of(const Signature& kernel, std::uint32_t layout) {
  std::string text;
  for (const Layout::Field& field : kernel.layouts.at(layout).fields) {
    text += field.name + '@' + std::to_string(field.offset) + ':' +
            std::to_string(kernel.layouts.at(field.layout).type.size) + ' ';
  }
  return text;
}

TEST(Inspector, GivesTypesInFull) {
  const Signature kernel = named(cuda(R"(
struct Base { char tag; };
struct Node : Base { double weight; const Node* next; short near[2][3]; unsigned flags : 3; };
struct alignas(32) Wide { float4 v; union { int i; float f; } either; };
struct __nv_fp8_e4m3 { unsigned char bits; };
__constant__ float table[4];
namespace n { __device__ Node root; }
__device__ int unreached;
__device__ float look_up() { return table[n::root.tag]; }
__global__ void k(char c, Node node, const Wide* wide, __nv_fp8_e4m3* small) { look_up(); })"),
                                 "k");
  const auto layout_of = [&](std::size_t parameter) {
    return kernel.layouts.at(kernel.parameters.at(parameter).layout);
  };
  EXPECT_EQ(fields_of(kernel, kernel.parameters[1].layout),
            "@0:1 weight@8:8 next@16:8 near@24:12 flags@36:4 ");
  EXPECT_EQ(kernel.parameters[1].offset, 8U);
  EXPECT_EQ(kernel.parameters[2].offset, 48U);
  const Layout next = kernel.layouts.at(layout_of(1).fields[2].layout);
  EXPECT_EQ(next.element, kernel.parameters[1].layout);
  EXPECT_TRUE(next.read_only);
  EXPECT_EQ(kernel.layouts.at(layout_of(1).fields[3].layout).count, 2U);
  EXPECT_EQ(layout_of(1).fields[4].bits, 3U);
  const Layout wide = kernel.layouts.at(layout_of(2).element);
  EXPECT_EQ(wide.alignment, 32U);
  EXPECT_EQ(kernel.layouts.at(wide.fields[0].layout).count, 4U);
  EXPECT_EQ(kernel.layouts.at(wide.fields[1].layout).kind, Layout::Kind::union_);
  EXPECT_EQ(kernel.layouts.at(layout_of(3).element).format, "e4m3");
  ASSERT_EQ(kernel.variables.size(), 2U);
  EXPECT_EQ(kernel.variables[0].name + ' ' + kernel.variables[1].name, "table n::root");
  EXPECT_TRUE(kernel.variables[0].is_constant);
  EXPECT_EQ(kernel.layouts.at(kernel.variables[0].layout).type.size, 16U);
}

TEST(Inspector, TellsDescriptorsFromIntegersAndStructures) {
  const Signature kernel = named(cuda(R"(
typedef struct CUtensorMap_st { alignas(64) unsigned long long opaque[16]; } CUtensorMap;
using Descriptor = CUtensorMap;
using Image = cudaTextureObject_t;
struct Inputs { unsigned long long plain; Image images[2]; Descriptor map; };
__global__ void k(unsigned long long a, cudaTextureObject_t b, const unsigned long long* c,
                  const Image* d, const __grid_constant__ CUtensorMap e, const Descriptor* f, Inputs g) {
  __shared__ alignas(128) float tile[4];
})"),
                                 "k");
  const auto format_of = [&](std::uint32_t index) {
    const Layout& own = kernel.layouts.at(index);
    const bool has_element = own.kind == Layout::Kind::pointer || own.kind == Layout::Kind::array;
    return (has_element ? kernel.layouts.at(own.element) : own).format + ',';
  };
  std::string formats;
  for (const Parameter& parameter : kernel.parameters) formats += format_of(parameter.layout);
  for (const Layout::Field& field : kernel.layouts.at(kernel.parameters.at(6).layout).fields)
    formats += format_of(field.layout);
  EXPECT_EQ(formats, ",texture,,texture,tensor_map,tensor_map,,,texture,tensor_map,");
  EXPECT_EQ(kernel.parameters[1].type, (Type{Scalar::uint64, 8}));
  EXPECT_EQ(kernel.parameters[4].offset, 64U);
  EXPECT_EQ(kernel.parameters[4].type.size, 128U);
  EXPECT_EQ(kernel.parameters[0].uses, 0) << "Clang could not read the body";
}

TEST(Inspector, FindsWhatHostCodeLaunches) {
  const auto found = cuda(R"(#line 1 "k.cu"
enum class Mode { fast, exact };
template <class T, int N, Mode M = Mode::fast> __global__ void __cluster_dims__(2) k(T* p) { extern __shared__ int s[]; s[gridDim.x] = 0; }
template <class F> __global__ void apply(F f) {}
template <class T> __global__ void unused(T) {}
template <class T> void run(T* p, int n) { const dim3 block(16, 8); k<T, 4><<<n / 4, block, n>>>(p); }
int main(int n, char**) {
  run((float*)0, n);
  k<char, 2, Mode::exact><<<1, n>>>(0);
  apply<<<1, 1>>>([] {});
})");
  EXPECT_EQ(names(found), "k k<char, 2, Mode::exact> k<float, 4, Mode::fast> apply unused");
  EXPECT_EQ(found.host_code, "k.cu:5 launches a kernel");
  const Signature kernel = named(found, "k<float, 4, Mode::fast>");
  ASSERT_EQ(kernel.launches.size(), 1U);
  const SourceLaunch& launch = kernel.launches.front();
  EXPECT_EQ(launch.grid + '|' + launch.block + '|' + launch.shared, "n / 4|block|n");
  EXPECT_EQ(launch.constant_block, (std::array<std::uint32_t, 3>{16, 8, 1}));
  EXPECT_EQ(named(found, "k<char, 2, Mode::exact>").launches.at(0).constant_block[0], 0U);
  EXPECT_EQ(kernel.cluster, (std::array<std::uint32_t, 3>{2, 1, 1}));
  EXPECT_TRUE(kernel.uses_dynamic_shared && kernel.reads_grid_size);
}

TEST(Inspector, ReadsAKernelThatWasDeclaredBefore) {
  const auto found = cuda(R"(
__global__ void k(float*, int, int);
__global__ void k(float* out, int n, int unused) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 1;
})");
  const Signature kernel = named(found, "k");
  EXPECT_NE(kernel.parameters.at(1).uses & Parameter::bounds_x, 0);
  EXPECT_EQ(kernel.parameters.at(2).uses, 0);
}

TEST(Inspector, ReadsOpenCl) {
  const auto found = opencl(R"(
typedef struct { int a; float4 b; } item;
void kernel_helper(global float* p) {}
kernel void a(global const float* in, __constant uchar* table, local int* scratch, float3 v,
              global half* h, item s, global mystery* m, mystery n, local float tile[4]) {}
__kernel __attribute__((reqd_work_group_size(4 * 4, 8, 1)))
void b(read_only image2d_t image, sampler_t sampler, ulong pipe, global double16* d) {})");
  EXPECT_EQ(names(found), "a b");
  EXPECT_EQ(types(found, "a"), "f32:4*c u8:1*c i32:4^ f32:16 f16:2* ?:32 ?:0* ?:0 f32:4^");
  EXPECT_EQ(types(found, "b"), "?:0# ?:0# u64:8 f64:128*");
  EXPECT_EQ(named(found, "a").parameters[0].spelling, "const __global float *");
  EXPECT_EQ(named(found, "b").required_block, (std::array<std::uint32_t, 3>{16, 8, 1}));
  EXPECT_EQ(types(opencl("kernel void k(read_only pipe int p, int n) {}"), "k"), "?:0# i32:4");
}

TEST(Inspector, ReadsPlainFunctions) {
  const auto c = inspect_source({{Language::c, R"(
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
void declared(int);
void scale(size_t n, float a[restrict n], const uint8_t* mask, bool on, mystery m) {}
int none(void) { return 0; })"}});
  EXPECT_EQ(names(c), "scale none");
  EXPECT_EQ(types(c, "scale"), "u64:8 f32:4* u8:1*c bool:1 ?:0");
  const auto cxx = inspect_source({.unit = {Language::cxx, R"(
#include <complex>
struct S { void method(); };
void S::method() {}
S operator+(S a, S) { return a; }
namespace n { template <class T> void f(T& out, std::complex<T>* z) {} })"},
                                   .instances = {"n::f<float>"}});
  EXPECT_EQ(names(cxx), "n::f n::f<float>");
  EXPECT_EQ(types(cxx, "n::f<float>"), "f32:4* f32:8*");
}

TEST(Inspector, EvaluatesLaunchBounds) {
  const auto found = cuda(R"(
#define THREADS (32 * 4)
__global__ void __attribute__((amdgpu_waves_per_eu(2))) none() {}
__global__ void __launch_bounds__(256, 2, 1) literal() {}
__global__ void __launch_bounds__(THREADS) macro() {}
__global__ void __launch_bounds__(64) declared();
__global__ void declared() {}
namespace n { namespace {
constexpr int warps = 3;
template <int A, int B> struct Product { static constexpr int value = A * B; };
__launch_bounds__(warps * 32) __global__ void constant() {}
template <int N> __global__ void __launch_bounds__(Product<N, warps>::value, 2) generic() {}
template <> __global__ void __launch_bounds__(512) generic<1>() {}
template <class P, int N> __global__ void __launch_bounds__(P::value * N) traits() {}
} })",
                          {"n::generic<64>", "n::traits<n::Product<2, 4>, 4>"});
  std::vector<std::uint32_t> bounds;
  bounds.reserve(found.kernels.size());
  for (const Signature& kernel : found.kernels) bounds.push_back(kernel.max_threads);
  EXPECT_EQ(bounds, (std::vector<std::uint32_t>{0, 256, 128, 64, 96, 0, 512, 0, 192, 32}));
}

TEST(Inspector, FollowsHeadersAndLineDirectives) {
  const auto found =
      inspect_source({{.source = R"(#define TYPES "../common/types.h"
#define QUOTE(x) #x
#line 1 "kernels/main.cu"
#include <hip/hip_runtime.h>
#include TYPES
#include QUOTE(absent/file.h)
#if 0
#include NEVER
#endif
__global__ void in_source(real x) {})",
                       .headers = {{"../common/types.h", "#include \"ktune_header_0.h\"\n"},
                                   {"ktune_header_0.h", R"(#line 10 "kernels/real.h"
#define MORE <sub/more.h>
#include MORE
__global__ void in_header() {})"},
                                   {"sub/more.h", "typedef double real;"}}}});
  ASSERT_EQ(names(found), "in_header in_source");
  EXPECT_EQ(types(found, "in_source"), "f64:8");
  EXPECT_EQ(found.kernels[0].file + ':' + std::to_string(found.kernels[0].line),
            "kernels/real.h:12");
  EXPECT_EQ(found.kernels[1].file + ':' + std::to_string(found.kernels[1].line),
            "kernels/main.cu:7");
  Strings includes;
  for (const auto& [includer, spelling] : found.computed_includes) {
    includes.push_back(includer + '>' + spelling);
  }
  EXPECT_EQ(includes,
            (Strings{">../common/types.h", "ktune_header_0.h>sub/more.h", ">absent/file.h"}));
}

TEST(Inspector, SeesTheTargetsMacros) {
  const std::string source = R"(
#if __CUDA_ARCH__ >= 900
__global__ void hopper() {}
#elif defined(__HIPCC__) && !defined(__CUDA_ARCH__)
__global__ void amd() {}
#endif)";
  const std::string sm_90 = "#define __CUDA_ARCH__ 900\n";
  EXPECT_EQ(names(inspect_source({{Language::hip, source}, {.predefines = sm_90}})), "hopper");
  EXPECT_EQ(names(inspect_source({{Language::hip, source}})), "amd");
  EXPECT_EQ(
      names(inspect_source({{Language::cuda, source}, {.predefines = "#define __HIPCC__ 1\n"}})),
      "amd");
}

TEST(Inspector, KeepsLinesAndTokensApartInAPrecision) {
  const auto single = [](const char* text) {
    return inspect_source({.unit = {Language::c, text}, .precision = Precision::single}).source;
  };
  EXPECT_THAT(single("dou\\\nble x = 0x1., y = 1'0.5e3;"),
              testing::HasSubstr("float\\\n x = 0x1., y = 1'0.5e3f;"));
  EXPECT_THAT(single("case DBL_MIN_EXP...DBL_DIG: x = DBL_EPSILON;"),
              testing::HasSubstr("case (-125)...(6): x = (0x1p-23f);"));
}

TEST(Inspector, SurvivesErrors) {
  const auto found = cuda(R"(
#error stop
template <class T> __global__ void a(T* p) { p[0] = 1 +; typename T::absent x; }
template __global__ void a<int>(int*);
__global__ void b(float* p) { int i = (1 + ; p[i] = 2 }
__global__ void c(int n) {}
__global__ void d(int n) { if (n) {)",
                          {});
  EXPECT_EQ(names(found), "a a<int> b c d");
  EXPECT_EQ(types(found, "b"), "f32:4*");
  EXPECT_EQ(names(cuda("")), "");
}

TEST(Inspector, TracesCooperationForEachKernel) {
  const auto found = inspect_source({.unit = {.source = R"(
#define SYNC() __syncthreads()
#define CAT(a, b) a##b
#define KERNEL(name, body) __global__ void name() { body; }
extern __shared__ float dynamic[];
__device__ void inner() { SYNC(); }
__device__ void outer() { inner(); }
__device__ float sum_float(float v) { return __shfl_down_sync(~0u, v, 1); }
struct Tile { __device__ void wait(); };
__device__ void Tile::wait() { __syncwarp(); }
#if STAGED
__device__ void load() { __shared__ float stage[8]; }
#else
__device__ void load() {}
#endif
__global__ void calls() { outer(); }
__global__ void alone(float* calls) { /* __syncthreads() */ printf("__shared__"); int local; }
__global__ void variable() { dynamic[0] = 1; }
struct Scope { __device__ ~Scope() { __syncthreads(); } };
__global__ void destructor() { Scope s; }
template <bool B> __device__ void pick() { if constexpr (B) __syncthreads(); }
__global__ void discarded() { pick<STAGED>(); }
__global__ void unreadable() { mystery m = inner(); }
__global__ void method(Tile t) { t.wait(); }
__global__ void pasted() { CAT(sum_, float)(1); }
__global__ void other_branch() { load(); }
__global__ void assembly() { asm volatile("bar.sync 0;"); }
__global__ void included() {
#include "ktune_header_0.h"
}
KERNEL(generated, outer())
KERNEL(generated_alone, return)
namespace n { __global__ void calls() {} })",
                                              .headers = {{"ktune_header_0.h", "__ballot(1);"}}},
                                     .macros = {{"STAGED", "0", true}}});
  EXPECT_EQ(found.kernels.size(), 14U);
  EXPECT_EQ(names_where(found, [](const Signature& kernel) { return !kernel.cooperates; }),
            "alone generated_alone n::calls");

  const auto cl = opencl(R"(
kernel void scratch(local float* p) {}
kernel void waits() { barrier(CLK_LOCAL_MEM_FENCE); }
kernel void calls() { waits(); }
kernel void reduces() { sub_group_reduce_add(1); }
kernel void alone(int work_group_size) { get_local_id(0); })");
  EXPECT_EQ(names_where(cl, &Signature::cooperates), "scratch waits calls reduces");
}

TEST(Inspector, TracesBlockMacros) {
  const auto found = cuda(
      R"(#define WIDTH (2 * block_size_x)
#if block_size_x > 16
#define STEP 2
#endif
constexpr int height = block_size_y;
enum { depth = block_size_z };
__global__ void none() {}
__global__ void macro() { int a[WIDTH]; }
__global__ void condition() { int a[STEP]; }
__global__ void constant() { int a[height]; }
__global__ void enumerator() { int a = depth; }
__launch_bounds__(WIDTH) __global__ void attribute() {}
template <int N> __global__ void generic() {})",
      {"generic<WIDTH>", "generic<64>"},
      {{"block_size_x", "32", true}, {"block_size_y", "4", true}, {"block_size_z", "1", true}});
  const auto naming = [&](std::size_t axis) {
    return names_where(found, [&](const Signature& kernel) { return kernel.names_block[axis]; });
  };
  EXPECT_EQ(naming(0), "macro condition attribute generic<WIDTH>");
  EXPECT_EQ(naming(1), "constant");
  EXPECT_EQ(naming(2), "enumerator");
  EXPECT_EQ(named(found, "constant").dimensions, 2U);
}

TEST(Inspector, TracesDimensions) {
  const auto dimensions = [](const Inspection& found) {
    std::string digits;
    for (const Signature& kernel : found.kernels) digits += std::to_string(kernel.dimensions);
    return digits;
  };
  EXPECT_EQ(dimensions(cuda(R"(
__device__ int row() { return blockIdx . y; }
__global__ void a(float2 v) { v.y = threadIdx.x; }
__global__ void b() { row(); }
__global__ void c() { int z = threadIdx.z; }
__global__ void d() { struct { int z; } threadIdx; threadIdx.z = ::threadIdx.y; }
__global__ void e() { auto whole = threadIdx; })")),
            "12323");
  EXPECT_EQ(dimensions(opencl(R"(
kernel void a() { get_global_id(0); }
kernel void b() { get_group_id(1); }
kernel void c(int axis) { get_local_id(axis); })")),
            "123");
}

}  // namespace
}  // namespace ktune::detail
