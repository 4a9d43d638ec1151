#pragma once

// What the collective get of <ktune/mpi.hpp> sends. No part of the interface.

#include <ktune/export.hpp>
#include <ktune/session.hpp>
#include <string>
#include <string_view>

namespace ktune::detail {

/// Equal in two processes if one's broadcast will serve the other. Always of the same length.
KTUNE_API std::string broadcast_key(const Kernel& kernel, const Device& device);

/// The kernel's tuning records for the device's target, and the binaries of those and of its
/// default, compiled if need be. A failure is packed too. The bytes are for this release only.
KTUNE_API std::string pack_broadcast(const Session& session, const Kernel& kernel,
                                     const Device& device);

/// Like Session::get, but the function follows the broadcast's records and no others, and its
/// binaries need no cache or compiler. Throws the failure that was packed.
KTUNE_API Function open_broadcast(const Session& session, const Kernel& kernel,
                                  const Device& device, std::string_view broadcast);

/// The same three for a step, with all its kernels.
KTUNE_API std::string broadcast_key(const Step& step, const Device& device);
KTUNE_API std::string pack_broadcast(const Session& session, const Step& step,
                                     const Device& device);
KTUNE_API StepFunction open_broadcast(const Session& session, const Step& step,
                                      const Device& device, std::string_view broadcast);

}  // namespace ktune::detail
