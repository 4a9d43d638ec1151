#include "plugins/host/loops/plan/slopes.hpp"

#include <algorithm>

#include "plugins/host/loops/plan/traits.hpp"

namespace ktune::plugin::host::loops {
namespace {

/// Where one of these operators stands outside brackets and casts.
std::vector<std::size_t> operators_in(const Code& code, Choices operators) {
  std::vector<std::size_t> found;
  for (std::size_t at = 0; at < code.size();) {
    if (code.is(at, operators) && code.ends_operand(at - 1)) found.push_back(at);
    at = code[at] == "static_cast" ? std::max(code.after_angles(at + 1), at + 1) : code.next(at);
  }
  return found;
}

std::vector<Code> operands_of(const Code& code, Choices operators) {
  std::vector<Code> operands;
  std::size_t begin = 0;
  for (const std::size_t at : operators_in(code, operators)) {
    operands.push_back(code.slice(std::exchange(begin, at + 1), at));
  }
  operands.push_back(code.slice(begin));
  return operands;
}

class Slopes {
 public:
  /// Without `marks`, a variable's own slope is taken on trust.
  Slopes(const Outline& outline, Marks* marks) : outline_(outline), marks_(marks) {}

  Slope of(const Code& expression) {
    if (!by_x(expression)) return Slope::flat;
    const Nesting nesting(depth_);
    const Code code = expression.without_parentheses();
    if (code.find({"?"}) < code.size()) return of_conditional(code);
    const auto weaker = operators_in(
        code, {"<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "|", "^", "&&", "||", ","});
    const bool has_address = std::ranges::any_of(code.tokens, [](const Token& token) {
      const Variable* variable = token.variable;
      return variable != nullptr && (variable->sort == Sort::pointer || variable->rank > 0);
    });
    if (!weaker.empty() || has_address) return Slope::other;

    Slope slope = Slope::flat;
    std::size_t begin = 0;
    for (const Code& term : operands_of(code, {"+", "-"})) {
      if (by_x(term)) {
        if (slope != Slope::flat || code[begin - 1] == "-") return Slope::other;
        slope = of_term(term);
      }
      begin += term.size() + 1;
    }
    const Sort sort = sort_of_value(code, outline_);
    if (sort == Sort::whole) return slope;
    // Rounding could skip a step in one place and make up for it in another.
    if (sort == Sort::real) return Slope::other;
    mark(code);
    return std::max(slope, Slope::mostly);
  }

  bool is_steady(const Code& condition) {
    if (!by_x(condition)) return true;
    const Nesting nesting(depth_);
    const Code code = condition.without_parentheses();
    if (code.find({"?", ","}) < code.size()) return false;
    if (const std::vector<Code> tests = operands_of(code, {"&&", "||"}); tests.size() > 1) {
      return std::ranges::all_of(tests, [&](const Code& test) { return is_steady(test); });
    }
    if (code[0] == "!" && code.next(1) == code.size()) return is_steady(code.slice(1));
    if (code.size() == 1 && code.variable(0) != nullptr) {
      const Variable* variable = code.variable(0);
      if (const auto known = steady_.find(variable); known != steady_.end()) return known->second;
      return steady_[variable] = !variable->value().empty() && is_steady(variable->value());
    }
    const auto signs = operators_in(code, {"<", ">", "<=", ">=", "==", "!=", "&", "|", "^"});
    if (signs.size() != 1 || code.is(signs[0], {"&", "|", "^"})) return false;
    return compare(code.slice(0, signs[0]), code[signs[0]], code.slice(signs[0] + 1));
  }

  void mark(const Code& value, const Code& outcome = Code("0")) {
    if (marks_ == nullptr) return;
    Code call = "::__ktune::mark(__x, (" + value + ")," + outcome + ")";
    const auto is_same = [&](const Code& other) { return other.text() == call.text(); };
    if (std::ranges::none_of(*marks_, is_same)) marks_->push_back(std::move(call));
  }

 private:
  bool by_x(const Code& code) const { return Traits(code, outline_).by_x; }

  /// Whether a comparison has one side that is flat and one that rises.
  bool compare(const Code& left, std::string_view sign, const Code& right) {
    if (by_x(left) == by_x(right)) return false;
    const Code& rising = by_x(left) ? left : right;
    if (of(rising) == Slope::other) return false;
    const auto test = [&](std::string_view with) {
      return "((" + left + ")" + with + "(" + right + "))";
    };
    mark(rising, is_among(sign, {"==", "!="}) ? test("<") + "+ 2 *" + test(">") : test(sign));
    return true;
  }

  Slope of_conditional(const Code& code) {
    const std::size_t question = code.find({"?"}), colon = code.find({":"}, question);
    // Marks are evaluated whichever arm is taken.
    if (code.find({"?"}, question + 1) < colon || code.find({","}) < code.size() ||
        Traits(code, outline_).divides || !is_steady(code.slice(0, question))) {
      return Slope::other;
    }
    const Slope first = of(code.slice(question + 1, colon)), second = of(code.slice(colon + 1));
    const Slope steepest = std::max(first, second);
    if (steepest == Slope::flat || steepest == Slope::other) return Slope::other;
    if (sort_of_value(code, outline_) != Sort::whole) mark(code);
    return Slope::mostly;
  }

  /// For what has no binary + or - outside brackets.
  Slope of_term(const Code& code) {
    if (code.size() == 3 && code.text() == "threadIdx . x") return Slope::unit;
    if (const Variable* variable = code.variable(0); variable != nullptr && code.size() == 1) {
      if (marks_ != nullptr && variable->slope == Slope::mostly && marked_.insert(variable).second)
        of(variable->value());
      return variable->slope;
    }
    const auto is_whole = [&](const Code& type) {
      return outline_.sort_of(type) == Sort::whole && !type.mentions({"bool"});
    };
    if (code[0] == "(" && is_whole(code.inside(0))) return of(code.slice(code.next(0)));
    if (code.is(0, {"__cl", "std"}) && code[1] == "::" && code[3] != "::")
      return of_term(code.slice(2));

    const std::size_t open = code[0] == "(" ? 0 : code.after_angles(1);
    if (code[open] != "(" || code.next(open) != code.size()) return Slope::other;
    if (code.is(open - 1, {"min", "max"})) {
      const std::vector<Code> values = code.inside(open).list();
      return values.size() == 2 && compare(values[0], "<", values[1]) ? Slope::mostly
                                                                      : Slope::other;
    }
    const Code type = code[0] == "static_cast" ? code.slice(2, open - 1) : code.slice(0, open);
    return open == 0 || is_whole(type) ? of(code.inside(open)) : Slope::other;
  }

  const Outline& outline_;
  Marks* marks_;
  int depth_ = 0;
  // Each variable is followed once, as one that is named twice at each step would take forever.
  std::set<const Variable*> marked_;
  std::map<const Variable*, bool> steady_;
};

}  // namespace

Slope slope_of(const Code& code, const Outline& outline) {
  return Slopes(outline, nullptr).of(code);
}

void mark_rise(Variable& variable, const Outline& outline, Marks& marks) {
  Slopes slopes(outline, &marks);
  slopes.of(variable.mention());
  slopes.mark(variable.mention());
}

bool mark_steadiness(const Code& condition, const Outline& outline, Marks& marks) {
  const Traits traits(condition, outline);
  return traits.is_repeatable() && !traits.divides && !traits.names_quotient &&
         Slopes(outline, nullptr).is_steady(condition) &&
         Slopes(outline, &marks).is_steady(condition);
}

}  // namespace ktune::plugin::host::loops
