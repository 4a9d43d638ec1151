#pragma once

#include <ktune/project.hpp>

#include "compile/destination.hpp"
#include "core/work/manifest/collect.hpp"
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

/// A source's tables and steps. If it `leaves_to_steps`, the kernels of any step are left out, with
/// the reason: tuned apart, they might not agree on what they share.
std::vector<DefinitionPtr> tables_to_tune(const ProjectSource& source,
                                          const std::vector<ProjectSource>& all,
                                          bool leaves_to_steps, std::vector<std::string>& skipped);

}  // namespace ktune::detail
