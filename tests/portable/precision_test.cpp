// One source in double, in each precision and language that the device has.

#include <cmath>
#include <numbers>

#include "tests/api/fixture.hpp"
#include "tests/portable/sources.hpp"

namespace ktune::test {
namespace {

class Precisions : public OnDevice {
 protected:
  std::vector<Language> languages() const {
    if (is_opencl()) return {Language::opencl};
    if (device().info().backend != "host") return {Language::opencl, Language::cuda};
    return {Language::opencl, Language::cuda, Language::c, Language::cxx};
  }

  template <class T>
  void expect_precision(Precision precision, long double epsilon) {
    if (!device().info().has(precision)) {
      EXPECT_THAT(
          [&] { session.get(in_double(Language::opencl).with(precision), device()); },
          ThrowsMessage<InputError>(HasSubstr("lacks " + std::string(to_string(precision)))));
      return;
    }
    if (!device().info().has(Precision::double_)) GTEST_SKIP() << "the source also needs double";
    for (const Language language : languages()) {
      SCOPED_TRACE(to_string(language));
      const Buffer<T> out = filled(1, T());
      const Buffer<double> facts = filled(6, 0.0);
      // A double argument is converted to a narrower type.
      using Given = std::conditional_t<(sizeof(T) > 8), T, double>;
      session.get(in_double(language).with(precision), device())
          .launch(Launch(Grid{1}, Block{1}), Given{3}, out, facts);
      const long double want = std::sqrt(1.5L) / 3 - 1.125L + std::numbers::pi_v<long double>;
      const long double error = std::abs(static_cast<long double>(out.read()[0]) - want);
      EXPECT_LE(error, (precision == Precision::fast ? 64 : 4) * epsilon);
      // C has no maths functions for halves.
      const std::size_t of_call = language == Language::c ? std::max(sizeof(T), 4UL) : sizeof(T);
      EXPECT_THAT(facts.read(),
                  testing::ElementsAre(sizeof(T), sizeof(T), of_call, static_cast<double>(epsilon),
                                       testing::DoubleEq(std::sqrt(0.1)), sizeof(T)));
    }
  }
};

TEST_F(Precisions, Half) { expect_precision<_Float16>(Precision::half, 0x1p-10L); }
TEST_F(Precisions, Single) { expect_precision<float>(Precision::single, 0x1p-23L); }
TEST_F(Precisions, Double) { expect_precision<double>(Precision::double_, 0x1p-52L); }
TEST_F(Precisions, LongDouble) {
  expect_precision<long double>(Precision::long_double,
                                std::numeric_limits<long double>::epsilon());
}

TEST_F(Precisions, FastUsesTheBackEndsFastMaths) {
  // Only fast maths may drop a rounding, or flush a denormal.
  const Kernel kernel = portable(R"(
      KERNEL void k(double x, double y, GLOBAL double* out) {
        out[0] = (x + y) - y;
        out[1] = x * 1e-30 * 1e-10;
      })");
  const auto results = [&](Precision precision) {
    const Buffer<float> out = filled(2, -1.0F);
    session.get(kernel.with(precision), device()).launch(Launch(Grid{1}, Block{1}), 1.0, 1e10, out);
    return out.read();
  };
  const std::vector<float> exact = results(Precision::single);
  EXPECT_EQ(exact[0], 0);
  // NVIDIA's OpenCL keeps both the order and the denormal.
  if (is_opencl() && device().info().type == "gpu") return;
  EXPECT_NE(results(Precision::fast), exact);
}

TEST_F(Precisions, ABufferOfAnotherPrecisionIsRefused) {
  const Function function =
      session.get(portable("KERNEL void k(GLOBAL double* out) { out[0] = 1.0; }",
                           {.precisions = {Precision::single}}),
                  device());
  EXPECT_THAT([&] { function.launch(Range{1}, filled(1, 0.0)); },
              ThrowsMessage<InputError>(
                  AllOf(HasSubstr("precision=single"), HasSubstr("a buffer of double"))));
}

}  // namespace
}  // namespace ktune::test
