#include "tuner/strategy/hints.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace ktune::detail {

Hints::Hints(const Features& features, std::span<const Prior> priors) {
  constexpr std::size_t least_trials = 4;
  constexpr std::size_t most_trials = 192;
  constexpr std::size_t fitting_steps = 12;
  constexpr std::size_t leaders_each = 4;
  constexpr double hope = 0.6;  // What a search has passed over is rather poor.
  std::vector<std::vector<std::size_t>> ranked;
  for (const Prior& prior : priors) {
    History history;
    for (const Tried& trial : prior) history.add(trial.index, trial.time);
    if (history.size() < least_trials || !history.has_time()) continue;
    Scored scored = history.scored(most_trials);
    models_.emplace_back(features, hope).fit(scored, fitting_steps);
    ranked.push_back(std::move(scored.configs));
  }
  for (std::size_t rank = 0; rank < leaders_each; ++rank) {
    for (const std::vector<std::size_t>& configs : ranked) add_once(leaders_, configs[rank]);
  }
}

void Hints::prepare(std::span<const std::size_t> configs) {
  if (models_.empty()) return;
  std::vector<std::size_t> missing;
  for (const std::size_t index : configs) {
    if (known_.try_emplace(index).second) missing.push_back(index);
  }
  if (missing.empty()) return;
  for (const Model& model : models_) {
    const std::vector<double> means = model.means(missing);
    for (std::size_t i = 0; i < missing.size(); ++i) known_[missing[i]].push_back(means[i]);
  }
}

const std::vector<double>& Hints::of(std::size_t index) {
  static const std::vector<double> none;
  if (models_.empty()) return none;
  prepare({&index, 1});
  return known_[index];
}

}  // namespace ktune::detail
