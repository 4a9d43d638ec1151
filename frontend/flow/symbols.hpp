#pragma once

// What is known of a number without running the kernel: a polynomial over atoms.

#include <array>
#include <bitset>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace ktune::detail::frontend {

/// What a value depends on. A source is a parameter, an array, or a variable that a loop changes.
/// Each has a bit in the lower half, and another in the upper for where its sign matters too.
using Taint = std::bitset<512>;

namespace taint {
// The first three have one bit for each axis.
inline constexpr std::size_t thread = 0;
inline constexpr std::size_t block = 3;
inline constexpr std::size_t grid_size = 6;
inline constexpr std::size_t block_size = 9;
inline constexpr std::size_t shuffled = 10;
inline constexpr std::size_t first_source = 11;
inline constexpr std::size_t half = 256;

inline constexpr Taint threads{0b111};
inline constexpr Taint blocks{0b111'000};
inline constexpr Taint indices{0b111'111};
inline constexpr Taint grid_sizes{0b111'000'000};
inline constexpr Taint built_in{(1U << first_source) - 1};

inline Taint of_source(std::size_t bit) { return Taint().set(bit).set(bit + half); }
inline Taint without_signs(const Taint& all) { return all << half >> half; }
}  // namespace taint

/// A set of axes, or with the three bits above them, of thread and block indices.
using Axes = unsigned;
inline constexpr Axes all_axes = 0b111;
/// As a fourth axis: a thread's number in its block, and the number of threads.
inline constexpr unsigned linear_axis = 3;

/// The atoms of a product, in order.
using Monomial = std::vector<int>;
/// No factor is 0.
using Polynomial = std::map<Monomial, std::int64_t>;

Polynomial constant(std::int64_t number);
std::optional<std::int64_t> as_constant(const Polynomial& polynomial);
/// What is left of `whole` without the atoms of `part`, if it has them all.
std::optional<Monomial> divided(const Monomial& whole, const Monomial& part);

struct Atom {
  enum class Kind : std::uint8_t {
    thread,
    block,
    block_size,
    grid_size,
    counter,   ///< How often a loop has gone round.
    quotient,  ///< Of its two parts, as are the next three.
    remainder,
    minimum,
    maximum,
    between,  ///< Anything from the least to the greatest of its parts.
    other,    ///< Made of its parts in some way, or read from memory.
  };

  Kind kind = Kind::other;
  unsigned axis = 0;
  std::vector<Polynomial> parts;
  Taint taint;
  Axes grows = 0;             ///< The thread and block indices with which it grows without a bound.
  bool is_index = false;      ///< It comes from an index or a counter, and not by way of memory.
  bool is_geometric = false;  ///< A loop halves or doubles it.
  // For a counter:
  bool starts_at_thread = false;
  std::int64_t trips = 0;  ///< 0 if not constant.
};

/// The atoms of one kernel, and arithmetic on them. What grows too large becomes one atom.
class Symbols {
 public:
  Symbols();

  const Atom& operator[](int atom) const { return atoms_[atom]; }
  Atom& operator[](int atom) { return atoms_[atom]; }
  /// One of the first four kinds.
  static int id_of(Atom::Kind kind, unsigned axis) {
    return static_cast<int>(kind) * 4 + static_cast<int>(axis);
  }
  static Polynomial built_in(Atom::Kind kind, unsigned axis) { return {{{id_of(kind, axis)}, 1}}; }
  /// The atom that the polynomial is nothing but, or null.
  const Atom* sole_atom(const Polynomial& polynomial) const;

  Polynomial add(Atom atom);
  Polynomial unknown(const Taint& taint) { return add({.taint = taint}); }
  /// An atom that has all that its parts depend on.
  Atom made_of(Atom::Kind kind, std::vector<Polynomial> parts) const;
  Polynomial mixed(std::vector<Polynomial> parts);
  /// The same atom for the same field of the same structure.
  Polynomial field(const Polynomial& whole, std::string_view name);

  Polynomial sum(Polynomial a, const Polynomial& b, std::int64_t times = 1);
  Polynomial difference(const Polynomial& a, const Polynomial& b) { return sum(a, b, -1); }
  Polynomial product(const Polynomial& a, const Polynomial& b);
  /// A quotient, remainder, minimum or maximum.
  Polynomial apply(Atom::Kind kind, const Polynomial& a, const Polynomial& b);
  Polynomial masked(const Polynomial& a, const Polynomial& b);
  /// With x + y * blockDim.x and its like written as the index of the linear axis.
  Polynomial linearized(Polynomial polynomial) const;

  Taint taint_of(const Monomial& monomial) const;
  Taint taint_of(const Polynomial& polynomial) const;
  Axes growth_of(const Monomial& monomial) const;
  Axes growth_of(const Polynomial& polynomial) const;
  bool is_index(const Polynomial& polynomial) const;
  /// Calls `visit` for it and for each polynomial inside its atoms, up to a bound.
  void each_part(const Polynomial& polynomial,
                 const std::function<void(const Polynomial&)>& visit) const;

 private:
  std::deque<Atom> atoms_;
  std::map<std::tuple<Atom::Kind, Polynomial, Polynomial>, Polynomial> applied_;
  std::map<std::pair<Polynomial, std::string_view>, Polynomial> fields_;
};

}  // namespace ktune::detail::frontend
