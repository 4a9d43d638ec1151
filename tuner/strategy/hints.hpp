#pragma once

#include <cstddef>
#include <span>
#include <unordered_map>
#include <vector>

#include "tuner/strategy/model.hpp"
#include "tuner/strategy/strategy.hpp"

namespace ktune::detail {

/// The scores that like problems suggest for this one's configurations, from a model of each.
class Hints {
 public:
  /// Priors with too few trials to learn from are left out.
  Hints(const Features& features, std::span<const Prior> priors);

  std::size_t size() const { return models_.size(); }
  /// The quickest few of each prior, the quickest first.
  const std::vector<std::size_t>& leaders() const { return leaders_; }
  /// One for each prior.
  const std::vector<double>& of(std::size_t index);
  /// Works them out for many at once, which is quicker.
  void prepare(std::span<const std::size_t> configs);

 private:
  std::vector<Model> models_;
  std::vector<std::size_t> leaders_;
  std::unordered_map<std::size_t, std::vector<double>> known_;
};

}  // namespace ktune::detail
