#pragma once

#include <ktune/plugin.h>

#include <stdexcept>
#include <string>

namespace ktune::plugin {

/// How plugin code, and the code that it shares with the library, fails. In a plugin, guarded()
/// turns it into a value before it reaches the C interface.
class Failure : public std::runtime_error {
 public:
  /// `code` is a KTUNE_ERROR_*.
  Failure(int code, const std::string& message) : std::runtime_error(message), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

}  // namespace ktune::plugin
