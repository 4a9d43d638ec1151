#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tuner/strategy/features.hpp"
#include "tuner/strategy/strategy.hpp"

namespace ktune::detail {

/// Learns what trials cost. The logarithm of a cost is taken to be linear in the features, since a
/// compile takes longer with the product of the sizes that it unrolls.
class Costs {
 public:
  Costs(const Features& features, std::span<const Prior> priors);

  void add(const Tried& trial);
  /// What the configuration is expected to cost, as a multiple of some usual cost.
  double of(std::size_t index);

 private:
  /// The trials of one search. Each has a scale of its own, since each may have another compiler.
  struct Group {
    std::vector<std::size_t> configs;
    std::vector<double> logarithms;
  };

  void fit();

  const Features& features_;
  std::vector<std::size_t> used_;  ///< The features that are numbers.
  std::vector<Group> groups_;      ///< This search's is the last.
  std::vector<double> slopes_;
  std::size_t fitted_ = 0;  ///< How many of this search's the slopes are from.
};

}  // namespace ktune::detail
