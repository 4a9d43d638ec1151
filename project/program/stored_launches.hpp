#pragma once

// What an interceptor has written. docs/plugins.md describes the files.

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/work/capture/capture.hpp"

namespace ktune::detail {

struct LaunchSample {
  std::array<std::int64_t, 3> grid{};
  std::array<std::int64_t, 3> block{};
  std::vector<std::string> arguments;  ///< The bytes of each parameter.
};

/// One kernel, in all the program's processes.
struct WatchedKernel {
  std::string name;
  std::string library;
  std::uint64_t launches = 0;
  std::uint64_t graph_launches = 0;
  double time_ms = 0;
  std::uint32_t cache_config = 0;
  fs::path stored;  ///< The folder of a launch, or empty.
  std::string failure;
  std::uint64_t needed_bytes = 0;  ///< If those were too many.
  std::vector<LaunchSample> samples;

  /// With no template arguments.
  std::string generic_name() const { return name.substr(0, name.find('<')); }
  /// With no namespaces either.
  std::string bare_name() const { return generic_name().substr(generic_name().rfind(':') + 1); }
};

struct WatchedProgram {
  std::size_t processes = 0;  ///< That have used the driver.
  std::vector<std::string> errors;
  std::vector<WatchedKernel> kernels;  ///< The dearest first.
};

/// An allocation or a variable.
struct StoredMemory {
  std::uint64_t bytes = 0;
  fs::path file;  ///< Less its extension.

  bool is_kept() const;
  bool has_changed() const;
  std::string before() const;
  std::string after() const;
};

struct StoredLaunch : LaunchSample {
  std::string backend;
  std::string model;
  std::int64_t shared_bytes = 0;
  std::array<std::uint32_t, 3> cluster{};
  bool cooperative = false;
  bool overlap = false;
  std::uint64_t code_bytes = 0;
  std::map<std::uintptr_t, StoredMemory> allocations;
  std::map<std::string, StoredMemory> variables;
};

void write_watch_request(const fs::path& folder, std::span<const CaptureRequest> kernels,
                         std::uint64_t most_bytes);
WatchedProgram read_watched_program(const fs::path& folder);
StoredLaunch read_stored_launch(const fs::path& folder);

}  // namespace ktune::detail
