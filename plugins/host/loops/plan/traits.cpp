#include "plugins/host/loops/plan/traits.hpp"

#include <algorithm>

#include "plugins/host/loops/read/declarations.hpp"

namespace ktune::plugin::host::loops {
namespace {

bool is_index(const Code& code, std::size_t at) {
  return code.is(at, {"threadIdx", "blockIdx", "blockDim", "gridDim"});
}

bool is_arithmetic(const Code& code, std::size_t at) {
  const Variable* variable = code.variable(at);
  if (variable == nullptr) return code.is_number(at) || is_index(code, at);
  return variable->rank == 0 && !variable->is_type &&
         (variable->sort == Sort::whole || variable->sort == Sort::real);
}

bool may_dereference(const Code& code, std::size_t star) {
  if (code.is(star + 1, {")", ">", ">>", "const"}) || is_arithmetic(code, star + 1)) return false;
  return is_unary(code, star);
}

bool is_whole_number(std::string_view number) {
  const bool hexadecimal = number.starts_with("0x") || number.starts_with("0X");
  return number.find_first_of(hexadecimal ? ".pP" : ".eE") == std::string_view::npos;
}

}  // namespace

bool may_end_cast(const Code& code, std::size_t at) {
  if (code[at] != ")") return false;
  const std::size_t open = code.opener(at);
  if (code.is_word(open - 1) && code[open - 1] != "return") return false;
  for (std::size_t inner = open + 1; inner < at; inner = code.next(inner)) {
    if (code[inner] == "<" || code[inner] == "decltype") return true;
    if (is_arithmetic(code, inner) || code.is(inner, {"+", "-", "/"})) return false;
  }
  return true;
}

bool is_unary(const Code& code, std::size_t at) {
  return !code.ends_operand(at - 1) || may_end_cast(code, at - 1);
}

bool takes_address(const Code& code, std::size_t at) {
  return code[at] == "&" && is_unary(code, at);
}

Traits::Traits(const Code& code, const Outline& outline) {
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code.variable(at) != nullptr) {
      note_variable(code, at);
    } else if (code.is_word(at)) {
      note_name(code, at, outline);
    } else if ((code.is_assignment(at) && at > 0) || code.is(at, {"++", "--", ".*", "->*"})) {
      acts = true;
    } else if (code.is(at, {"[", "->"}) || (code[at] == "*" && may_dereference(code, at))) {
      loads = true;
    } else if (code[at] == "(" && code.is(at - 1, {")", "]"})) {
      // Only after a cast to a built-in type or a pointer is this no call.
      const Code type = code.slice(code.opener(at - 1) + 1, at - 1);
      acts |=
          code[at - 1] == "]" || (outline.sort_of(type) == Sort::unknown && code[at - 2] != "*");
    }
    if (code.is(at, {"/", "%"})) divides |= !code.is_number(at + 1) && code[at + 1] != "warpSize";
    is_jagged |= code.is(at, {"%", "&", "^"});
  }
}

void Traits::note_variable(const Code& code, std::size_t at) {
  const Variable& variable = *code.variable(at);
  if (code[at + 1] == "(" || (variable.is_type && code[at + 1] == "{")) {
    acts |= !variable.is_type || variable.sort == Sort::unknown;
  }
  switch (variable.home) {
    case Home::fixed:
      loads |= !variable.is_constant && variable.rank == 0;
      break;
    case Home::uniform:
      // A class's operators and conversions may read anything.
      loads |= variable.sort == Sort::unknown && code[at + 1] != ".";
      break;
    case Home::recomputed:
      by_x |= variable.slope != Slope::flat;
      by_row = true;
      names_quotient |= variable.is_quotient;
      break;
    default:
      varies = true;
  }
  is_jagged |= variable.is_jagged;
  spans_grid |= variable.spans_grid;
}

void Traits::note_name(const Code& code, std::size_t at, const Outline& outline) {
  const std::string_view name = code[at];
  if (name == "threadIdx") {
    (code[at + 1] == "." && code.is(at + 2, {"y", "z"}) ? by_row : by_x) = true;
  }
  spans_grid |= name == "gridDim";
  const bool is_member = code.is(at - 1, {".", "->"});
  const std::size_t after = is_member ? at + 1 : code.after_angles(at + 1);
  if (code.is(at, {"throw", "new", "delete", "template", "__rank"})) {
    acts = true;
  } else if (code.is(at, {"static_cast", "reinterpret_cast", "const_cast"})) {
    loads |= code[after - 2] == "&";
  } else if (code.is(after, {"(", "{"}) && !code.is(at, {"sizeof", "alignof"})) {
    const bool converts = outline.sort_of(code.slice(at, at + 1)) != Sort::unknown;
    acts |= is_member || !(converts || outline.is_pure(name));
    divides |= !converts && !is_pure_built_in(name);
  } else {
    loads |= !is_member && outline.is_mutable(name);
  }
}

Sort sort_of_value(const Code& code, const Outline& outline) {
  const Code bare = code.without_parentheses();
  if (const Variable* only = bare.variable(0); only != nullptr && bare.size() == 1) {
    return only->rank > 0 ? Sort::pointer : only->sort;
  }
  Sort sort = code.empty() ? Sort::unknown : Sort::whole;
  for (std::size_t at = 0; at < code.size(); ++at) {
    Sort part = Sort::whole;
    if (const Variable* variable = code.variable(at)) {
      part = variable->rank == 0 ? variable->sort : Sort::unknown;
    } else if (is_index(code, at) && code[at + 1] == ".") {
      at += 2;
    } else if (code.is_number(at)) {
      part = is_whole_number(code[at]) ? Sort::whole : Sort::real;
    } else if (code.is_word(at)) {
      const bool is_known = code.is(at, {"min", "max", "static_cast", "true", "false"}) ||
                            outline.is_whole_constant(code[at]);
      if (!is_known) part = outline.sort_of(code.slice(at, at + 1));
    } else if (code.is(at, {"[", ".", "{"}) || code[at].ends_with('"') ||
               (code[at] == "*" && code.is(at + 1, {")", ">"})) || takes_address(code, at)) {
      part = Sort::unknown;
    }
    if (part == Sort::unknown || part == Sort::pointer) return Sort::unknown;
    if (part == Sort::real) sort = part;
  }
  return sort;
}

bool is_stable(const Code& code, int begin, int end) {
  return std::ranges::none_of(code.tokens, [&](const Token& token) {
    return token.variable != nullptr && token.variable->home != Home::fixed &&
           std::ranges::any_of(token.variable->writes,
                               [&](int write) { return write >= begin && write < end; });
  });
}

}  // namespace ktune::plugin::host::loops
