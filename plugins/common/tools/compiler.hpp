#pragma once

#include <optional>
#include <string>

#include "plugins/common/strings.hpp"

namespace ktune::plugin {

/// The paths that begin with `start` and go on as a shell's pattern does.
Strings matching_paths(const std::string& start, const std::string& pattern);

/// A compiler that is a program.
struct Compiler {
  std::string program;      ///< Absolute. Links are kept, as drivers go by the name they run under.
  std::string search_path;  ///< PATH with absolute folders, for the assembler and the linker.

  /// The path or name `chosen`, or if that is empty the first of `names` on PATH. Relative names
  /// are taken from the folder that was current when these settings were first seen, because
  /// compiles run in another one.
  static std::optional<Compiler> find(const std::string& chosen, const Strings& names = {});

  /// Names the exact build, with no path in it. Runs nothing.
  std::string identity() const;
};

}  // namespace ktune::plugin
