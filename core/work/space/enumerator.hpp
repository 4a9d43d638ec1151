#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "core/work/space/config_list.hpp"
#include "core/work/space/watch.hpp"

namespace ktune::detail {

/// A test of some parameters. It may read the values of those alone.
struct Condition {
  std::vector<std::size_t> parameters;
  std::function<bool(ConfigList::Position)> holds;
  /// False if it fails whatever values the parameters take that are not `given`. Optional.
  std::function<bool(ConfigList::Position, std::span<const std::size_t> given)> may_hold;
};

/// Finds the combinations that meet all conditions. Each condition is tested as soon as its
/// parameters have values, and one with many combinations on the way there too, so what breaks it
/// is never completed.
///
/// One condition may be what keeps another from dividing by zero. So an InputError from a
/// condition is passed on only for a combination that no other rules out.
class Enumerator {
 public:
  enum class Order : std::uint8_t {
    listed,    ///< The first parameter changes slowest.
    quickest,  ///< Whatever prunes soonest. Verdicts are remembered, too.
  };
  using Visit = std::function<bool(ConfigList::Position)>;

  /// Walks end once `watch` has run out.
  Enumerator(const std::vector<Choice>& parameters, std::vector<Condition> conditions, Order order,
             Watch& watch);
  Enumerator(const Enumerator&) = delete;
  Enumerator& operator=(const Enumerator&) = delete;

  /// Makes walks go through what `may_hold` has ruled out, without evaluating it. How far they get
  /// in their steps then depends only on the space, and not on how much ktune can foresee.
  void count_every_step() { skips_ = false; }

  /// Visits the valid combinations while `visit` returns true. Tells whether it got to the end
  /// within `most_steps`. With `random`, each parameter starts from a random value.
  bool walk(const Visit& visit, std::uint64_t most_steps, std::mt19937_64* random = nullptr);
  /// Picks one combination, each as likely as any other, and visits it if it is valid.
  void draw(const Visit& visit, std::mt19937_64& random);
  /// How many values have been tried so far.
  std::uint64_t steps() const { return steps_; }
  /// How far a walk with no `random` has got, from 0 to 1.
  double share_walked() const;

 private:
  static constexpr std::size_t none = SIZE_MAX;

  enum class Verdict : std::uint8_t { unknown, holds, faulty, broken };
  struct Test {
    Condition condition;
    std::vector<Verdict> verdicts;  ///< For each combination of its parameters, or empty.
    std::size_t whole = none;       ///< The test that this one foresees, from fewer parameters.
    std::size_t doomed_at = none;   ///< The depth at which it was foreseen to fail.
  };
  struct Level {
    std::size_t parameter;
    std::vector<std::size_t> tests;
    std::vector<std::size_t> forecasts;  ///< Tests that foresee one of a deeper level.
  };

  std::vector<std::size_t> quickest_order() const;
  void add_forecasts(std::size_t whole, const std::vector<std::size_t>& depth_of);
  void make_room_for_verdicts();
  /// Whether the values down to this depth rule out all that lies below.
  bool foresees_failure(std::size_t depth);
  Verdict verdict(Test& test);
  /// The worst of the level's verdicts.
  Verdict verdict(const Level& level);
  bool descend(std::size_t depth, bool faulty, const Visit& visit, std::mt19937_64* random);
  bool complete(bool faulty, const Visit& visit) const;

  Watch& watch_;
  bool skips_ = true;
  std::vector<std::uint32_t> counts_;
  std::vector<Test> tests_;
  std::vector<Level> levels_;
  std::vector<std::uint32_t> position_;
  std::uint64_t steps_ = 0;
  std::uint64_t last_step_ = 0;
};

}  // namespace ktune::detail
