#pragma once

// The launches that a configuration is known to suit.

#include <cmath>
#include <ktune/function.hpp>
#include <optional>
#include <string>
#include <vector>

namespace ktune::detail {

/// Holds any scalar exactly. It is NaN for what is not known.
using Number = long double;
inline constexpr Number unknown_number = NAN;

/// Something that a launch tells without its buffers being read.
struct Quantity {
  enum class Kind : std::uint8_t {
    axis,    ///< The range's extent.
    number,  ///< A scalar argument, or a field of a structure that is one.
    /// -1 if it is null, or the number from 1 of the first other argument at its address, or 0.5 if
    /// another overlaps it, or else 0.
    buffer,
    /// How many bytes a buffer starts after the nearest argument that it overlaps. It is not known
    /// if there is none.
    distance,
    addresses,  ///< Those of all the buffers, ORed together.
    launches,   ///< How many a step makes, of one kernel or of all.
    overlaps,   ///< How many pairs of a step's buffers share memory.
  };

  std::string name;  ///< "range_x", "k", "p.rows"
  Kind kind = Kind::number;
  std::uint32_t index = 0;  ///< Of the axis or the flat parameter.
  Scalar scalar = Scalar::int64;
  bool shares_uses = false;    ///< As its flat parameter does.
  int kernel = -1;             ///< In a step: whose launches it is of, unless it is the step's own.
  bool has_addresses = false;  ///< The device's buffers are no mere handles.

  /// The arguments are a flat list. Allocates nothing.
  Number in(const Range& range, Arguments arguments) const;
  Number in(const Values& by_name) const;
  /// The `distance` of this buffer. It has no name.
  Quantity distance() const {
    return {{}, Kind::distance, index, scalar, false, kernel, has_addresses};
  }
  /// The number as a record has it.
  Value value_of(Number number) const;
};

/// Whether two buffers are known to share memory.
bool share_memory(const Argument& a, const Argument& b, bool has_addresses);

/// The three axes, those of the flat parameters in order, and the addresses.
std::vector<Quantity> quantities_of(const Signature& signature, bool has_addresses = false);

/// One condition of a scope. It refers to quantities by their places in such a list.
struct Clause {
  enum class Relation : std::uint8_t {
    equal,
    at_most,
    at_least,
    multiple_of,
    power_of_two,
    equal_to_other,
    below_other,
    is_other,          ///< Two buffers start at one address.
    is_apart,          ///< No other buffer is known to overlap it.
    overlaps_only_at,  ///< The same, unless the nearest starts so many bytes before it.
    is_given,
    is_null,
  };

  std::size_t subject = 0;
  Relation relation = Relation::equal;
  Number operand = 0;
  std::size_t other = 0;

  friend bool operator==(const Clause&, const Clause&) = default;

  bool compares_two() const {
    return relation == Relation::equal_to_other || relation == Relation::below_other;
  }
  /// What is not known meets no clause, but buffers are taken to suit, unless two must be one.
  /// `read` gives a quantity's value.
  template <class Read>
  bool holds(const std::vector<Quantity>& quantities, const Read& read) const {
    if (relation == Relation::overlaps_only_at)
      return holds_for(read(quantities[subject].distance()), 0);
    return holds_for(read(quantities[subject]),
                     compares_two() ? read(quantities[other]) : quantities[other].index + 1);
  }
  bool holds_for(Number value, Number other_value) const;
  /// "k % 8 == 0"
  std::string text(const std::vector<Quantity>& quantities) const;
  /// Empty if it means nothing for this kernel.
  static std::optional<Clause> parse(const std::string& text,
                                     const std::vector<Quantity>& quantities);
};

/// All the clauses of some records' scopes. A set of them is a mask of bits.
struct Clauses {
  std::vector<Quantity> quantities;
  std::vector<Clause> all;

  friend bool operator==(const Clauses& a, const Clauses& b) { return a.all == b.all; }

  /// The scope's set. Empty if it means nothing here, or there is no bit left for it.
  std::optional<std::uint64_t> add(const std::vector<std::string>& scope);

  template <class Read>
  std::uint64_t holding(const Read& read) const {
    std::uint64_t set = 0;
    for (std::size_t i = 0; i < all.size(); ++i)
      set |= static_cast<std::uint64_t>(all[i].holds(quantities, read)) << i;
    return set;
  }
};

/// Whether a launch with these values, by name, is known to lie outside the scope.
bool excludes(const std::vector<std::string>& scope, const std::vector<Quantity>& quantities,
              const Values& launch);

}  // namespace ktune::detail
