#pragma once

#include <ktune/plugin.h>

#include <cstring>
#include <new>
#include <stdexcept>
#include <string>

#include "base/system/failure.hpp"

namespace ktune::plugin {

ktune_error* make_error(int code, const char* message) noexcept;

/// For a call that has no way to report an error. Takes null too.
inline void discard(ktune_error* error) noexcept {
  if (error != nullptr) error->release(error);
}

/// For get_property and set_property.
[[noreturn]] inline void fail_on_property(uint32_t property) {
  throw Failure(KTUNE_ERROR_UNSUPPORTED,
                "this device has no property " + std::to_string(property) + " of that kind");
}

/// Runs `body`, and returns what it threw as an error, or null.
template <class Body>
ktune_error* guarded(const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Failure& failure) {
    return make_error(failure.code(), failure.what());
  } catch (const std::bad_alloc&) {
    return make_error(KTUNE_ERROR_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return make_error(KTUNE_ERROR_INTERNAL, error.what());
  } catch (...) {
    return make_error(KTUNE_ERROR_INTERNAL, "an exception of unknown type was thrown");
  }
}

/// A zeroed structure of the interface with its size filled in.
template <class Struct>
Struct sized() {
  Struct value{};
  value.struct_size = sizeof(Struct);
  return value;
}

/// A copy of a caller's structure, with zeros for the fields that the caller does not know.
template <class Struct>
Struct completed(const Struct* given) {
  Struct value{};
  std::memcpy(&value, given, given->struct_size < sizeof value ? given->struct_size : sizeof value);
  return value;
}

}  // namespace ktune::plugin
