#include "tuner/trial/compare.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <ktune/error.hpp>
#include <set>

#include "tuner/elements.hpp"
#include "tuner/trial/samples.hpp"

namespace ktune::detail {
namespace {

template <class T>
std::string raw(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

std::string mismatch(const Check& check, const std::string& got, const std::string& want,
                     const std::string& before = {}) {
  const auto difference = RightResults(check, want, before).difference(got);
  return difference ? difference->text : "";
}

bool agree(Check check, std::initializer_list<float> got, std::initializer_list<float> want) {
  check.scalar = Scalar::float32;
  return mismatch(check, raw(got), raw(want)).empty();
}

TEST(Compare, AllowsRoundingAndNothingMore) {
  EXPECT_TRUE(agree({}, {1.00001F, 2, 1e-7F}, {1, 2, 0}));
  EXPECT_FALSE(agree({}, {1.001F, 2, 0}, {1, 2, 0}));
  EXPECT_FALSE(agree({}, {2e-20F, 1e-20F}, {1e-20F, 1e-20F}));
  EXPECT_FALSE(agree({}, {2, 1, 1e30F}, {1, 1, 1e30F}));
  EXPECT_TRUE(agree({.rtol = 0.1}, {1.05F}, {1}));
  EXPECT_FALSE(agree({.rtol = 0, .atol = 0.01}, {1.05F}, {1}));
}

TEST(Compare, ASmallUpdateIsJudgedByItsIncrement) {
  const Check updated{.scalar = Scalar::float32, .in_place = true};
  const std::string before = raw({1.0F, 2.0F});
  const std::string want = raw({1.00002F, 2.00002F});
  EXPECT_EQ(mismatch(updated, raw({std::nextafter(1.00002F, 2.0F), 2.00002F}), want, before), "");
  EXPECT_NE(mismatch(updated, raw({1.00002F, 2.0F}), want, before), "");
  EXPECT_NE(mismatch(updated, raw({1.00004F, 2.00002F}), want, before), "");
  EXPECT_EQ(mismatch({Scalar::float32}, raw({1.00004F, 2.00002F}), want, before), "");
}

TEST(Compare, WhatNobodyWroteEarnsNoTolerance) {
  const std::string before = raw({9e6F, 8e6F, 7e6F});
  for (const Compare how : {Compare::each, Compare::sum, Compare::max}) {
    const Check check{Scalar::float32, how};
    EXPECT_NE(mismatch(check, raw({2.0F, 8e6F, 7e6F}), raw({1.0F, 8e6F, 7e6F}), before), "");
    EXPECT_EQ(mismatch(check, raw({1.00001F, 8e6F, 7e6F}), raw({1.0F, 8e6F, 7e6F}), before), "");
  }
}

TEST(Compare, NanAndInfinityMatchOnlyThemselves) {
  EXPECT_TRUE(agree({}, {-NAN, INFINITY, 1.00001F}, {NAN, INFINITY, 1}));
  EXPECT_FALSE(agree({}, {NAN}, {1}));
  EXPECT_FALSE(agree({}, {1}, {NAN}));
  EXPECT_FALSE(agree({}, {1e38F}, {INFINITY}));
  EXPECT_FALSE(agree({.compare = Compare::max}, {1, NAN}, {1}));
}

TEST(Compare, IntegersAreExactToTheLastBit) {
  const std::int64_t large = (std::int64_t{1} << 62) + 1;
  EXPECT_NE(mismatch({Scalar::int64}, raw({large}), raw({large - 1})), "");
}

TEST(Compare, LongDoublesKeepTheirPrecision) {
  const Check exact{.scalar = Scalar::long_double, .rtol = 0, .atol = 0};
  EXPECT_NE(mismatch(exact, raw({1.0L + 1e-18L}), raw({1.0L})), "");
}

TEST(Elements, BytesDependOnlyOnTheValue) {
  std::string dirty(sizeof(long double), 'x');
  fill_constant(dirty, Scalar::long_double, 0.0);
  EXPECT_EQ(dirty, std::string(sizeof(long double), '\0'));
}

TEST(Elements, Bfloat16RoundsToTheNearest) {
  EXPECT_EQ(Bfloat16(0.1).bits, 0x3DCD);
  EXPECT_EQ(Bfloat16(1 + 1.0 / 256).bits, 0x3F80);
  EXPECT_EQ(Bfloat16(1 + 3.0 / 256).bits, 0x3F82);
  EXPECT_TRUE(std::isnan(static_cast<double>(Bfloat16(NAN))));
}

TEST(Compare, ReductionsAndOrder) {
  EXPECT_TRUE(agree({.compare = Compare::sum}, {1, 2, 3}, {6}));
  EXPECT_FALSE(agree({.compare = Compare::sum}, {1, 2}, {6}));
  EXPECT_TRUE(agree({.compare = Compare::min}, {4, 1}, {1, 9, 2}));
  EXPECT_FALSE(agree({.compare = Compare::max}, {4, 1}, {1, 9, 2}));
  EXPECT_TRUE(agree({.compare = Compare::unordered}, {3, NAN, 1}, {NAN, 1, 3}));
  EXPECT_FALSE(agree({.compare = Compare::unordered}, {1, 1, 3}, {1, 3, 3}));
  EXPECT_FALSE(agree({}, {1, 2}, {1, 2, 3}));
  EXPECT_TRUE(agree({.compare = Compare::none}, {1}, {2}));
}

TEST(Elements, RandomIntegersReachBothEndsAndNoFurther) {
  std::string bytes(500, '\0');
  fill_random(bytes, Scalar::int8, -2, 1, 1);
  EXPECT_EQ(std::set<signed char>(bytes.begin(), bytes.end()),
            (std::set<signed char>{-2, -1, 0, 1}));
  EXPECT_THROW(fill_random(bytes, Scalar::uint8, 0, 256, 1), InputError);
  EXPECT_THROW(to_bytes(1.5, Scalar::int32), InputError);
  EXPECT_EQ(to_bytes(1, Scalar::float16), raw<std::uint16_t>({0x3C00}));
  EXPECT_EQ(to_bytes(1, Scalar::bfloat16), raw<std::uint16_t>({0x3F80}));
}

Samples samples_of(std::initializer_list<double> times) {
  Samples samples;
  for (const double time : times) samples.add(time);
  return samples;
}

TEST(Samples, AFaultyTimerCannotWin) {
  const Samples samples = samples_of({0, -1, NAN, INFINITY, 3, 5});
  EXPECT_EQ(samples.size(), 2);
  EXPECT_EQ(samples.median(), 4);
}

TEST(Samples, AWinMustExceedTheNoise) {
  const Samples steady = samples_of({1.0, 1.001, 0.999, 1.0, 1.0});
  EXPECT_TRUE(samples_of({0.9, 0.901, 0.899, 0.9, 5.0}).beats(steady));
  EXPECT_FALSE(samples_of({0.5, 0.7, 0.9, 1.1, 1.3}).beats(steady));
  EXPECT_FALSE(samples_of({0.995, 0.995, 0.995, 0.995, 0.995}).beats(steady));
}

TEST(Samples, InterruptionsDoNotHideAClearWin) {
  const Samples slow = samples_of({2.8, 9.5, 2.7, 5.6, 3.0, 10.3, 2.6, 8.3, 2.9, 9.7, 2.7});
  const Samples fast = samples_of({0.8, 1.2, 0.9, 5.9, 1.0, 1.4, 0.9, 1.8, 0.9, 1.5, 0.9});
  EXPECT_TRUE(fast.beats(slow));
  EXPECT_FALSE(slow.beats(fast));
  const Samples luckier = samples_of({2.7, 2.8, 2.6, 9.6, 2.7, 2.9, 8.1, 2.6, 2.8, 2.7, 5.5});
  EXPECT_FALSE(luckier.beats(slow));
}

}  // namespace
}  // namespace ktune::detail
