// Finds the indices that rise by one from thread to thread. The loops check this as they run: a
// unit slope at the ends of a run of threads, and any other at each thread.
#include <algorithm>

#include "plugins/host/loops/plan/traits.hpp"

namespace ktune::plugin::host::loops {
namespace {

/// For a choice among these values.
Slope slope_of_choice(const std::vector<Code>& values, const Outline& outline) {
  Slope steepest = Slope::flat;
  for (const Code& value : values) steepest = std::max(steepest, slope_of(value, outline));
  return steepest == Slope::unit || steepest == Slope::mostly ? Slope::mostly : Slope::other;
}

/// For what has no binary + or - outside brackets.
Slope slope_of_term(const Code& code, const Outline& outline) {
  if (code.size() == 3 && code.text() == "threadIdx . x") return Slope::unit;
  if (code.size() == 1 && code.variable(0) != nullptr) return code.variable(0)->slope;
  const auto is_whole = [&](const Code& type) { return outline.sort_of(type) == Sort::whole; };
  if (code[0] == "(" && is_whole(code.inside(0)))
    return slope_of(code.slice(code.next(0)), outline);

  const std::size_t open = code.after_angles(1);
  if (code[open] != "(" || code.next(open) != code.size()) return Slope::other;
  if (code.is(0, {"min", "max"})) return slope_of_choice(code.inside(open).list(), outline);
  const Code type = code[0] == "static_cast" ? code.slice(2, open - 1) : code.slice(0, open);
  return is_whole(type) ? slope_of(code.inside(open), outline) : Slope::other;
}

}  // namespace

Slope slope_of(const Code& expression, const Outline& outline) {
  if (!Traits(expression, outline).by_x) return Slope::flat;
  const Code code = expression.without_parentheses();
  if (const std::size_t mark = code.find({"?"}); mark < code.size()) {
    const std::size_t colon = code.find({":"}, mark);
    return slope_of_choice({code.slice(mark + 1, colon), code.slice(colon + 1)}, outline);
  }
  Slope slope = Slope::flat;
  for (std::size_t begin = 0, at = 0; begin < code.size();) {
    if (at == code.size() || (code.is(at, {"+", "-"}) && code.ends_operand(at - 1))) {
      const Code term = code.slice(begin, at);
      if (Traits(term, outline).by_x) {
        if (slope != Slope::flat || code[begin - 1] == "-") return Slope::other;
        slope = slope_of_term(term, outline);
      }
      begin = ++at;
    } else if (code.is(at, {"<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "|", "^", "&&", "||",
                            ","})) {
      return Slope::other;
    } else {
      at = code[at] == "static_cast" ? std::max(code.after_angles(at + 1), at + 1) : code.next(at);
    }
  }
  // Rounding could skip a step in one place and make up for it in another.
  return sort_of_value(code, outline) == Sort::whole ? slope : std::max(slope, Slope::mostly);
}

}  // namespace ktune::plugin::host::loops
