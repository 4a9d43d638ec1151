#pragma once

#include "core/work/expression/syntax.hpp"
#include "core/work/expression/workspace.hpp"

// Python's operators on values of any type, and its sequences. Every function throws Fault.

namespace ktune::detail::expr {

/// Random access to a list, a tuple, a range (which is never stored) or a text's characters.
class Sequence {
 public:
  Sequence(Datum value, Workspace& workspace);

  std::size_t size() const { return size_; }
  Datum operator[](std::size_t index) const;
  std::span<Datum> copy(Workspace& workspace) const;

 private:
  Datum value_;
  std::size_t size_ = 0;
};

Datum make_range(std::int64_t start, std::int64_t stop, std::int64_t step, Workspace& workspace);

/// An arithmetic operator or an index. `symbol` spells it in an error.
Datum combine(Operator op, std::string_view symbol, Datum left, Datum right, Workspace& workspace);

/// A comparison or a test of membership.
bool compare(Operator op, Datum left, Datum right, Workspace& workspace);

}  // namespace ktune::detail::expr
