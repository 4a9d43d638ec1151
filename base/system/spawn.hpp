#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace ktune::plugin {

/// A program to start, with no shell and no input.
struct Command {
  std::vector<std::string> arguments;    ///< The first is the program's path.
  std::vector<std::string> environment;  ///< All of it, as NAME=value.
  /// The files that its standard output and error are appended to.
  std::string output = "/dev/null", errors = "/dev/null";
  /// A descriptor to hand over, if it is not negative, and its number in the child.
  int descriptor = -1, descriptor_as = -1;
  /// Gives it a process group of its own, and none of this process's signal settings.
  bool is_detached = false;
};

/// Returns 0 and sets `child`, or else returns the value for errno.
int spawn(const Command& command, pid_t& child);

}  // namespace ktune::plugin
