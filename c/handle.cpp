#include "c/handle.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <new>

using namespace ktune;
using namespace ktune::c;

struct ktune_error_t : HandleOf<Handle::Sort::error> {
  ktune_error_t(std::int32_t its_code, std::string text) noexcept
      : code(its_code), message(std::move(text)) {}

  std::int32_t code;
  std::string message;
};

namespace {

/// Its message is short enough to need no memory of its own.
ktune_error_t out_of_memory(KTUNE_OTHER_ERROR, "out of memory");

std::size_t index_of(Handle::Sort sort) {
  return static_cast<std::uint32_t>(sort) - static_cast<std::uint32_t>(Handle::Sort::error);
}

bool is_counted(const Handle* handle) {
  return handle != nullptr && index_of(handle->sort) < index_of(Handle::Sort::launches) &&
         handle->destroy != nullptr;
}

ktune_error_t* convert_exception(const char* function) {
  const auto error = [](std::int32_t code, std::string text) {
    return make<ktune_error_t>(code, std::move(text));
  };
  try {
    throw;
  } catch (const Misuse& thrown) {
    return error(KTUNE_INPUT_ERROR, std::string(function) + ": " + thrown.what());
  } catch (const InputError& thrown) {
    return error(KTUNE_INPUT_ERROR, thrown.what());
  } catch (const CompileError& thrown) {
    return error(KTUNE_COMPILE_ERROR, thrown.what());
  } catch (const DeviceError& thrown) {
    return error(KTUNE_DEVICE_ERROR, thrown.what());
  } catch (const TuningError& thrown) {
    return error(KTUNE_TUNING_ERROR, thrown.what());
  } catch (const CacheError& thrown) {
    return error(KTUNE_CACHE_ERROR, thrown.what());
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  } catch (const std::exception& thrown) {
    return error(KTUNE_OTHER_ERROR, thrown.what());
  } catch (...) {
    return error(KTUNE_OTHER_ERROR, std::string(function) + ": a callback threw an exception");
  }
}

}  // namespace

void c::refuse(std::string_view name, std::string_view is_what) {
  throw Misuse('"' + std::string(name) + "\" " + std::string(is_what));
}

void c::refuse_size(const char* name, std::size_t given, std::size_t wanted) {
  refuse(name, "has the struct_size " + std::to_string(given) +
                   "; set that to its sizeof, which for this library is " + std::to_string(wanted));
}

std::string c::fault_of(const Handle* given, Handle::Sort wanted) {
  static constexpr std::array names{
      "an error",      "a session",         "a device",      "a stream",         "a buffer",
      "pinned memory", "a kernel",          "a function",    "a plan",           "a result",
      "a step",        "a step's function", "a step's plan", "a step's launches"};
  if (given == nullptr) return "is null";
  if (given->sort == Handle::Sort::released) return "was never made, or has been released";
  const std::size_t index = index_of(given->sort);
  return (index < names.size() ? std::string("is ") + names[index] + ", and not " : "is not ") +
         names.at(index_of(wanted));
}

ktune_error_t* c::current_error(const char* function) noexcept {
  try {
    return convert_exception(function);
  } catch (...) {
    return &out_of_memory;
  }
}

void c::raise(ktune_error_t* error) {
  if (const Owner<ktune_error_t> owned{error}) throw Error(ktune_error_message(error));
}

void ktune_retain(const void* handle) {
  const auto* self = static_cast<const Handle*>(handle);
  if (is_counted(self)) ++self->owners;
}

void ktune_release(const void* handle) {
  const auto* self = static_cast<const Handle*>(handle);
  if (is_counted(self) && --self->owners == 0) self->destroy(self);
}

int32_t ktune_error_code(const ktune_error_t* error) {
  if (error == nullptr) return KTUNE_OK;
  return error->sort == Handle::Sort::error ? error->code : KTUNE_INPUT_ERROR;
}

const char* ktune_error_message(const ktune_error_t* error) {
  if (error == nullptr) return "";
  return error->sort == Handle::Sort::error ? error->message.c_str() : "\"error\" is not an error";
}

ktune_error_t* ktune_error_create(int32_t code, const char* message) {
  try {
    return make<ktune_error_t>(code == KTUNE_OK ? KTUNE_OTHER_ERROR : code,
                               std::string(need_text(message, "message")));
  } catch (...) {
    return current_error(__func__);
  }
}

void ktune_check(ktune_error_t* error) {
  if (error == nullptr) return;
  std::fprintf(stderr, "ktune: %s\n", ktune_error_message(error));
  ktune_release(error);
  std::exit(EXIT_FAILURE);
}
