#pragma once

#include "frontend/host/loops/tree.hpp"

namespace ktune::detail::frontend::host {

/// What an expression may depend on and do, given the homes that its variables have so far.
struct Traits {
  Effects effects = 0;
  bool varies = false;                ///< It names a variable that each thread keeps.
  bool by_x = false, by_row = false;  ///< It depends on threadIdx.x, or on y or z.
  bool names_quotient = false;        ///< A variable that may fault is worked out again for it.
  bool is_jagged = false, spans_grid = false;

  explicit Traits(const Expression& code);

  bool has(Effects wanted) const { return (effects & wanted) != 0; }
  bool is_uniform(const Kernel& kernel) const {
    return !has(effect::acts) && !varies && !by_x && (!by_row || kernel.by_rows) &&
           !(has(effect::loads) && kernel.keeps_order);
  }
  /// Whether a thread gets the same value wherever it works it out.
  bool is_repeatable() const {
    return !has(effect::acts | effect::loads | effect::once) && !varies;
  }
  /// Whether it must not be evaluated for threads that have left.
  bool may_fault() const { return has(effect::loads | effect::faults); }

 private:
  void note(const Expression& part);
};

/// Whether no variable in `code` is written between two statements.
bool is_stable(const Expression& code, int begin, int end);
bool is_stable(const Variable& variable, int begin, int end);

/// Numbers the statements, and notes each variable's scope, where it may be written, and whether
/// its address may be kept.
void note_uses(Statement& body);

}  // namespace ktune::detail::frontend::host
