#include <gtest/gtest.h>

#include "tests/fuzz/fuzz.hpp"

namespace ktune::fuzz {
namespace {

bool takes(const Subject& subject, const std::string& input) {
  try {
    return subject.check(input);
  } catch (const std::exception& error) {
    ADD_FAILURE() << subject.name << ": " << error.what() << ", for "
                  << testing::PrintToString(input);
    return false;
  }
}

class Mutants : public testing::TestWithParam<const Subject*> {};

TEST_P(Mutants, KeepTheProperties) {
  const Subject& subject = *GetParam();
  const Inputs seeds = subject.seeds();
  for (const std::string& seed : seeds) ASSERT_TRUE(takes(subject, seed)) << seed;

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run must agree.
  int taken = 0;
  for (int i = 0; i < subject.mutants && !HasFailure(); ++i)
    taken += takes(subject, mutate(seeds[i % seeds.size()], seeds, random)) ? 1 : 0;
  EXPECT_GT(taken, subject.mutants / 50) << "too few mutants get far enough to test anything";
}

INSTANTIATE_TEST_SUITE_P(Of, Mutants, testing::ValuesIn(subjects),
                         [](const auto& each) { return std::string(each.param->name); });

}  // namespace
}  // namespace ktune::fuzz
