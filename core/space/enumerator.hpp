#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "core/space/points.hpp"

namespace ktune::detail {

/// A test of some parameters. It may read the values of those alone.
struct Condition {
  std::vector<std::size_t> parameters;
  std::function<bool(Points::Position)> holds;
};

/// Finds the combinations that meet all conditions. Each condition is tested as soon as its
/// parameters have values, so what breaks it is never completed.
///
/// One condition may be what keeps another from dividing by zero. So an InputError from a
/// condition is passed on only for a combination that no other rules out.
class Enumerator {
 public:
  enum class Order : std::uint8_t {
    listed,    ///< The first parameter changes slowest.
    quickest,  ///< Whatever prunes soonest. Verdicts are remembered, too.
  };
  using Visit = std::function<bool(Points::Position)>;

  Enumerator(const std::vector<Choice>& parameters, std::vector<Condition> conditions, Order order);

  /// Visits the valid combinations while `visit` returns true. Tells whether it got to the end
  /// within `most_steps`. With `random`, each parameter starts from a random value.
  bool walk(const Visit& visit, std::uint64_t most_steps, std::mt19937_64* random = nullptr);
  /// Picks one combination, each as likely as any other, and visits it if it is valid.
  void draw(const Visit& visit, std::mt19937_64& random);
  /// How many values have been tried so far.
  std::uint64_t steps() const { return steps_; }

 private:
  enum class Verdict : std::uint8_t { unknown, holds, faulty, broken };
  struct Test {
    Condition condition;
    std::vector<Verdict> verdicts;  ///< For each combination of its parameters, or empty.
  };
  struct Level {
    std::size_t parameter;
    std::vector<std::size_t> tests;
  };

  std::vector<std::size_t> quickest_order() const;
  Verdict verdict(Test& test);
  /// The worst of the level's verdicts.
  Verdict verdict(const Level& level);
  bool descend(std::size_t depth, bool faulty, const Visit& visit, std::mt19937_64* random);
  bool complete(bool faulty, const Visit& visit) const;

  std::vector<std::uint32_t> counts_;
  std::vector<Test> tests_;
  std::vector<Level> levels_;
  std::vector<std::uint32_t> position_;
  std::uint64_t steps_ = 0;
  std::uint64_t last_step_ = 0;
};

}  // namespace ktune::detail
