#pragma once

#include <ktune/project.hpp>

#include "compile/destination.hpp"
#include "jit/services.hpp"

namespace ktune::detail {

/// A table, and where it is to be tuned.
struct Assignment {
  DefinitionPtr table;
  const Destination* destination;
};

/// Tunes every variant and size of each, and adds the outcomes to the report in that order.
/// Different hardware works side by side. With `only_missing`, sizes that have a record for today's
/// space are left alone.
void tune_tables(Services& services, const std::vector<Assignment>& assignments,
                 const TuneOptions& options, bool only_missing, TuneReport& report);

}  // namespace ktune::detail
