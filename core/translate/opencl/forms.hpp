#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::detail::translate {

/// The address spaces that differ in CUDA. Global and private memory need no qualifier.
enum class Space : std::uint8_t { plain, local, constant };

struct Member;

/// As much of a type as decides how an expression is translated. The C++ compiler knows the rest.
struct Form {
  enum class Kind : std::uint8_t { nothing, scalar, vector, pointer, array, record, function };
  /// An operation is taken to give the greater of its operands'.
  enum class Number : std::uint8_t { integer, real, half };

  Kind kind = Kind::scalar;
  Number number = Number::integer;
  int lanes = 1;
  std::string spelling;  ///< Without qualifiers. Empty unless the type was named.
  /// What a pointer points to, an array holds or a function returns.
  std::shared_ptr<const Form> target;
  /// A record's fields or a function's parameters. The translator owns them.
  const std::vector<Member>* members = nullptr;
  Space space = Space::plain;  ///< For an array, its elements'.
  bool is_const = false;
  bool is_volatile = false;

  bool is_vector() const { return kind == Kind::vector; }
  bool is_address() const { return kind == Kind::pointer || kind == Kind::array; }
  /// Whether it is of that kind, or has an element or field that is.
  bool holds(Kind part) const;
  /// The same for vectors and halves, which are classes with constructors in C++.
  bool holds_class() const;
};

struct Member {
  std::string name;
  Form form;
  std::string text;  ///< A parameter's declaration.
  /// Whether a field is given by the item at its own position in an initializer.
  bool is_positional = true;
};

/// A scalar if there is one lane.
Form numbers(Form::Number number, int lanes);
/// A pointer to, an array of, or a function that returns `target`.
Form derived(Form::Kind kind, const Form& target);
/// What an operator gives for these operands.
Form combined(const Form& a, const Form& b);

/// A scalar or vector type that OpenCL C names in one word, such as uint or float4.
struct BuiltInType {
  Form form;
  std::string definition;  ///< In C++.
};
std::optional<BuiltInType> built_in_type(std::string_view name);

/// The lanes that a name such as "xy", "s0f" or "hi" selects, or none if the vector has no such.
std::vector<int> lanes_named(std::string_view name, int lanes);

}  // namespace ktune::detail::translate
