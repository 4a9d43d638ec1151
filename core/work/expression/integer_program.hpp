#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/work/expression/expression.hpp"

namespace ktune::detail {

namespace expr {
struct Node;
}

/// An expression of whole numbers and + - * // %, in a form that takes a few nanoseconds.
class IntegerProgram {
 public:
  /// Stands for an input that has no value.
  static constexpr std::int64_t unknown = INT64_MIN;

  /// scale * inputs[input] + offset. A constant has a scale of 0.
  struct Affine {
    std::size_t input = 0;
    std::int64_t scale = 0;
    std::int64_t offset = 0;
  };

  /// Each name must be one of `inputs`, or an integer in `constants`. Empty for any other
  /// expression.
  static std::optional<IntegerProgram> compile(const Expression& expression,
                                               std::span<const std::string> inputs,
                                               const Scope& constants);

  /// Gives `unknown` if an input that it needs is, and for an overflow or a division by zero.
  std::int64_t run(const std::int64_t* inputs) const;
  std::optional<Affine> as_affine() const;

 private:
  static constexpr std::size_t most_depth = 16;

  enum class Code : std::uint8_t { constant, input, add, subtract, multiply, divide, modulo };
  /// Pushes its operand, or replaces the two numbers on top of the stack.
  struct Step {
    Code code;
    std::int64_t operand = 0;
  };
  struct Names {
    std::span<const std::string> inputs;
    const Scope& constants;
  };

  bool add(const expr::Node& node, const Names& names, std::size_t depth);
  static std::int64_t apply(Code code, std::int64_t left, std::int64_t right);

  std::vector<Step> steps_;
};

}  // namespace ktune::detail
