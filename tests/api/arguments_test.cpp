// What a launch checks beyond each argument's type.

#include "tests/allocations.hpp"
#include "tests/api/fixture.hpp"

namespace ktune::test {
namespace {

using ArgumentChecks = OnDevice;

auto is_refused(const char* name, const char* cause) {
  return ThrowsMessage<InputError>(AllOf(HasSubstr(name), HasSubstr(cause)));
}

constexpr const char* strided =
    "KERNEL void k(GLOBAL float* out, int n, int step) { if (INDEX < n) out[INDEX * step] = 1; }";

KernelOptions strided_with(const char* count) {
  return {.sizes = {{{"n", 64}}},
          .range = {"n"},
          .args = {{.name = "out", .count = count}, {.name = "step", .value = 2}}};
}

TEST_F(ArgumentChecks, HoldAnArrayToItsCountAtEverySize) {
  const Buffer<float> out = filled(200, 0.0F);
  for (const char* count : {"2 * n", "(4 * range_x + 1) // 2", "-(-n * 6 // 3)", "max(2 * n, 1)"}) {
    const Function function = get(strided, strided_with(count));
    function.launch(Range{100}, out, 100, 2);
    EXPECT_THAT([&] { function.launch(Range{101}, out, 101, 2); }, is_refused("\"out\"", "202"));
    EXPECT_THAT([&] { function.plan(Range{101}).launch(out, 101, 2); }, is_refused("out", count));
    if (is_opencl()) continue;
    const std::size_t before = allocations();
    for (int n = 1; n < 100; ++n) function.launch(Range{n}, out, n, 2);
    EXPECT_EQ(allocations(), before);
  }
  EXPECT_THAT([&] { get(strided, strided_with("2 * n")).launch(Grid{2}, Block{64}, out, 101, 2); },
              is_refused("\"out\"", "has 200 elements"));
}

TEST_F(ArgumentChecks, ApplyACountOnlyToLaunchesLikeTheManifests) {
  const Buffer<float> out = filled(100, 0.0F);
  const Function function = get(strided, strided_with("2 * n"));
  EXPECT_NO_THROW(function.launch(Range{100}, out, 100, 1));
  EXPECT_NO_THROW(function.launch(Grid{1}, Block{32}, out, 1000, 2));
  EXPECT_NO_THROW(function.launch(Range{0}, out, 1000, 2));

  const Function fixed = get(strided, strided_with("128"));
  EXPECT_NO_THROW(fixed.launch(Range{50}, out, 50, 2));
  EXPECT_THAT([&] { fixed.launch(Range{64}, out, 64, 2); }, is_refused("\"out\"", "needs 128"));
}

TEST_F(ArgumentChecks, CountAnyNumberOfArrays) {
  std::string parameters;
  KernelOptions options{.range = {"n"}};
  for (char name = 'a'; name < 'k'; ++name) {
    parameters += std::string("GLOBAL int* ") + name + ", ";
    options.args.push_back({.name = {name}, .count = "n"});
  }
  const Function function =
      get("KERNEL void k(" + parameters + "int n) { if (INDEX < n) j[INDEX] = 1; }", options);
  const Buffer<int> x = filled(8, 0);
  EXPECT_THAT([&] { function.launch(Range{8}, x, x, x, x, x, x, x, x, x, filled(7, 0), 8); },
              is_refused("\"j\"", "needs 8"));
}

TEST_F(ArgumentChecks, LearnASizeFromAFormulaOfIt) {
  for (const auto& [formula, value] : {std::pair("k - 1", 5), {"4 * k", 24}, {"(9 - k) * 2", 6}}) {
    const Function function = get("KERNEL void k(GLOBAL int* out, int told) { out[0] = told; }",
                                  {.where = {"k != 6"},
                                   .sizes = {{{"k", 8}}},
                                   .range = {1},
                                   .args = {{.name = "told", .value = formula}}});
    const Buffer<int> out = filled(1, 0);
    const int six = value;
    EXPECT_NO_THROW(function.launch(Range{1}, out, six + 4));
    EXPECT_THAT([&] { function.launch(Range{1}, out, six); }, is_refused("k=6", "k != 6"));
  }
}

TEST_F(ArgumentChecks, RefuseAPointerThatIsMisalignedOrNullWithALength) {
  const Function function =
      get("typedef struct __attribute__((aligned(32))) { float v[8]; } Wide;"
          "KERNEL void k(GLOBAL Wide* x) { if (x) x[0] = x[1]; }");
  const Buffer<float> x = filled(64, 0.0F);
  const Launch one(Grid{1}, Block{1});
  EXPECT_NO_THROW(function.launch(one, nullptr));
  EXPECT_THAT([&] { function.launch(one, view<float>(nullptr, 16)); }, is_refused("\"x\"", "null"));
  if (is_opencl()) return;
  auto* start = static_cast<float*>(x.native());
  EXPECT_NO_THROW(function.launch(one, start + 8));
  EXPECT_THAT([&] { function.launch(one, start + 4); }, is_refused("\"x\"", "multiples of 32"));
  EXPECT_THAT([&] { function.launch(one, view(start + 1, 16)); }, is_refused("\"x\"", "32"));
}

TEST_F(ArgumentChecks, RefusePackedTriplesWhereEachHasAFourthLane) {
  const Function function = session.get(
      Kernel::from_source("__kernel void k(__global float3* x) { x[0] = x[1]; }", "k"), device());
  const Launch one(Grid{1}, Block{1});
  EXPECT_NO_THROW(function.launch(one, filled(8, 0.0F)));
  EXPECT_THAT([&] { function.launch(one, filled(6, 0.0F)); }, is_refused("\"x\"", "triples"));
}

TEST_F(ArgumentChecks, RefuseADoubleThatAnotherPrecisionCannotHold) {
  const Function function = session.get(
      portable("KERNEL void k(GLOBAL double* x, double a) { x[0] = a; }").with(Precision::single),
      device());
  const Buffer<float> x = filled(1, 0.0F);
  const Launch one(Grid{1}, Block{1});
  for (const double fits : {0.0, 1e-30, -std::numeric_limits<double>::infinity()})
    EXPECT_NO_THROW(function.launch(one, x, fits));
  EXPECT_THAT([&] { function.launch(one, x, 1e-60); }, is_refused("\"a\"", "become 0"));
  EXPECT_THAT([&] { function.launch(one, x, 1e60); }, is_refused("\"a\"", "become inf"));
}

TEST_F(ArgumentChecks, GiveABlockThatKtuneChoseTheSharedMemoryThatItNeeds) {
  const char* body = R"({
    const int t = THREAD;
    room[t] = t;
    SYNC;
    out[INDEX] = room[BLOCK - 1 - t] + t - BLOCK;
  })";
  const Buffer<int> out = filled(512, 0);
  const KernelOptions options{.tune = {{"block_size_x", {128}}}};
  if (is_opencl()) {
    get(std::string("KERNEL void k(GLOBAL int* out, __local int* room)") + body, options)
        .launch(Range{512}, out, local<int>());
  } else {
    const Function function =
        get(std::string("extern __shared__ int room[]; KERNEL void k(int* out)") + body, options);
    EXPECT_EQ(function.plan(Range{512}).shared_bytes(), 512);
    function.launch(Range{512}, out);
  }
  EXPECT_THAT(out.read(), Each(-1));
}

template <class Real>
struct Tagged {
  std::int64_t tag;
  Real dt[1];
};

struct Constructed {
  explicit Constructed(double step) : dt(step) {}
  std::int64_t tag = 0;
  double dt;
};

TEST_F(ArgumentChecks, RefuseAStructureWhoseDoublesHaveBeenNarrowed) {
  const Function function =
      session.get(portable("typedef struct { long tag; double dt[1]; } Step;"
                           "KERNEL void k(Step s, GLOBAL Step* out) { out[0] = s; }")
                      .with(Precision::single),
                  device());
  const Launch one(Grid{1}, Block{1});
  const Buffer<Tagged<float>> out(device(), 1);
  function.launch(one, Tagged<float>{1, {0.5F}}, out);
  EXPECT_EQ(out.read()[0].dt[0], 0.5F);
  EXPECT_NO_THROW(function.launch(one, std::array<std::byte, 16>{}, out));
  EXPECT_THAT([&] { function.launch(one, Tagged<double>{}, out); }, is_refused("\"s\"", "doubles"));
  EXPECT_THAT([&] { function.launch(one, Tagged<float>{}, Buffer<Tagged<double>>(device(), 1)); },
              is_refused("\"out\"", "doubles"));
  EXPECT_THAT([&] { function.launch(one, Constructed(0.5), out); },
              is_refused("\"s\"", "cannot be checked"));
}

}  // namespace
}  // namespace ktune::test
