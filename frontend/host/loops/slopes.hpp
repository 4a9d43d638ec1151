// Finds the indices that rise by one from thread to thread, and the conditions that change only
// where such an index passes a bound. Each finding holds in any run of threads whose first and last
// have the same marks, so the loops need not test the threads between. See __ktune::mark.
#pragma once

#include "frontend/host/loops/tree.hpp"

namespace ktune::detail::frontend::host {

/// Expressions in the thread's index, which can be evaluated wherever what they came from can.
using Marks = std::vector<Expression>;

/// For a repeatable expression.
Slope slope_of(const Expression& code);

/// Adds the marks under which a recomputed variable that has a slope rises by one.
void mark_rise(Variable& variable, Marks& marks);

/// Adds the marks under which a condition keeps its value, if there are such, and if it can be
/// evaluated for any thread.
bool mark_steadiness(const Expression& condition, Marks& marks);

}  // namespace ktune::detail::frontend::host
