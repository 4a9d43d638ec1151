#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace ktune::detail {

/// Configurations with scores, the highest first.
struct Scored {
  std::vector<std::size_t> configs;
  std::vector<double> scores;
};

/// The outcomes that a strategy was told.
class History {
 public:
  void add(std::size_t index, std::optional<double> time);

  std::size_t size() const { return outcomes_.size(); }
  bool has_time() const { return has_time_; }
  /// All outcomes, or `most` of them: a third each of the quickest, the latest and the others.
  /// Scores come from ranks alone, so that neither the unit nor a very slow configuration matters.
  /// They lie further apart among the quick, and failures share the lowest.
  Scored scored(std::size_t most) const;

 private:
  struct Outcome {
    std::size_t index;
    double time;  ///< Infinite if it failed.
  };
  std::vector<Outcome> chosen(std::size_t most) const;

  std::vector<Outcome> outcomes_;  ///< In the order told.
  bool has_time_ = false;
};

}  // namespace ktune::detail
