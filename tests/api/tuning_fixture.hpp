#pragma once

#include <algorithm>

#include "tests/api/fixture.hpp"

namespace ktune::test {

using Status = Trial::Status;

class Tuning : public OnDevice {
 protected:
  /// Keeps the built-in sweep to one configuration, so that only these parameters vary.
  static KernelOptions only(std::vector<Choice> parameters, KernelOptions options = {}) {
    options.tune = std::move(parameters);
    options.tune.push_back({"block_size_x", {64}});
    options.tune.push_back({"cache_config", {"PREFER_NONE"}});
    return options;
  }

  /// Whether a loser was cut short depends on the timer, so that counts as ok.
  static std::vector<Status> statuses(const TuneResult& result) {
    std::vector<Status> found(result.trials.size());
    std::ranges::transform(result.trials, found.begin(), &Trial::status);
    std::ranges::replace(found, Status::pruned, Status::ok);
    return found;
  }
};

}  // namespace ktune::test
