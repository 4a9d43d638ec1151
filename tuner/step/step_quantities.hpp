#pragma once

#include <vector>

#include "core/work/capture/capture.hpp"
#include "core/work/kernel/definition.hpp"
#include "tuner/job/runnable.hpp"
#include "tuner/scope.hpp"

namespace ktune::detail {

/// What a step's scopes may say of all its launches together.
inline const Quantity all_launches{"#launches", Quantity::Kind::launches};
inline const Quantity overlapping_buffers{"#overlaps", Quantity::Kind::overlaps};

/// What they may say of each launch of a kernel, under names such as "produce.range_x". The last
/// is the number of those.
std::vector<Quantity> launch_quantities(const Definition& definition, const Signature& signature,
                                        int kernel, bool has_addresses = false);

/// The scope of the calls whose launches are like those that were seen to be right. A step may take
/// a size from where no probe can change it, or launch another kernel for other arguments.
struct HeldLaunches {
  const Job& job;
  const Capture& capture;
  const RunnableConfig& runnable;
  std::span<const AgreedLaunches> agreed;

  std::vector<std::string> scope() const;
};

}  // namespace ktune::detail
