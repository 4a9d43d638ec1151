#pragma once

#include <ktune/plugin.h>

#include "plugins/common/tools/workspace.hpp"

namespace ktune::plugin::host {

/// The user's options, sorted by the step that takes them.
struct Options {
  std::string macros;  ///< -D and -U as directives, which go after the prelude.
  Strings compile;
  Strings link;

  /// Fails as KTUNE_ERROR_COMPILE on one that names a file or changes the instruction set.
  static Options from(const ktune_compile_request& request);
};

}  // namespace ktune::plugin::host
