#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/work/space/config_list.hpp"

namespace ktune::detail {

/// A step's configurations, which are too many to list: for each combination of the shared
/// parameters, each kernel has a list of its own. A configuration gets its index when it is first
/// asked for.
class StepSpace {
 public:
  struct Combination {
    Values shared;
    Values base;  ///< The whole configuration that its search starts from.
    /// For each kernel that has more than one, with their names as a step's configuration has them.
    std::vector<std::shared_ptr<const ConfigList>> own;

    /// How many trials it takes to try each kernel's on their own, after the base.
    std::size_t own_trials() const;
  };

  /// The first is the default's.
  explicit StepSpace(std::vector<Combination> combinations);

  const std::vector<Combination>& combinations() const { return combinations_; }
  const ConfigList& shared() const { return shared_; }
  /// How many an exhaustive search tries.
  std::size_t trials() const;

  bool contains(const Values& config) const;
  bool offers(const std::string& name, const Value& value) const;
  std::size_t index_of(const Values& config);
  const Values& config(std::size_t index) const { return configs_[index]; }

 private:
  std::vector<Combination> combinations_;
  ConfigList shared_;
  std::deque<Values> configs_;
  std::map<std::string, std::size_t> indices_;
};

/// The same configurations, each of which has the same parameters.
ConfigList list_of(const std::vector<Values>& configs);

}  // namespace ktune::detail
