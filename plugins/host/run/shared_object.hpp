#pragma once

#include <optional>
#include <string_view>

#include "plugins/common/descriptor.hpp"

namespace ktune::plugin::host {

/// A shared object loaded from memory. It is a copy of its own even if the same bytes are already
/// loaded, and holds no file or descriptor unless it is built for AddressSanitizer.
class SharedObject {
 public:
  explicit SharedObject(std::string_view bytes);
  SharedObject(const SharedObject&) = delete;
  SharedObject& operator=(const SharedObject&) = delete;
  ~SharedObject();

  /// Null if there is no such symbol.
  const void* find(const char* symbol) const;
  /// What the addresses in its file are counted from.
  char* base() const;

 private:
  void* handle_ = nullptr;
  std::optional<Descriptor> file_;  ///< For AddressSanitizer's reports.
};

}  // namespace ktune::plugin::host
