#include "plugins/common/failure.hpp"

namespace ktune::plugin {
namespace {

struct OwnedError : ktune_error {
  std::string text;
};

}  // namespace

ktune_error* make_error(int code, const char* message) noexcept {
  try {
    auto* error = new OwnedError{sized<ktune_error>(), message};
    error->code = code;
    error->message = error->text.c_str();
    error->release = [](ktune_error* self) { delete static_cast<OwnedError*>(self); };
    return error;
  } catch (const std::bad_alloc&) {
    static ktune_error no_memory{sizeof(ktune_error), KTUNE_ERROR_OUT_OF_MEMORY,
                                 "out of host memory", [](ktune_error*) {}};
    return &no_memory;
  }
}

}  // namespace ktune::plugin
