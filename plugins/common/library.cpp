#include "plugins/common/library.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "plugins/common/failure.hpp"

namespace ktune::plugin {

Library::Library(const std::string& what, const std::vector<std::string>& candidates) {
  std::string reason;
  for (const std::string& candidate : candidates) {
    handle_ = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      name_ = candidate;
      return;
    }
    // A file that exists and does not load says more than the names that were not found.
    const std::string message = dlerror();
    const bool absent = message.starts_with(candidate + ": cannot open shared object file");
    if (reason.empty() || !absent) reason = message;
  }
  throw Failure(KTUNE_ERROR_UNAVAILABLE, "cannot load " + what + ": " + reason);
}

void* Library::address(const char* name, bool required) const {
  void* symbol = dlsym(handle_, name);
  if (symbol == nullptr && required) {
    throw Failure(KTUNE_ERROR_UNAVAILABLE,
                  name_ + " lacks " + name + ": it is too old, or another library");
  }
  return symbol;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name) {
  if (const char* previous = std::getenv(name)) previous_ = previous;
  set(value);
}

ScopedVariable::~ScopedVariable() { set(previous_ ? previous_->c_str() : nullptr); }

void ScopedVariable::set(const char* value) const {
  if (value != nullptr) {
    setenv(name_, value, 1);
  } else {
    unsetenv(name_);
  }
}

}  // namespace ktune::plugin
