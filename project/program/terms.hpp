#pragma once

// Working with terms, as a manifest's expressions would.

#include <functional>
#include <ktune/value.hpp>

#include "core/work/source/launch_reading.hpp"

namespace ktune::detail {

using TermTest = std::function<bool(const Term&)>;

/// Whether the term or any part of it passes.
bool has_part(const Term& term, const TermTest& test);
bool has_name(const Term& term, std::string_view name);
/// Calls `visit` with the term and all its parts.
void for_each_part(const Term& term, const std::function<void(const Term&)>& visit);
/// Replaces the outermost parts for which `replace` has something, and works out what is then made
/// of numbers alone.
Term rewritten(const Term& term, const std::function<std::optional<Term>(const Term&)>& replace);
Term with_values(const Term& term, const Values& values);
/// What the term divides by, to any depth.
std::vector<Term> divisors_in(const Term& term);

Term product(Term a, Term b);
Term quotient_rounded_up(const Term& dividend, const Term& divisor);

/// Conditions under which the term is what it is with the present values, whatever its leaves are.
/// They have no leaves themselves. `sizes` are typical values of its other names.
std::vector<Term> conditions_to_keep(const Term& term, const Values& present, const Values& sizes);

/// The term must have no leaves.
std::string text_of(const Term& term);
/// Likewise, as host code would have it.
std::string as_cpp(const Term& term);
/// Empty if it has a leaf or another name, or no whole value.
std::optional<std::int64_t> value_of(const Term& term, const Values& values = {});

/// The least and the greatest value of the name for which the term has that result, if the term
/// never falls as the name rises.
std::optional<std::pair<std::int64_t, std::int64_t>> solve_for(const std::string& name,
                                                               const Term& term, Values others,
                                                               std::int64_t result);
/// The one in that range that has the most factors of two.
std::int64_t roundest_in(std::pair<std::int64_t, std::int64_t> range);

}  // namespace ktune::detail
