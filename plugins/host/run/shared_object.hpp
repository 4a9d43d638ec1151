#pragma once

#include <string_view>

namespace ktune::plugin::host {

/// A shared object loaded from memory. It is a copy of its own even if the same bytes are already
/// loaded, and holds no file or descriptor.
class SharedObject {
 public:
  explicit SharedObject(std::string_view bytes);
  SharedObject(const SharedObject&) = delete;
  SharedObject& operator=(const SharedObject&) = delete;
  ~SharedObject();

  /// Null if there is no such symbol.
  const void* find(const char* symbol) const;

 private:
  void* handle_ = nullptr;
};

}  // namespace ktune::plugin::host
