#pragma once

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

}  // namespace ktune::plugin
