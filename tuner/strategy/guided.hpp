#pragma once

#include <map>

#include "tuner/strategy/costs.hpp"
#include "tuner/strategy/hints.hpp"
#include "tuner/strategy/history.hpp"
#include "tuner/strategy/model.hpp"
#include "tuner/strategy/neighbours.hpp"
#include "tuner/strategy/strategy.hpp"
#include "tuner/strategy/untried.hpp"

namespace ktune::detail {

/// Proposes the configurations from which a model of the times so far expects most for
/// their cost.
class Guided final : public Strategy {
 public:
  Guided(const ConfigList& configs, std::uint64_t seed, std::span<const Prior> priors);

  std::vector<std::size_t> propose(std::size_t count) override;
  void claim(std::size_t index) override;
  void tell(const Tried& outcome) override;
  bool learns() const override { return true; }

 private:
  /// How like it is to those taken lately.
  double crowding(std::size_t index) const;
  /// A configuration unlike those taken lately, for as long as there is too little to learn from.
  std::size_t scout();
  /// The one that the like problems agree on most, of those unlike the ones taken.
  std::size_t follow_hints();
  /// The part of each one's score that the like problems account for.
  std::vector<double> hinted(std::span<const std::size_t> configs);
  void learn();
  /// The untried configurations that are worth a forecast.
  std::vector<std::size_t> candidates();
  void choose(std::size_t count, std::vector<std::size_t>& batch);

  Features features_;
  Neighbours neighbours_;
  Hints hints_;
  Costs costs_;
  Model model_;
  Random random_;
  Untried untried_;
  History history_;
  std::vector<std::size_t> taken_;
  std::vector<std::size_t> awaited_;
  Scored learnt_;
  std::size_t first_choices_ = 0;  ///< Those made before there was enough to learn from.
  bool has_news_ = false;
  double steps_due_ = 0;  ///< Of learning the model's weights.
  bool favours_even_ = false;
  std::vector<std::size_t> runners_up_;  ///< Of the last choice.
  std::map<std::size_t, std::vector<std::size_t>>
      near_best_;  ///< By each of the best configurations.
};

}  // namespace ktune::detail
