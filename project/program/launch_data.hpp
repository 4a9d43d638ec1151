#pragma once

// From the bytes that an interceptor has stored to typed arguments.

#include "core/work/capture/capture.hpp"
#include "project/program/stored_launches.hpp"

namespace ktune::detail {

/// The source is not what the program was built from, or not with these flags.
struct OtherSource : Error {
  using Error::Error;
};

/// "it reaches 2 GiB, and KTUNE_CAPTURE_SIZE allows 1 GiB"
std::string too_much_memory(std::uint64_t bytes);

/// With what the program's own launch left as the expected results. It has no size yet. Throws
/// OtherSource if the signature does not suit the launch, and an Error if some memory is missing.
Capture typed_capture(const Definition& definition, const Signature& signature,
                      const StoredLaunch& launch);

/// What a scope may test of each of these launches, once for all that are alike in that. They are
/// taken to have ranges in proportion to their threads, where `captured` has this one.
std::vector<Values> quantities_in(const Definition& definition, const Signature& signature,
                                  std::span<const LaunchSample> samples,
                                  const LaunchSample& captured, const Range& range);

}  // namespace ktune::detail
