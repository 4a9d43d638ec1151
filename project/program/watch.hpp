#pragma once

// Running a program under the plugins' interceptors.

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/files.hpp"

namespace ktune::detail {

/// The ktune_interception of all the plugins that have one.
struct Interception {
  std::vector<std::string> variables;
  std::vector<std::string> code_options;
  std::string likely_option;
};

/// Throws an Error, with the remedy, if no plugin can watch a program.
Interception find_interception();

/// A new folder that only its owner can read. It may hold gigabytes, so it is removed even if this
/// process is killed.
class ScratchFolder {
 public:
  explicit ScratchFolder(const fs::path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  Descriptor lifeline_;
  pid_t remover_ = -1;
};

/// Runs it with this process's streams, and gives its exit status as a shell would. Meanwhile, a
/// signal that is meant to end this process ends the program instead.
int run_program(const std::vector<std::string>& command, const std::vector<std::string>& variables,
                bool output_to_error);

}  // namespace ktune::detail
