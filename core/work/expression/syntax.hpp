#pragma once

#include <deque>
#include <string>
#include <vector>

#include "core/work/expression/datum.hpp"

namespace ktune::detail::expr {

struct Builtin;

// clang-format off
enum class Operator : std::uint8_t {
  add, subtract, multiply, divide, floor_divide, modulo, power,
  shift_left, shift_right, bit_and, bit_or, bit_xor, index,
  less, less_equal, greater, greater_equal, equal, not_equal, in, not_in,
};
// clang-format on

/// Runs of operators are flat, so a tree is only as deep as its text is nested.
struct Node {
  enum class Kind : std::uint8_t {
    constant,
    name,           ///< Bound by the scope.
    local,          ///< A loop variable.
    chain,          ///< The children, joined from the left.
    comparison,     ///< The same, except that each child meets its neighbour.
    conjunction,    ///< and
    disjunction,    ///< or
    negation,       ///< not
    sign,           ///< Prefix +, - or ~.
    conditional,    ///< Value, condition, alternative.
    list,           ///< Items.
    tuple,          ///< Items.
    call,           ///< Arguments.
    comprehension,  ///< The item, then loops and filters.
    generator,      ///< The same, as a call's only argument.
    loop,           ///< The target (a local or a tuple of them), then the sequence.
    filter,         ///< The condition.
  };

  Kind kind = Kind::constant;
  Operator joint = Operator::add;  ///< In a chain or comparison, the operator before this child.
  std::uint32_t slot = 0;          ///< A local's index.
  std::string_view token;          ///< The name, sign or first token, within the text.
  std::string_view joint_token;
  Datum constant{};
  const Builtin* builtin = nullptr;
  std::vector<Node> children;
};

/// A tree and what its constants point to. It also points into the text it was parsed from.
struct Syntax {
  Node root;
  std::vector<std::string> names;
  std::size_t slots = 0;
  std::deque<std::string> texts;
  std::deque<std::vector<Datum>> lists;
};

/// Fills `syntax.root`. Throws Fault.
void parse(std::string_view text, Syntax& syntax);

/// Tells loop variables from the scope's names, and turns literal lists into constants.
void resolve(Syntax& syntax);

}  // namespace ktune::detail::expr
