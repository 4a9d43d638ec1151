#pragma once

#include <optional>
#include <string>

namespace ktune::plugin::host {

/// The system's C++ compiler driver.
struct Compiler {
  std::string program;      ///< Absolute. Links are kept, as drivers go by the name they run under.
  std::string search_path;  ///< PATH with absolute folders, for the assembler and the linker.

  /// KTUNE_CXX, else c++, g++ or clang++ on PATH. Relative names are taken from the folder that was
  /// current when these settings were first seen, because compiles run in another one.
  static std::optional<Compiler> find();

  /// Names the exact build, with no path in it. Runs nothing.
  std::string identity() const;
};

}  // namespace ktune::plugin::host
