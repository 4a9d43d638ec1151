#pragma once

// What all the functions of the C interface share: handles, errors, and checks of their arguments.

#include <ktune/ktune.h>

#include <atomic>
#include <exception>
#include <ktune/error.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace ktune::c {

/// The start of every handle. Its sort lets a function refuse a handle of another type.
struct Handle {
  // They start at an unlikely number, so that most pointers to other things are refused too.
  enum class Sort : std::uint32_t {
    error = 0x6b74756e,
    session,
    device,
    stream,
    buffer,
    pinned,
    kernel,
    function,
    plan,
    result,
    step,
    step_function,
    step_plan,
    launches,
    released,  ///< Stands for a Fortran variable that refers to nothing.
  };

  Sort sort;
  mutable std::atomic<std::uint32_t> owners{1};
  void (*destroy)(const Handle*) = nullptr;  ///< Null if it is not counted.

  explicit Handle(Sort own) : sort(own) {}
};

template <Handle::Sort Own>
struct HandleOf : Handle {
  static constexpr Sort own_sort = Own;
  HandleOf() : Handle(Own) {}
};

struct Release {
  void operator()(const void* handle) const { ktune_release(handle); }
};
template <class T>
using Owner = std::unique_ptr<T, Release>;

template <class T>
Owner<const T> share(const T* handle) {
  ktune_retain(handle);
  return Owner<const T>(handle);
}

template <class T, class... Args>
T* make(Args&&... args) {
  T* handle = new T(std::forward<Args>(args)...);
  handle->destroy = [](const Handle* self) { delete static_cast<const T*>(self); };
  return handle;
}

/// A wrong use of the interface itself. Its message gets the name of the function in front.
struct Misuse : InputError {
  using InputError::InputError;
};

/// Says that the parameter `name` `is_what`.
[[noreturn]] void refuse(std::string_view name, std::string_view is_what);
[[noreturn]] void refuse_size(const char* name, std::size_t given, std::size_t wanted);
/// "is null", or what else a handle is that should have the sort `wanted`.
std::string fault_of(const Handle* given, Handle::Sort wanted);

template <class T>
T& need(T* given, const char* name) {
  if constexpr (std::is_base_of_v<Handle, T>) {
    if (given == nullptr || given->sort != T::own_sort) [[unlikely]]
      refuse(name, fault_of(given, T::own_sort));
  } else if (given == nullptr) [[unlikely]] {
    refuse(name, "is null");
  }
  return *given;
}

inline std::string_view need_text(const char* given, const char* name) {
  return &need(given, name);
}

/// Clears a result's place first, so that it is null after any failure.
template <class T>
T*& place_for(T** result, const char* name) {
  return need(result, name) = nullptr;
}

template <class T>
const T& need_struct(const T* given, const char* name) {
  if (need(given, name).struct_size != sizeof(T)) [[unlikely]]
    refuse_size(name, given->struct_size, sizeof(T));
  return *given;
}

template <class T>
T options_or_default(const T* given) {
  return given == nullptr ? T{} : need_struct(given, "options");
}

/// The exception that is being handled, as an error value.
ktune_error_t* current_error(const char* function) noexcept;
/// Releases a callback's error, if there is one, and throws it.
void raise(ktune_error_t* error);

template <class Body>
[[gnu::always_inline]] inline ktune_error_t* guard(const char* function, const Body& body) {
  try {
    body();
    return nullptr;
  } catch (...) {
    return current_error(function);
  }
}

/// The body of a function that describes a handle.
template <class T, class Facts>
ktune_error_t* describe(const char* function, const T* handle, const char* name,
                        const Facts** facts) {
  return guard(function, [&] {
    const Facts*& place = place_for(facts, "facts");
    place = &need(handle, name).facts;
  });
}

}  // namespace ktune::c
