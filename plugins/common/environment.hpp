#pragma once

#include <ktune/plugin.h>

#include <map>

#include "plugins/common/strings.hpp"

namespace ktune::plugin {

/// Headers that a plugin supplies, by the name that includes them.
using Headers = std::map<std::string, std::string, std::less<>>;

/// A ktune_environment that owns its parts.
struct Environment {
  uint32_t flags = 0;
  std::string predefines;
  std::string runtime;
  std::string prelude;
  Headers headers;
  Strings include_folders;
  std::vector<std::pair<std::string, std::string>> lowering_parts;  ///< Words and text.

  void send(void* user, void (*receive)(void*, const ktune_environment*)) const;
};

}  // namespace ktune::plugin
