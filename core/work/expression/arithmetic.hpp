#pragma once

#include <compare>

#include "core/work/expression/syntax.hpp"

// Python's arithmetic, except that integers have 64 bits. Every function throws Fault.

namespace ktune::detail::expr {

__extension__ using Wide = __int128;

/// Throws unless the value fits in 64 bits.
std::int64_t narrow(Wide value);

/// Drops the fraction. Throws unless the rest fits in 64 bits.
std::int64_t truncate(double value);

/// A binary operator on two numbers.
Datum calculate(Operator op, Datum left, Datum right);

/// Prefix '+', '-' or '~'.
Datum apply_sign(char sign, Datum operand);

/// Exact, even between a large integer and a real number.
std::partial_ordering compare_numbers(Datum left, Datum right);

/// round(number, digits): ties go to the even neighbour.
Datum round_to(Datum number, std::int64_t digits);

/// pow(base, exponent, modulus)
std::int64_t modular_power(std::int64_t base, std::int64_t exponent, std::int64_t modulus);

}  // namespace ktune::detail::expr
