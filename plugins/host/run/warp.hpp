#pragma once

#include <array>
#include <cstdint>

#include "plugins/host/kernel/abi.cuh"

namespace ktune::plugin::host {

/// One bit for each lane of a warp.
using Lanes = std::uint32_t;

/// Matches up the lanes that meet at shuffles and votes. Functions that return lanes give those
/// whose wait is over, and whose results are ready.
class Warp {
 public:
  static constexpr unsigned size = 32;

  void reset(Lanes running) { running_ = running, masked_ = unmasked_ = 0; }

  Lanes arrive(unsigned lane, const __ktune::WarpRequest& request);
  /// A lane that has returned is no longer waited for.
  Lanes leave(unsigned lane);
  /// For when no lane can run. Of the lanes that wait without a mask, those at the lowest point go
  /// on, so that the ones in a branch catch up with those that skipped it.
  Lanes release_earliest();

  const __ktune::WarpResult& result(unsigned lane) const { return results_[lane]; }

 private:
  Lanes release_if_complete(Lanes mask);
  Lanes release(Lanes lanes);

  Lanes running_ = 0;
  Lanes masked_ = 0, unmasked_ = 0;  ///< The waiting lanes, by the kind of their request.
  std::array<__ktune::WarpRequest, size> requests_{};
  std::array<__ktune::WarpResult, size> results_{};
};

}  // namespace ktune::plugin::host
