// The part of Interpreter that knows what a condition tells, and joins what branches leave.

#include "base/text.hpp"
#include "frontend/flow/interpreter.hpp"

namespace ktune::detail::frontend {
namespace {

Guards both(Guards a, const Guards& b) {
  for (const int guard : b) add_once(a, guard);
  return a;
}

Guards only_in(Guards a, const Guards& b) {
  std::erase_if(a, [&](int guard) { return contains(b, guard); });
  return a;
}

/// In y * width + x < n, an x beyond its row passes for one of the next.
Axes wrapping_axes(const Symbols& symbols, const Polynomial& negative) {
  Axes wrapping = 0;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const auto own = negative.find({Symbols::id_of(Atom::Kind::thread, axis)});
    if (own == negative.end()) continue;
    bool has_block = false;
    bool has_rows = false;
    for (const auto& [monomial, factor] : negative) {
      const Axes grows = symbols.growth_of(monomial);
      has_block = has_block || (grows & 1U << (taint::block + axis)) != 0;
      has_rows = has_rows || (factor > 0 && (grows & all_axes & ~(1U << axis)) != 0 &&
                              (monomial.size() > 1 || factor > own->second) &&
                              !symbols.taint_of(monomial)[taint::block_size]);
    }
    if (has_block && has_rows) wrapping |= 1U << axis;
  }
  return wrapping;
}

void find_cover(const Symbols& symbols, const Polynomial& negative, Guard& guard) {
  Axes rising = 0;
  Axes falling = 0;
  Axes scaled_blocks = 0;
  for (const auto& [monomial, factor] : negative) {
    const Axes grows = symbols.growth_of(monomial);
    (factor > 0 ? rising : falling) |= grows;
    if (factor > 1 || (factor > 0 && monomial.size() > 1)) scaled_blocks |= grows >> taint::block;
    // The size of the grid is rounded up with it.
    if (factor < 0)
      falling |= static_cast<Axes>(
          ((symbols.taint_of(monomial) & taint::grid_sizes) >> taint::grid_size).to_ulong());
  }
  // Where a block starts says nothing of where its threads end.
  if ((rising & all_axes) == 0) scaled_blocks = 0;
  const Axes open = (falling & all_axes) | wrapping_axes(symbols, negative);
  guard.covers_in_block = (rising | scaled_blocks) & all_axes & ~open;
  if (guard.is_equality || (guard.taint & taint::blocks).any())
    guard.covers = guard.covers_in_block;
}

/// The argument or the data that a number is, or is the remainder of.
Taint source_of(const Symbols& symbols, const Polynomial& number) {
  const Atom* atom = symbols.sole_atom(number);
  if (atom == nullptr) return {};
  if (atom->kind == Atom::Kind::remainder)
    return symbols.taint_of(atom->parts[0]) & ~symbols.taint_of(atom->parts[1]);
  return atom->parts.empty() && !atom->is_index ? atom->taint : Taint();
}

}  // namespace

int Interpreter::add_guard(Guard guard) {
  flow_.guards.push_back(std::move(guard));
  return static_cast<int>(flow_.guards.size() - 1);
}

Guards Interpreter::below_zero(const Polynomial& difference, bool is_equality, int depth) {
  Guard guard{difference, is_equality, symbols_.taint_of(difference)};
  find_cover(symbols_, difference, guard);
  Guards found{add_guard(std::move(guard))};
  // What is below a minimum is below both of its parts.
  for (const auto& [monomial, factor] : difference) {
    if (monomial.size() != 1 || depth > 1) continue;
    const Atom& atom = symbols_[monomial[0]];
    if (atom.kind != (factor < 0 ? Atom::Kind::minimum : Atom::Kind::maximum)) continue;
    Polynomial rest = difference;
    rest.erase(monomial);
    for (const Polynomial& part : atom.parts)
      found = both(found, below_zero(symbols_.sum(rest, part, factor), false, depth + 1));
  }
  return found;
}

Symbolic Interpreter::compare(Operator kind, const Symbolic& a, const Symbolic& b, bool is_whole) {
  if (kind == clang::BO_GT) return compare(clang::BO_LT, b, a, is_whole);
  if (kind == clang::BO_GE) return compare(clang::BO_LE, b, a, is_whole);
  const Polynomial excess = symbols_.difference(a.number, b.number);
  const bool is_pointer =
      !a.objects.empty() || !b.objects.empty() || a.slot != nullptr || b.slot != nullptr;
  if (const auto known = as_constant(excess); known && is_whole && !is_pointer) {
    const bool holds = kind == clang::BO_LT   ? *known < 0
                       : kind == clang::BO_LE ? *known <= 0
                                              : (*known == 0) == (kind == clang::BO_EQ);
    return {constant(holds ? 1 : 0)};
  }
  const Taint all = taint_of(a) | taint_of(b);
  Symbolic result{
      symbols_.add({.kind = Atom::Kind::between, .parts = {{}, constant(1)}, .taint = all})};
  result.if_true = result.if_false = {add_guard({.taint = all})};
  if (!is_whole || as_constant(excess)) return result;
  flow_.compared.push_back({taint_of(a), taint_of(b)});
  for (const auto& [tested, limit] : {std::tie(a, b), std::tie(b, a)}) {
    const auto known = as_constant(limit.number);
    const bool is_order = kind == clang::BO_LT || kind == clang::BO_LE;
    if (known && !is_pointer && (*known == -1 || (*known == 0 && is_order)))
      flow_.used[Parameter::may_be_negative] |= source_of(symbols_, tested.number);
  }
  if (symbols_.is_index(excess)) flow_.used[Parameter::steers] |= all;
  const Polynomial lack = symbols_.difference({}, excess);
  const auto or_equal = [&](const Polynomial& each) { return symbols_.sum(each, constant(-1)); };
  if (kind == clang::BO_LT || kind == clang::BO_LE) {
    result.if_true = below_zero(kind == clang::BO_LT ? excess : or_equal(excess));
    result.if_false = below_zero(kind == clang::BO_LT ? or_equal(lack) : lack);
  } else {
    (kind == clang::BO_EQ ? result.if_true : result.if_false) =
        both(below_zero(or_equal(excess), true), below_zero(or_equal(lack), true));
  }
  return result;
}

Symbolic Interpreter::truth(const Symbolic& value) {
  if (!value.if_true.empty() || !value.if_false.empty()) return value;
  return compare(clang::BO_NE, value, {}, true);
}

Symbolic Interpreter::condition_of(const Expr* tested) {
  const Symbolic value = value_of(tested);
  // C has no conversion to bool in a condition.
  if (tested != nullptr) note_test(value, tested->getType());
  return truth(value);
}

void Interpreter::note_test(const Symbolic& value, clang::QualType type) {
  if (type.isNull() || !type->isPointerType()) return;
  for (const int object : value.objects) flow_.objects[object].is_tested = true;
}

Guards Interpreter::either(const Guards& a, const Guards& b) {
  const auto summary = [&](const Guards& guards) {
    Guard all;
    for (const int guard : guards) {
      all.taint |= flow_.guards[guard].taint;
      all.covers |= flow_.guards[guard].covers;
      all.covers_in_block |= flow_.guards[guard].covers_in_block;
    }
    return all;
  };
  const Guards only_a = only_in(a, b);
  const Guard left = summary(only_a);
  const Guard right = summary(only_in(b, a));
  Guards common = only_in(a, only_a);
  if ((left.covers_in_block & right.covers_in_block) != 0) {
    common.push_back(add_guard({.taint = left.taint | right.taint,
                                .covers = left.covers & right.covers,
                                .covers_in_block = left.covers_in_block & right.covers_in_block}));
  }
  return common;
}

void Interpreter::assume(const Symbolic& condition, bool holds) {
  const auto known = as_constant(condition.number);
  if (known && (*known != 0) != holds) state_.is_reached = false;
  state_.guards = both(state_.guards, holds ? condition.if_true : condition.if_false);
}

Symbolic Interpreter::choose(const Symbolic& a, const Guards& to_a, const Symbolic& b,
                             const Guards& to_b) {
  if (a == b) return a;
  const bool starts_as_a = a.slot != nullptr || b.slot == nullptr;
  Symbolic result = starts_as_a ? a : b;
  point_to_both(result, starts_as_a ? b : a);
  result.is_element = result.is_element || a.slot != b.slot;
  for (const int object : both(a.objects, b.objects)) add_once(result.objects, object);
  if (a.subscripts != b.subscripts) result.subscripts.clear();
  result.fields.clear();
  for (const Symbolic* side : {&a, &b}) {
    for (const auto& [field, held] : side->fields) {
      if (std::ranges::count(result.fields, field, [](const auto& each) { return each.first; }) ==
          0)
        result.fields.emplace_back(field,
                                   choose(field_of(a, field), to_a, field_of(b, field), to_b));
    }
  }
  const auto implied = [&](bool holds, Guards Symbolic::* guards) {
    const auto can = [&](const Symbolic& side) {
      const auto known = as_constant(side.number);
      return !known || (*known != 0) == holds || !side.objects.empty();
    };
    const Guards left = both(to_a, a.*guards);
    const Guards right = both(to_b, b.*guards);
    return !can(a) ? right : !can(b) ? left : either(left, right);
  };
  result.if_true = implied(true, &Symbolic::if_true);
  result.if_false = implied(false, &Symbolic::if_false);
  if (a.number == b.number) return result;

  Atom atom = symbols_.made_of(Atom::Kind::between, {a.number, b.number});
  atom.grows = 0;
  for (const auto& [side, other, guards] : {std::tie(a, b, to_a), std::tie(b, a, to_b)}) {
    Axes grows = symbols_.growth_of(side.number);
    for (const int each : guards) {
      const Guard& guard = flow_.guards[each];
      grows &= ~(guard.covers | guard.covers << taint::block);
      atom.taint |= guard.taint & taint::indices;
      if (!guard.negative || guard.is_equality || !atom.is_index) continue;
      // a < b ? a : b
      const Polynomial excess = symbols_.difference(side.number, other.number);
      if (!as_constant(excess) && as_constant(symbols_.difference(*guard.negative, excess)))
        atom.kind = Atom::Kind::minimum;
    }
    atom.grows |= grows;
  }
  result.number = atom.kind == Atom::Kind::minimum ? symbols_.apply(atom.kind, a.number, b.number)
                                                   : symbols_.add(std::move(atom));
  return result;
}

void Interpreter::join(State& into, const State& other) {
  if (!other.is_reached) return;
  if (!into.is_reached) {
    into = other;
    return;
  }
  spend(other.slots.size() / 8);
  const Guards to_own = only_in(into.guards, other.guards);
  const Guards to_other = only_in(other.guards, into.guards);
  for (const auto& [slot, value] : other.slots) {
    auto& own = into.slots.try_emplace(slot, value).first->second;
    if (own != value && spend())
      own = std::make_shared<Symbolic>(choose(*own, to_own, *value, to_other));
  }
  into.guards = either(into.guards, other.guards);
}

Symbolic Interpreter::branch(const Symbolic& condition, const std::function<Symbolic()>& then,
                             const std::function<Symbolic()>& otherwise) {
  State other = state_;
  assume(condition, true);
  const Symbolic first = state_.is_reached ? then() : Symbolic();
  std::swap(state_, other);
  assume(condition, false);
  const Symbolic second = state_.is_reached ? otherwise() : Symbolic();
  Symbolic result = !other.is_reached ? second
                    : !state_.is_reached
                        ? first
                        : choose(first, condition.if_true, second, condition.if_false);
  join(state_, other);
  return result;
}

}  // namespace ktune::detail::frontend
