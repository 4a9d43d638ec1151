// OpenCL C on each device. On an OpenCL device these show that the expected values are right.

#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "tests/api/fixture.hpp"
#include "tests/portable/sources.hpp"

namespace ktune::test {
namespace {

using testing::ElementsAre;

class OpenclSource : public OnDevice {
 protected:
  void expect_checks_to_pass(const std::string& text, const char* entry) {
    const Buffer<int> counts = filled(2, 0);
    session.get(opencl(text, entry), device()).launch(Launch(Grid{1}, Block{1}), counts, 0);
    EXPECT_GT(counts.read()[0], 20);
    EXPECT_EQ(counts.read()[1], 0) << "that line of " << entry << ".cl fails";
  }

  /// For each pair of inputs: a line of library.cl and its result, and so on.
  template <class T>
  std::vector<T> results_on(const Device& where, const char* entry, const std::vector<T>& in) {
    const int count = static_cast<int>(in.size());
    const Buffer<T> out(where, std::vector<T>(count * count * room));
    session.get(opencl(library_source, entry), where)
        .launch(Range{count * count}, Buffer<T>(where, in), count, out, room);
    return out.read();
  }

  static constexpr int room = 256;
};

TEST_F(OpenclSource, KeepsTheMeaningOfC) { expect_checks_to_pass(language_source, "language"); }

TEST_F(OpenclSource, HasVectors) { expect_checks_to_pass(vectors_source, "vectors"); }

TEST_F(OpenclSource, HasGnuCAndKeepsTheOrderAndRoundingOfOperations) {
  if (is_opencl() && device().info().name.find("NVIDIA") != std::string::npos)
    GTEST_SKIP() << "NVIDIA's driver fuses across statements";
  expect_checks_to_pass(extensions_source, "extensions");
}

TEST_F(OpenclSource, FusesWithinAnExpressionAndPrintsVectors) {
  if (is_opencl()) GTEST_SKIP() << "a driver need not fuse";
#ifdef __x86_64__
  if (!__builtin_cpu_supports("fma")) GTEST_SKIP() << "this CPU has no FMA";
#endif
  // work_group_barrier and the pointer with no address space are of OpenCL C 2.0.
  const Kernel kernel = opencl(R"(
    float rest(const float* x) { return x[0] * x[0] - x[1]; }
    kernel void k(global float* x) {
      work_group_barrier(CLK_GLOBAL_MEM_FENCE);
      x[0] = rest(x);
      printf("%s %.1v2hlf%% %v3hhx\n", "got", (float2)(x[1], 2), (uchar3)(10, 11, 255));
    })",
                               "k");
  const Buffer<float> x(device(), std::vector{1 + 0x1p-12F, 1 + 0x1p-11F});
  const Function function = session.get(kernel, device());
  testing::internal::CaptureStdout();
  function.launch(Launch(Grid{1}, Block{1}), x);
  const float rest = x.read()[0];
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "got 1.0,2.0% a,b,ff\n");
  EXPECT_EQ(rest, 0x1p-24F);
}

TEST_F(OpenclSource, GroupsCooperate) {
  std::vector<int> in(96);
  std::iota(in.begin(), in.end(), 0);
  std::vector<int> want(in.size());
  for (int i = 0; i < 96; ++i) want[i] = i / 32 * 1024 + 496 + (31 - i % 32) * 1001 + (i ^ 31);
  const Function arrays = session.get(opencl(groups_source, "arrays"), device());
  const Buffer<int> input(device(), in);
  const Buffer<int> out = filled(96, -1);
  arrays.launch(Range{96}, Local{33}, input, Local{128}, Local{512}, out);
  EXPECT_EQ(out.read(), want);
  EXPECT_THROW(arrays.launch(Range{96}, Local{33}, input, Local{1U << 30}, Local{512}, out), Error);

  const Buffer<int> totals = filled(7, 0);
  const Buffer<unsigned> bits = filled(2, 1U);
  session.get(opencl(groups_source, "atomics"), device())
      .launch(Launch(Grid{4}, Block{32}), totals, bits);
  EXPECT_THAT(totals.read(), ElementsAre(128, -256, -122, 122, -128, 384, 0x3f800000));
  EXPECT_THAT(bits.read(), ElementsAre(255, 0x80000000));

  const Buffer<unsigned> places = filled(6 * 12 * 2, 0U);
  session.get(opencl(groups_source, "indices"), device())
      .launch(Launch(Grid{3, 3, 1}, Block{2, 4, 2}), places, 0U);
  const std::vector<unsigned> got = places.read();
  for (unsigned i = 0; i < got.size(); ++i)
    ASSERT_EQ(got[i], i / 6 % 12 / 4 * 1000 + i / 72 * 100 + 34);
}

TEST_F(OpenclSource, BuiltInsAgreeWithANativeDevice) {
  // PoCL and AMD's runtime cannot share a process.
  if (is_opencl() || device().info().backend == "hip") GTEST_SKIP() << "nothing to compare with";
  std::vector<Device> native;
  try {
    native.push_back(Device::select("opencl:cpu,opencl"));
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  const std::vector<std::int64_t> whole{
      0,     1,        -1,        7,         -100,      127,       -128,
      40000, 16777217, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, 0x123456789abcdef};
  const auto got = results_on(device(), "integers", whole);
  const auto want = results_on(native[0], "integers", whole);
  std::set<std::size_t> reported;  // Each built-in once.
  for (std::size_t i = 1; i < got.size(); i += 2) {
    if (got[i] == want[i] || !reported.insert(i % room).second) continue;
    EXPECT_EQ(got[i], want[i]) << "line " << want[i - 1] << ", result " << i % room / 2 << " of "
                               << whole[i / room % whole.size()] << ", "
                               << whole[i / room / whole.size()];
  }

  const Buffer<std::int64_t> limits = filled<std::int64_t>(6, 0);
  session.get(opencl(library_source, "saturated"), device()).launch(Range{1}, limits, 1 << 20, 2);
  EXPECT_THAT(limits.read(), ElementsAre(INT64_MAX, INT64_MIN, INT64_MAX - (2 << 20), INT64_MAX, -1,
                                         (2 << 20) + 1));

  constexpr float infinity = std::numeric_limits<float>::infinity();
  const std::vector<float> real{0,  -0.0F,   0.3F,     -0.5F,     1,  2.5F,
                                -3, 200.75F, infinity, -infinity, NAN};
  const auto close = results_on(device(), "reals", real);
  const auto right = results_on(native[0], "reals", real);
  reported.clear();
  for (std::size_t i = 1; i < close.size(); i += 2) {
    const float tolerance = std::isfinite(right[i]) ? 1e-5F * (1 + std::abs(right[i])) : 0;
    const testing::Matcher<float> is_near = testing::NanSensitiveFloatNear(right[i], tolerance);
    if (is_near.Matches(close[i]) || !reported.insert(i % room).second) continue;
    EXPECT_THAT(close[i], is_near)
        << "line " << right[i - 1] << ", result " << i % room / 2 << " of "
        << real[i / room % real.size()] << ", " << real[i / room / real.size()];
  }
}

}  // namespace
}  // namespace ktune::test
