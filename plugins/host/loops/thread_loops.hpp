#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ktune::plugin::host {

/// Stands between the user's text and the entries, and survives preprocessing.
constexpr std::string_view entries_marker = "namespace __ktune_entries {}";

/// How one kernel's threads are run.
struct Way {
  bool is_split = false;
  bool waits = true;   ///< It may reach a barrier or a warp operation.
  std::string reason;  ///< Why it is not split.

  /// A sentence for the log.
  std::string describe(const std::string& kernel) const;
};

struct ThreadLoops {
  std::string text;
  std::vector<Way> ways;  ///< One for each entry, unless the text is too broken to find them.
};

/// Takes the result of rewrite_gpu_source. After each kernel that it is sure of, it adds a function
/// that runs a whole block as loops over threads, and points the kernel's entry to that. The text
/// may fail to compile where it was wrong to be sure, and the source's own must then be used.
ThreadLoops split_into_loops(std::string_view source);

}  // namespace ktune::plugin::host
