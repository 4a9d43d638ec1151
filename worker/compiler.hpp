#pragma once

#include "core/runtime/workers/requests.hpp"

namespace ktune::detail {

/// Puts the headers in a new folder below `scratch`, and has the plugin compile there.
Compiled compile_in(const fs::path& scratch, const Backend& backend, const Compile& request);
void read_ahead_in(const fs::path& scratch, const Backend& backend, const Compile& request);
CompilerEnvironment describe_environment_in(const fs::path& scratch, const Backend& backend,
                                            const DescribeEnvironment& request);
std::string specialize_in(const fs::path& scratch, const Backend& backend,
                          const Specialize& request);

/// Makes a new, empty folder the current one while it lives.
class WorkingFolder {
 public:
  /// `depth` leaves room above it for headers whose names start with "../".
  explicit WorkingFolder(const fs::path& scratch, std::size_t depth = 0);
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;
  ~WorkingFolder();

 private:
  fs::path top_;
  Descriptor before_;
};

}  // namespace ktune::detail
