#pragma once

#include <cstdint>
#include <ktune/export.hpp>
#include <ktune/session.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace ktune {

/// What one check of this machine found.
struct Finding {
  enum class Status : std::uint8_t {
    ok,
    skipped,  ///< There was nothing to check, such as a back end without hardware.
    failed,
  };

  std::string subject;  ///< A device's id, a back end's name, "worker" or "cache".
  Status status = Status::ok;
  std::string detail;
  std::string remedy;  ///< What to do about it. Empty if it is ok.
};

KTUNE_API std::string_view to_string(Finding::Status status);

/// Compiles a small kernel for every device, runs it and checks its result, all in workers. Also
/// checks that the session's cache can be written.
KTUNE_API std::vector<Finding> doctor(const Session& session);

}  // namespace ktune
