#include "frontend/host/loops/slopes.hpp"

#include <map>
#include <set>

#include "frontend/host/loops/print.hpp"
#include "frontend/host/loops/traits.hpp"

namespace ktune::detail::frontend::host {
namespace {

bool is_comparison(const Expression& code) {
  constexpr std::string_view signs[] = {"<", ">", "<=", ">=", "==", "!="};
  return code.op == Op::binary && std::ranges::count(signs, code.sign) > 0;
}

class Slopes {
 public:
  /// Without `marks`, a variable's own slope is taken on trust.
  explicit Slopes(Marks* marks) : marks_(marks) {}

  Slope of(const Expression& code) {
    if (!by_x(code)) return Slope::flat;
    const Nesting nesting(depth_);
    if (code.sort != Sort::whole) return Slope::other;
    switch (code.op) {
      case Op::index:
        return Slope::unit;
      case Op::variable:
        if (marks_ != nullptr && code.variable->slope == Slope::mostly &&
            marked_.insert(code.variable).second)
          of(code.variable->initialiser);
        return code.variable->slope;
      case Op::load:
      case Op::temporary:
      case Op::conversion:
        return of(code.operands[0]);
      case Op::binary:
        return of_sum(code);
      case Op::conditional:
        return of_conditional(code);
      case Op::extreme:
        return of_extreme(code);
      default:
        return Slope::other;
    }
  }

  bool is_steady(const Expression& code) {
    if (!by_x(code)) return true;
    const Nesting nesting(depth_);
    if (const Variable* variable = code.variable) {
      if (const auto known = steady_.find(variable); known != steady_.end()) return known->second;
      return steady_[variable] = is_steady(variable->initialiser);
    }
    if (is_comparison(code) && compare(code.operands[0], code.sign, code.operands[1])) return true;
    return code.op != Op::index && std::ranges::all_of(code.operands, [&](const Expression& each) {
             return is_steady(each);
           });
  }

  void mark(const Expression& value, const Expression& outcome = {Op::constant, "0"}) {
    if (marks_ == nullptr) return;
    Expression call = compose(Op::call, "::__ktune::mark(__x, $, $)", {value, outcome});
    const std::string text = print(call);
    const auto is_same = [&](const Expression& other) { return print(other) == text; };
    if (std::ranges::none_of(*marks_, is_same)) marks_->push_back(std::move(call));
  }

 private:
  static bool by_x(const Expression& code) { return Traits(code).by_x; }

  /// Whether a comparison has one side that is flat and one that rises.
  bool compare(const Expression& left, const std::string& sign, const Expression& right) {
    if (by_x(left) == by_x(right)) return false;
    const Expression* rising = by_x(left) ? &left : &right;
    // Rounding an integer to a real never makes it fall.
    if (rising->op == Op::conversion && rising->sort == Sort::real)
      rising = rising->operands.data();
    if (of(*rising) == Slope::other) return false;
    mark(*rising, sign == "==" || sign == "!="
                      ? compose(Op::other, "(($ < $) + 2 * ($ > $))", {left, right, left, right})
                      : compose(Op::other, "($ " + sign + " $)", {left, right}));
    return true;
  }

  Slope of_sum(const Expression& code) {
    const Expression &left = code.operands[0], &right = code.operands[1];
    if ((code.sign == "+" || code.sign == "-") && !by_x(right)) return of(left);
    return code.sign == "+" && !by_x(left) ? of(right) : Slope::other;
  }

  Slope of_conditional(const Expression& code) {
    // Marks are evaluated whichever arm is taken.
    if (Traits(code).has(effect::faults) || !is_steady(code.operands[0])) return Slope::other;
    const Slope first = of(code.operands[1]), second = of(code.operands[2]);
    const Slope steepest = std::max(first, second);
    return steepest == Slope::flat || steepest == Slope::other ? Slope::other : Slope::mostly;
  }

  Slope of_extreme(const Expression& code) {
    // min(int, unsigned) compares them as its result's type.
    const auto converted = [&](const Expression& value) {
      return compose(Op::conversion, "((" + code.type + ")$)", {value}, Sort::whole);
    };
    return compare(converted(code.operands[0]), "<", converted(code.operands[1])) ? Slope::mostly
                                                                                  : Slope::other;
  }

  Marks* marks_;
  int depth_ = 0;
  // Each variable is followed once, as one that is named twice at each step would take forever.
  std::set<const Variable*> marked_;
  std::map<const Variable*, bool> steady_;
};

}  // namespace

Slope slope_of(const Expression& code) { return Slopes(nullptr).of(code); }

void mark_rise(Variable& variable, Marks& marks) {
  Slopes slopes(&marks);
  slopes.of(variable.value());
  slopes.mark(variable.value());
}

bool mark_steadiness(const Expression& condition, Marks& marks) {
  const Traits traits(condition);
  return traits.is_repeatable() && !traits.has(effect::faults) && !traits.names_quotient &&
         Slopes(nullptr).is_steady(condition) && Slopes(&marks).is_steady(condition);
}

}  // namespace ktune::detail::frontend::host
