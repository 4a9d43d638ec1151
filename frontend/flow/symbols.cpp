#include "frontend/flow/symbols.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace ktune::detail::frontend {
namespace {

constexpr std::size_t most_terms = 32;
constexpr std::size_t highest_degree = 6;
constexpr std::size_t most_parts = 64;
/// Far enough from overflow that no sum or negation needs a check.
constexpr std::int64_t largest_factor = std::int64_t{1} << 48;
/// A larger mask rounds a number, and does not bound it.
constexpr std::int64_t largest_mask = (1 << 24) - 1;

bool add_term(Polynomial& to, const Monomial& monomial, std::int64_t a, std::int64_t b) {
  std::int64_t factor = 0;
  if (__builtin_mul_overflow(a, b, &factor) || factor > largest_factor || factor < -largest_factor)
    return false;
  factor = to[monomial] += factor;
  if (factor == 0) to.erase(monomial);
  return std::abs(factor) <= largest_factor && monomial.size() <= highest_degree;
}

Monomial joined(Monomial a, const Monomial& b) {
  a.insert(a.end(), b.begin(), b.end());
  std::ranges::sort(a);
  return a;
}

}  // namespace

Polynomial constant(std::int64_t number) {
  if (number == 0) return {};
  return {{Monomial(), std::clamp(number, -largest_factor, largest_factor)}};
}

std::optional<std::int64_t> as_constant(const Polynomial& polynomial) {
  if (polynomial.empty()) return 0;
  if (polynomial.size() > 1 || !polynomial.begin()->first.empty()) return std::nullopt;
  return polynomial.begin()->second;
}

std::optional<Monomial> divided(const Monomial& whole, const Monomial& part) {
  if (!std::ranges::includes(whole, part)) return std::nullopt;
  Monomial rest;
  std::ranges::set_difference(whole, part, std::back_inserter(rest));
  return rest;
}

Symbols::Symbols() {
  using enum Atom::Kind;
  for (const Atom::Kind kind : {thread, block, block_size, grid_size}) {
    for (unsigned axis = 0; axis <= linear_axis; ++axis) {
      const Axes axes = axis == linear_axis ? all_axes : 1U << axis;
      Atom& atom = atoms_.emplace_back(Atom{kind, axis});
      atom.is_index = kind == thread || kind == block;
      atom.grows = kind == thread ? axes : kind == block ? axes << taint::block : 0;
      atom.taint = atom.is_index       ? atom.grows
                   : kind == grid_size ? axes << taint::grid_size
                                       : 1U << taint::block_size;
    }
  }
}

const Atom* Symbols::sole_atom(const Polynomial& polynomial) const {
  if (polynomial.size() != 1) return nullptr;
  const auto& [monomial, factor] = *polynomial.begin();
  return factor == 1 && monomial.size() == 1 ? &atoms_[monomial[0]] : nullptr;
}

Polynomial Symbols::add(Atom atom) {
  atoms_.push_back(std::move(atom));
  return {{{static_cast<int>(atoms_.size() - 1)}, 1}};
}

Atom Symbols::made_of(Atom::Kind kind, std::vector<Polynomial> parts) const {
  Atom atom{kind, 0, std::move(parts)};
  for (const Polynomial& part : atom.parts) {
    atom.taint |= taint_of(part);
    atom.grows |= growth_of(part);
    atom.is_index = atom.is_index || is_index(part);
  }
  return atom;
}

Polynomial Symbols::mixed(std::vector<Polynomial> parts) {
  return add(made_of(Atom::Kind::other, std::move(parts)));
}

Polynomial Symbols::field(const Polynomial& whole, std::string_view name) {
  const auto [known, is_new] = fields_.try_emplace({whole, name});
  if (is_new) known->second = mixed({whole});
  return known->second;
}

Polynomial Symbols::sum(Polynomial a, const Polynomial& b, std::int64_t times) {
  for (const auto& [monomial, factor] : b) {
    if (!add_term(a, monomial, factor, times) || a.size() > most_terms) return mixed({a, b});
  }
  return a;
}

Polynomial Symbols::product(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  for (const auto& [left, first] : a) {
    for (const auto& [right, second] : b) {
      if (!add_term(result, joined(left, right), first, second) || result.size() > most_terms)
        return mixed({a, b});
    }
  }
  return result;
}

Polynomial Symbols::apply(Atom::Kind kind, const Polynomial& a, const Polynomial& b) {
  using enum Atom::Kind;
  const auto left = as_constant(a);
  const auto right = as_constant(b);
  if (left && right && (kind == minimum || kind == maximum))
    return constant(kind == minimum ? std::min(*left, *right) : std::max(*left, *right));
  if (left && right && *right != 0)
    return constant(kind == quotient ? *left / *right : *left % *right);
  if (kind == quotient && right && *right != 0 &&
      std::ranges::all_of(a, [&](const auto& term) { return term.second % *right == 0; })) {
    Polynomial whole = a;
    for (auto& [monomial, factor] : whole) factor /= *right;
    return whole;
  }
  const auto [known, is_new] = applied_.try_emplace({kind, a, b});
  if (!is_new) return known->second;
  Atom atom = made_of(kind, {a, b});
  if (kind == quotient) atom.grows = growth_of(a);
  if (kind == remainder || kind == minimum) atom.grows = growth_of(a) & growth_of(b);
  return known->second = add(std::move(atom));
}

Polynomial Symbols::masked(const Polynomial& a, const Polynomial& b) {
  const auto mask = as_constant(b);
  if (const auto left = as_constant(a)) return mask ? constant(*left & *mask) : masked(b, a);
  if (mask && (*mask < 0 || *mask > largest_mask)) return mixed({a});
  if (mask && std::has_single_bit(static_cast<std::uint64_t>(*mask + 1)) &&
      (taint_of(a) & ~taint::built_in).none())
    return apply(Atom::Kind::remainder, a, constant(*mask + 1));
  Atom atom = made_of(Atom::Kind::other, {a, b});
  atom.grows = growth_of(a) & growth_of(b);
  if (mask) {
    atom.kind = Atom::Kind::between;
    atom.parts = {{}, b};
    atom.taint &= taint::built_in;
  }
  return add(std::move(atom));
}

Polynomial Symbols::linearized(Polynomial polynomial) const {
  const auto thread = [](unsigned axis) { return id_of(Atom::Kind::thread, axis); };
  const auto size = [](unsigned axis) { return id_of(Atom::Kind::block_size, axis); };
  for (const auto& [monomial, factor] : Polynomial(polynomial)) {
    const auto rest = divided(monomial, {thread(1), size(0)});
    if (!rest) continue;
    const auto x = polynomial.find(joined(*rest, {thread(0)}));
    if (x == polynomial.end() || x->second != factor) continue;
    polynomial.erase(x);
    polynomial.erase(monomial);
    polynomial.erase(joined(*rest, {thread(2), size(0), size(1)}));
    polynomial[joined(*rest, {thread(linear_axis)})] = factor;
  }
  return polynomial;
}

Taint Symbols::taint_of(const Monomial& monomial) const {
  Taint all;
  bool is_stride = false;
  for (const int atom : monomial) {
    all |= atoms_[atom].taint;
    is_stride = is_stride || atoms_[atom].kind == Atom::Kind::counter;
  }
  // A loop that strides by the grid does the same work with any grid.
  return is_stride ? all & ~taint::grid_sizes : all;
}

Taint Symbols::taint_of(const Polynomial& polynomial) const {
  Taint all;
  for (const auto& [monomial, factor] : polynomial) all |= taint_of(monomial);
  return all;
}

Axes Symbols::growth_of(const Monomial& monomial) const {
  Axes all = 0;
  for (const int atom : monomial) all |= atoms_[atom].grows;
  return all;
}

Axes Symbols::growth_of(const Polynomial& polynomial) const {
  Axes all = 0;
  for (const auto& [monomial, factor] : polynomial) all |= growth_of(monomial);
  return all;
}

bool Symbols::is_index(const Polynomial& polynomial) const {
  return std::ranges::any_of(polynomial, [&](const auto& term) {
    return std::ranges::any_of(term.first, [&](int atom) { return atoms_[atom].is_index; });
  });
}

void Symbols::each_part(const Polynomial& polynomial,
                        const std::function<void(const Polynomial&)>& visit) const {
  std::vector<const Polynomial*> found{&polynomial};
  std::set<int> seen;
  for (std::size_t next = 0; next < std::min(found.size(), most_parts); ++next) {
    visit(*found[next]);
    for (const auto& [monomial, factor] : *found[next]) {
      for (const int atom : monomial) {
        if (!atoms_[atom].is_index || !seen.insert(atom).second) continue;
        for (const Polynomial& part : atoms_[atom].parts) found.push_back(&part);
      }
    }
  }
}

}  // namespace ktune::detail::frontend
