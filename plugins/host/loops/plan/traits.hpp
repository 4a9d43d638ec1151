#pragma once

#include "plugins/host/loops/read/outline.hpp"

namespace ktune::plugin::host::loops {

/// What an expression may depend on and do, given the homes that its variables have so far.
struct Traits {
  bool acts = false;                  ///< It may have an effect, or calls what is not known.
  bool loads = false;                 ///< It may read memory.
  bool divides = false;               ///< By what may be zero, or calls a function that may.
  bool varies = false;                ///< It names a variable that each thread keeps.
  bool by_x = false, by_row = false;  ///< It depends on threadIdx.x, or on y or z.
  bool names_quotient = false;        ///< Of a variable that is divided out again in each loop.
  bool is_jagged = false, spans_grid = false;

  Traits(const Code& code, const Outline& outline);

  bool is_uniform(const Kernel& kernel) const {
    return !acts && !varies && !by_x && (!by_row || kernel.by_rows) &&
           !(loads && kernel.keeps_order);
  }
  /// Whether a thread gets the same value wherever it works it out.
  bool is_repeatable() const { return !acts && !loads && !varies; }
  /// Whether it must not be evaluated for threads that have left.
  bool may_fault() const { return loads || divides; }

 private:
  void note_variable(const Code& code, std::size_t at);
  void note_name(const Code& code, std::size_t at, const Outline& outline);
};

/// Whether the ")" at `at` may end a cast.
bool may_end_cast(const Code& code, std::size_t at);

/// Whether the operator at `at` may be a unary one.
bool is_unary(const Code& code, std::size_t at);
bool takes_address(const Code& code, std::size_t at);

/// What can be told of an expression's type without knowing where its variables are kept.
Sort sort_of_value(const Code& code, const Outline& outline);

/// Whether no variable in `code` is written between two statements.
bool is_stable(const Code& code, int begin, int end);

}  // namespace ktune::plugin::host::loops
