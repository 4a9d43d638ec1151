#pragma once

// Vendors' libraries, and the environment variables that steer them.

#include <optional>
#include <string>
#include <vector>

namespace ktune::plugin {

/// A vendor's shared library, opened RTLD_LOCAL and never closed.
class Library {
 public:
  /// Opens the first of `candidates` that loads. Otherwise fails as KTUNE_ERROR_UNAVAILABLE, with
  /// `what` ("the NVIDIA driver") and the loader's reason.
  Library(const std::string& what, const std::vector<std::string>& candidates);

  /// Null if the library lacks the symbol.
  template <class Function>
  Function find(const char* name) const {
    return reinterpret_cast<Function>(address(name, false));
  }
  /// Fails as KTUNE_ERROR_UNAVAILABLE if the library lacks the symbol.
  template <class Function>
  Function require(const char* name) const {
    return reinterpret_cast<Function>(address(name, true));
  }

 private:
  void* address(const char* name, bool required) const;

  std::string name_;
  void* handle_ = nullptr;
};

/// The value of an environment variable, or empty.
std::string environment(const char* name);

/// Sets an environment variable while it lives. A null `value` unsets it.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  void set(const char* value) const;

  const char* name_;
  std::optional<std::string> previous_;
};

}  // namespace ktune::plugin
