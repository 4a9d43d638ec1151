#pragma once

#include <map>

#include "tuner/strategy/history.hpp"
#include "tuner/strategy/model.hpp"
#include "tuner/strategy/neighbours.hpp"
#include "tuner/strategy/strategy.hpp"
#include "tuner/strategy/untried.hpp"

namespace ktune::detail {

/// Proposes the configurations from which a model of the times so far expects most.
class Guided final : public Strategy {
 public:
  Guided(const ConfigList& configs, std::uint64_t seed);

  std::vector<std::size_t> propose(std::size_t count) override;
  void claim(std::size_t index) override;
  void tell(std::size_t index, std::optional<double> time) override;
  bool learns() const override { return true; }

 private:
  /// A configuration unlike those taken lately, for as long as there is too little to learn from.
  std::size_t scout();
  void learn();
  /// The untried configurations that are worth a forecast.
  std::vector<std::size_t> candidates();
  void choose(std::size_t count, std::vector<std::size_t>& batch);

  Features features_;
  Neighbours neighbours_;
  Model model_;
  Random random_;
  Untried untried_;
  History history_;
  std::vector<std::size_t> taken_;
  std::vector<std::size_t> awaited_;
  Scored learnt_;
  bool has_news_ = false;
  double steps_due_ = 0;  ///< Of learning the model's weights.
  bool favours_even_ = false;
  std::vector<std::size_t> runners_up_;  ///< Of the last choice.
  std::map<std::size_t, std::vector<std::size_t>>
      near_best_;  ///< By each of the best configurations.
};

}  // namespace ktune::detail
