#pragma once

#include <map>

#include "tuner/strategy/model.hpp"
#include "tuner/strategy/strategy.hpp"
#include "tuner/strategy/untried.hpp"

namespace ktune::detail {

/// Proposes the points from which a model of the times so far expects most.
class Guided final : public Strategy {
 public:
  Guided(const Points& points, std::uint64_t seed);

  std::vector<std::size_t> propose(std::size_t count) override;
  void claim(std::size_t point) override;
  void tell(std::size_t point, std::optional<double> time) override;
  bool learns() const override { return true; }

 private:
  struct Outcome {
    std::size_t point;
    double time;  ///< Infinite if it failed.
  };

  void learn();
  std::vector<std::size_t> candidates();
  void choose(std::size_t count, std::vector<std::size_t>& batch);

  const Points& points_;
  Features features_;
  Model model_;
  Random random_;
  Untried untried_;
  std::vector<std::size_t> awaited_;
  std::vector<Outcome> outcomes_;  ///< The quickest first.
  std::size_t unlearnt_ = 0;       ///< How many of them the model has not seen.
  double best_score_ = 0;
  std::size_t chosen_ = 0;
  std::vector<std::size_t> runners_up_;
  std::map<std::size_t, std::vector<std::size_t>> neighbours_;
};

}  // namespace ktune::detail
