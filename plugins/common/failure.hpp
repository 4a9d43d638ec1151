#pragma once

#include <ktune/plugin.h>

#include <new>
#include <stdexcept>
#include <string>

namespace ktune::plugin {

/// How plugin code fails. guarded() turns it into a value before it reaches the C interface.
class Failure : public std::runtime_error {
 public:
  /// `code` is a KTUNE_ERROR_*.
  Failure(int code, const std::string& message) : std::runtime_error(message), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

ktune_error* make_error(int code, const char* message) noexcept;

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

}  // namespace ktune::plugin
