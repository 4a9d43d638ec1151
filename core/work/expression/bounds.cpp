#include "core/work/expression/bounds.hpp"

#include <algorithm>
#include <cmath>

#include "core/work/expression/builtins.hpp"
#include "core/work/expression/interval_arithmetic.hpp"

namespace ktune::detail {
namespace expr {
namespace {

/// One evaluation of a tree on intervals. What it cannot follow may be anything.
class IntervalEvaluator {
 public:
  IntervalEvaluator(const Syntax& syntax, const BoundsOfName& names)
      : names_(names), locals_(syntax.slots) {}

  Truth truth(const Node& node) {
    if (node.kind == Node::Kind::negation) return opposite(truth(node.children[0]));
    if (node.kind == Node::Kind::comparison) return comparison(node);
    if (node.kind != Node::Kind::conjunction && node.kind != Node::Kind::disjunction)
      return compare_intervals(Operator::not_equal, value(node), Bounds());
    const bool is_or = node.kind == Node::Kind::disjunction;
    Truth all{true, false};
    for (const Node& child : node.children)
      all = both(all, is_or ? opposite(truth(child)) : truth(child));
    return is_or ? opposite(all) : all;
  }

 private:
  using Intervals = std::optional<std::vector<Interval>>;

  static Truth opposite(Truth a) { return {a.may_be_false, a.may_be_true}; }
  static Truth both(Truth a, Truth b) {
    return {a.may_be_true && b.may_be_true, a.may_be_false || b.may_be_false};
  }
  static Interval constant(Datum datum) {
    if (!datum.is_number()) return std::nullopt;
    return interval_between(datum.number(), datum.number(), datum.is_whole());
  }

  Interval value(const Node& node) {
    if (!spend(1)) return std::nullopt;
    switch (node.kind) {
      case Node::Kind::constant:
        return constant(node.constant);
      case Node::Kind::name:
        return names_(node.token);
      case Node::Kind::local:
        return locals_[node.slot];
      case Node::Kind::chain: {
        Interval result = value(node.children[0]);
        for (const Node& operand : std::span(node.children).subspan(1))
          result = calculate_interval(operand.joint, result, value(operand));
        return result;
      }
      case Node::Kind::sign:
        if (node.token == "+") return value(node.children[0]);
        return calculate_interval(Operator::subtract, node.token == "~" ? Bounds{-1, -1} : Bounds(),
                                  value(node.children[0]));
      case Node::Kind::comparison:
      case Node::Kind::negation: {
        const Truth test = truth(node);
        return Bounds{test.may_be_false ? 0.0 : 1.0, test.may_be_true ? 1.0 : 0.0};
      }
      case Node::Kind::conditional: {
        const Truth test = truth(node.children[1]);
        if (test.may_be_true != test.may_be_false)
          return value(node.children[test.may_be_true ? 0 : 2]);
        return either(value(node.children[0]), value(node.children[2]));
      }
      case Node::Kind::call:
        return call(node);
      default:
        return std::nullopt;
    }
  }

  Truth comparison(const Node& node) {
    Truth all{true, false};
    Interval left = value(node.children[0]);
    for (const Node& operand : std::span(node.children).subspan(1)) {
      if (operand.joint == Operator::in || operand.joint == Operator::not_in) {
        const Truth lacks = is_absent(left, items(operand));
        all = both(all, operand.joint == Operator::in ? opposite(lacks) : lacks);
        left.reset();
      } else {
        const Interval right = value(operand);
        all = both(all, compare_intervals(operand.joint, left, right));
        left = right;
      }
    }
    return all;
  }

  static Truth is_absent(const Interval& wanted, const Intervals& list) {
    if (!list) return {};
    Truth all{true, false};
    for (const Interval& item : *list)
      all = both(all, compare_intervals(Operator::not_equal, wanted, item));
    return all;
  }

  /// Of a list that is written out, or of one loop over such a list.
  Intervals items(const Node& node) {
    std::vector<Interval> found;
    if (node.kind == Node::Kind::constant && node.constant.has_items()) {
      if (!spend(node.constant.size)) return std::nullopt;
      std::ranges::transform(node.constant.items(), std::back_inserter(found), constant);
      return found;
    }
    if (node.kind == Node::Kind::list || node.kind == Node::Kind::tuple) return values(node);
    const bool loops = node.kind == Node::Kind::generator || node.kind == Node::Kind::comprehension;
    if (!loops || node.children.size() != 2) return std::nullopt;
    const Node& target = node.children[1].children[0];
    Intervals list = items(node.children[1].children.back());
    if (!list || target.kind != Node::Kind::local) return std::nullopt;
    for (Interval& item : *list) {
      locals_[target.slot] = item;
      item = value(node.children[0]);
    }
    return list;
  }

  Intervals values(const Node& node) {
    if (!spend(node.children.size())) return std::nullopt;
    std::vector<Interval> found;
    found.reserve(node.children.size());
    for (const Node& child : node.children) found.push_back(value(child));
    return found;
  }

  Interval call(const Node& node) {
    const std::string_view name = node.builtin->name;
    const std::size_t count = node.children.size();
    if (name == "pow" && count == 2)
      return calculate_interval(Operator::power, value(node.children[0]), value(node.children[1]));
    if (name == "min" || name == "max")
      return extreme(name == "min", count == 1 ? items(node.children[0]) : values(node));
    if (name == "sum") {
      const Intervals terms = items(node.children[0]);
      if (!terms) return std::nullopt;
      Interval total = count == 2 ? value(node.children[1]) : Bounds();
      for (const Interval& term : *terms) total = calculate_interval(Operator::add, total, term);
      return total;
    }
    const Interval operand = count == 1 ? value(node.children[0]) : std::nullopt;
    return operand ? function(name, *operand) : std::nullopt;
  }

  static Interval extreme(bool is_least, const Intervals& list) {
    if (!list || list->empty()) return std::nullopt;
    const auto pick = [&](double a, double b) {
      return is_least ? std::min(a, b) : std::max(a, b);
    };
    Interval best = list->front();
    for (const Interval& item : *list) {
      if (!item || !best) return std::nullopt;
      best = Bounds{pick(best->low, item->low), pick(best->high, item->high),
                    best->is_whole && item->is_whole};
    }
    return best;
  }

  static Interval function(std::string_view name, const Bounds& x) {
    if (name == "abs") return absolute_interval(x);
    if (name == "float") return x;
    if (name == "int") return Bounds{std::trunc(x.low), std::trunc(x.high)};
    if (name == "ceil") return Bounds{std::ceil(x.low), std::ceil(x.high)};
    if (name == "floor") return Bounds{std::floor(x.low), std::floor(x.high)};
    if (name == "round") return Bounds{std::floor(x.low), std::ceil(x.high)};
    if (name == "sqrt") return interval_between(std::sqrt(x.low), std::sqrt(x.high), false);
    if (name == "log2") return interval_between(std::log2(x.low), std::log2(x.high), false);
    return std::nullopt;
  }

  bool spend(std::size_t steps) {
    steps_left_ -= std::min(steps, steps_left_);
    return steps_left_ != 0;
  }

  const BoundsOfName& names_;
  std::vector<Interval> locals_;
  std::size_t steps_left_ = 20'000;
};

}  // namespace

bool may_hold(const Syntax& syntax, const BoundsOfName& names) {
  return IntervalEvaluator(syntax, names).truth(syntax.root).may_be_true;
}

}  // namespace expr

std::optional<Bounds> bounds_of(std::span<const Value> values) {
  std::optional<Bounds> all;
  for (const Value& value : values) {
    if (std::holds_alternative<std::string>(value.variant())) return std::nullopt;
    const expr::Interval own = expr::interval_between(
        value.real(), value.real(), !std::holds_alternative<double>(value.variant()));
    if (!own) return std::nullopt;
    all = all ? expr::either(all, own) : own;
  }
  return all;
}

}  // namespace ktune::detail
