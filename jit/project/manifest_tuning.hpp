#pragma once

#include <ktune/project.hpp>

#include "jit/program.hpp"

namespace ktune::detail {

/// Why the manifest does not say enough to launch the kernel, or empty.
std::string reason_it_cannot_run(const Definition& definition);

/// Tunes every variant and size of a table on a device, and adds the outcome to the report.
/// With `only_missing`, sizes that have a record for today's space are left alone.
void tune_table(Resolver& resolver, const DefinitionPtr& table, const Destination& destination,
                const TuneOptions& options, bool only_missing, TuneReport& report);

}  // namespace ktune::detail
