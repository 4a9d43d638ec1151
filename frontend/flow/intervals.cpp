#include "frontend/flow/intervals.hpp"

#include <algorithm>

namespace ktune::detail::frontend {
namespace {

constexpr int deepest_atom = 6;

std::int64_t saturated(double number) {
  constexpr auto endless = static_cast<double>(Interval::endless);
  return static_cast<std::int64_t>(std::clamp(number, -endless, endless));
}

Interval times(Interval a, Interval b) {
  const auto corner = [](std::int64_t x, std::int64_t y) {
    return saturated(static_cast<double>(x) * static_cast<double>(y));
  };
  const auto [low, high] = std::minmax(
      {corner(a.low, b.low), corner(a.low, b.high), corner(a.high, b.low), corner(a.high, b.high)});
  return {low, high};
}

Interval plus(Interval a, Interval b) {
  constexpr std::int64_t far = Interval::endless / 2;
  return {std::min(a.low, b.low) < -far ? -Interval::endless : a.low + b.low,
          std::max(a.high, b.high) > far ? Interval::endless : a.high + b.high};
}

std::int64_t floor_of(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

}  // namespace

Intervals::Intervals(const Flow& flow, const Guards& guards, const Extents& block, bool is_attained)
    : symbols_(flow.symbols), block_(block) {
  for (const int guard : guards) {
    const Guard& each = flow.guards[guard];
    if (each.negative && (each.taint & taint::blocks).none())
      negatives_.push_back(symbols_.linearized(*each.negative));
  }
  for (const Polynomial& negative : negatives_) {
    is_reached_ = is_reached_ && plainly(negative).low < 0;
    for (const auto& [monomial, factor] : negative) {
      if (monomial.size() != 1) continue;
      Polynomial rest = negative;
      rest.erase(monomial);
      const std::int64_t least = plainly(rest).low;
      if (least < -Interval::endless / 2) continue;
      Interval own = of_atom(monomial[0], 0);
      const std::int64_t limit = floor_of(-1 - least, std::abs(factor));
      factor > 0 ? own.high = std::min(own.high, limit) : own.low = std::max(own.low, -limit);
      atoms_[monomial[0]] = own;
      is_reached_ = is_reached_ && !own.is_empty();
    }
  }
  is_attained_ = is_attained;
  std::erase_if(atoms_, [&](const auto& known) {
    const Atom::Kind kind = symbols_[known.first].kind;
    // Those that were worked out before their parts were narrowed are worked out again.
    return is_attained && kind != Atom::Kind::thread &&
           (kind >= Atom::Kind::minimum || !known.second.is_bounded());
  });
}

Interval Intervals::of_atom(int id, int depth) const {
  using enum Atom::Kind;
  if (const auto known = atoms_.find(id); known != atoms_.end()) return known->second;
  const Atom& atom = symbols_[id];
  if (atom.kind == thread) return {0, block_[atom.axis] - 1};
  if (atom.kind == block_size) return {block_[atom.axis], block_[atom.axis]};
  if (atom.kind == counter && atom.trips > 0) return {0, atom.trips - 1};
  const Interval unknown = is_attained_           ? Interval{0, 0}
                           : atom.kind <= counter ? Interval{.low = 0}
                                                  : Interval();
  if (atom.kind <= counter || atom.kind == other || depth > deepest_atom ||
      (is_attained_ && atom.kind == between))
    return unknown;
  const Interval a = plainly(symbols_.linearized(atom.parts[0]), depth + 1);
  const Interval b = plainly(symbols_.linearized(atom.parts[1]), depth + 1);
  if (atom.kind == minimum) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (atom.kind == maximum) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  if (atom.kind == between) return {std::min(a.low, b.low), std::max(a.high, b.high)};
  if (b.low < 1 || !b.is_bounded()) return unknown;
  if (atom.kind == remainder) return {0, a.low >= 0 ? std::min(a.high, b.high - 1) : b.high - 1};
  return a.is_bounded() ? Interval{std::min(a.low, a.low / b.high), a.high / b.low} : unknown;
}

Interval Intervals::plainly(const Polynomial& polynomial, int depth) const {
  Interval sum{0, 0};
  for (const auto& [monomial, factor] : polynomial) {
    Interval term{factor, factor};
    for (const int atom : monomial) term = times(term, of_atom(atom, depth));
    sum = plus(sum, term);
  }
  return sum;
}

Interval Intervals::of(const Polynomial& polynomial) const {
  if (!is_reached_) return {1, 0};
  const Polynomial linear = symbols_.linearized(polynomial);
  Interval found = plainly(linear);
  // An index that is a multiple of a guarded value and something more, as t + s is under t < s.
  for (const Polynomial& negative : negatives_) {
    const auto shared = std::ranges::find_if(negative, [&](const auto& term) {
      return !term.first.empty() && linear.contains(term.first) &&
             linear.at(term.first) % term.second == 0;
    });
    if (shared == negative.end()) continue;
    const std::int64_t scale = linear.at(shared->first) / shared->second;
    if (std::abs(scale) > 1024) continue;
    Polynomial rest = linear;
    for (const auto& [monomial, factor] : negative) rest[monomial] -= scale * factor;
    const Interval bound = plus(plainly(rest), {-scale, -scale});
    scale > 0 ? found.high = std::min(found.high, bound.high)
              : found.low = std::max(found.low, bound.low);
  }
  return found;
}

}  // namespace ktune::detail::frontend
