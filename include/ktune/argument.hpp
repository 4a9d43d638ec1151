#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ktune/buffer.hpp>
#include <ktune/detail/members.hpp>
#include <ktune/image.hpp>
#include <ktune/signature.hpp>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

// The OpenCL headers' own tags, so that their handles are known without including them.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
struct _cl_mem;
struct _cl_sampler;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace ktune {

/// How ktune sees the C++ type T.
template <class T>
constexpr Type type_of() {
  using U = std::remove_cv_t<T>;
  if constexpr (std::is_void_v<U> || std::is_same_v<U, std::byte> || std::is_same_v<U, _cl_mem> ||
                std::is_same_v<U, _cl_sampler>) {
    return {};
  } else if constexpr (std::is_enum_v<U>) {
    return type_of<std::underlying_type_t<U>>();
  } else if constexpr (std::is_same_v<U, bool>) {
    return {Scalar::boolean, 1};
  } else if constexpr (std::is_integral_v<U> && sizeof(U) <= 8) {
    const int first = static_cast<int>(std::is_signed_v<U> ? Scalar::int8 : Scalar::uint8);
    return {static_cast<Scalar>(first + 2 * std::countr_zero(sizeof(U))), sizeof(U)};
  } else if constexpr (std::is_same_v<U, float>) {
    return {Scalar::float32, sizeof(U)};
  } else if constexpr (std::is_same_v<U, double>) {
    return {Scalar::float64, sizeof(U)};
  } else if constexpr (std::is_same_v<U, long double>) {
    return {Scalar::long_double, sizeof(U)};
  } else {
    return {Scalar::other, sizeof(U)};
  }
}

namespace detail {
template <class T>
inline constexpr Members members_in = [] {
  if constexpr (type_of<T>().size == 0) {
    return Members{};
  } else {
    return members_of<std::remove_cv_t<T>>();
  }
}();
}  // namespace detail

struct Field;
class Fields;

/// One argument of a launch, with its type erased. It refers to a value without copying it.
/// launch() makes these; build a list of them where the types are known only at run time.
/// Its constructors are the interface, and its fields are ktune's own.
struct Argument {
  static constexpr std::size_t unknown_length = SIZE_MAX;

  Parameter::Kind kind = Parameter::Kind::value;
  detail::Members members;  ///< Of the value, or of a buffer's elements.
  Type type;
  const void* data = nullptr;     ///< The value's address, or a buffer's native handle.
  std::size_t bytes = 0;          ///< A buffer's or local array's length; an image's dimensions.
  const Device* owner = nullptr;  ///< Where ktune allocated the buffer, if it did.

  Argument() = default;
  Argument(const Memory& memory, Type element = {})
      : kind(Parameter::Kind::buffer),
        type(element),
        data(memory.native()),
        bytes(memory.size()),
        owner(&memory.device()) {}
  template <class T>
  Argument(const Buffer<T>& buffer) : Argument(buffer.memory(), type_of<T>()) {
    members = detail::members_in<T>;
  }
  template <class T>
  Argument(const View<T>& span)
      : kind(Parameter::Kind::buffer),
        members(detail::members_in<T>),
        type(type_of<T>()),
        data(span.native),
        bytes(type.size == 0 ? span.count : span.count * type.size) {}
  Argument(std::nullptr_t) : kind(Parameter::Kind::buffer) {}
  Argument(const Local& array) : kind(Parameter::Kind::local), bytes(array.bytes) {}
  // No handle parameter has the type that these two give, so a launch checks them closely.
  Argument(const Image& image)
      : kind(Parameter::Kind::handle),
        type{Scalar::uint8, 1},
        data(image.native()),
        bytes(image.extent().dimensions),
        owner(&image.device()) {}
  Argument(const Sampler& sampler)
      : kind(Parameter::Kind::handle),
        type{Scalar::uint8, 1},
        data(sampler.native()),
        owner(&sampler.device()) {}

  /// A structure, field by field. Fields without names are taken in order, as an array's are.
  Argument(std::span<const Field> fields);
  Argument(const Fields& fields);

  /// A device pointer, or a number or structure passed by value.
  template <class T>
  Argument(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T>,
                  "pass plain values, and put arrays in a ktune::Buffer");
    if constexpr (std::is_pointer_v<T>) {
      kind = Parameter::Kind::buffer;
      type = type_of<std::remove_pointer_t<T>>();
      members = detail::members_in<std::remove_pointer_t<T>>;
      data = value;
      bytes = unknown_length;
    } else {
      type = {type_of<T>().scalar, sizeof(T)};
      members = detail::members_in<T>;
      data = &value;
    }
  }
};

struct Field {
  std::string_view name;
  Argument value;
};

/// A structure that is given field by field: `Fields{{"u", buffer}, {"n", 4096}}`. Each field is
/// checked and converted as an argument is. It has copies of the names and the numbers.
class KTUNE_API Fields {
 public:
  Fields(std::initializer_list<Field> fields) : Fields(std::span<const Field>(fields)) {}
  explicit Fields(std::span<const Field> fields);

  std::span<const Field> list() const { return {first_.get(), count_}; }

 private:
  std::shared_ptr<const Field> first_;
  std::size_t count_ = 0;
};

inline Argument::Argument(std::span<const Field> fields)
    : kind(Parameter::Kind::fields), data(fields.data()), bytes(fields.size()) {}
inline Argument::Argument(const Fields& fields) : Argument(fields.list()) {}

}  // namespace ktune
