#pragma once

// How double, its literals and its kin are spelled in another precision. This goes token by token,
// on every branch of every #if, since the compiler must get the text with its macros intact.

#include <ktune/precision.hpp>
#include <map>
#include <optional>

#include "core/work/source/unit.hpp"
#include "frontend/outline.hpp"

namespace ktune::detail::frontend {

/// What takes the place of some whole tokens, whatever they would have become.
struct Replacement {
  std::size_t end = 0;
  std::string text;
};
/// By where they begin.
using Replacements = std::map<std::size_t, Replacement>;

/// The digits of M_PI and its kin, and of DBL_MAX and its kin, in double.
std::optional<std::string> standard_constant(std::string_view name);
/// "DBL_MAX" or "DBL_MIN" for a number that is one of those written out, else empty.
std::string_view limit_named_by(double value);
/// Whether it is __dadd_rn or another intrinsic that has a twin for float.
bool is_rounding_intrinsic(std::string_view name);
/// Whether it is __double_as_longlong or another intrinsic that counts on 64 bits.
bool is_bit_intrinsic(std::string_view name);

class Spelling {
 public:
  Spelling(Language language, Precision precision) : language_(language), precision_(precision) {}

  Language language() const { return language_; }
  Precision precision() const { return precision_; }

  /// Leaves a name alone, because the source has a meaning of its own for it.
  void keep(std::string_view name) { kept_.emplace(name); }
  /// What a word becomes, if not itself.
  std::optional<std::string> word(std::string_view name) const;
  /// What "dbl4" or "make_dbl2" stands for in every precision.
  std::optional<std::string> always_double(std::string_view name) const;
  /// `digits` are those of a literal in double.
  std::string literal(std::string_view digits) const;
  /// The name of the type that double becomes.
  std::string scalar() const;

  /// Each token stays on its line.
  std::string convert(const std::string& text, const Replacements& replacements = {}) const;

 private:
  std::string vector_stem() const;
  std::optional<std::string> retyped(std::string_view name, std::string_view stem,
                                     std::string_view wanted) const;
  std::optional<std::string> limit(std::string_view name) const;
  std::optional<std::string> token(const std::vector<Token>& tokens, std::size_t at) const;

  Language language_;
  Precision precision_;
  Words kept_;
};

}  // namespace ktune::detail::frontend
