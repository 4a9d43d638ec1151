#pragma once

#include <ktune/project.hpp>

#include "jit/tuning/tuning.hpp"

namespace ktune::detail {

/// Why the manifest does not say enough to launch the kernel, or empty.
std::string reason_it_cannot_run(const Definition& definition);

/// A table, and where it is to be tuned.
struct Assignment {
  DefinitionPtr table;
  const Destination* destination;
};

/// Tunes every variant and size of each, and adds the outcomes to the report in that order.
/// Different hardware works side by side. With `only_missing`, sizes that have a record for today's
/// space are left alone.
void tune_tables(Resolver& resolver, const std::vector<Assignment>& assignments,
                 const TuneOptions& options, bool only_missing, TuneReport& report);

/// A job with the capture's arguments, or else the manifest's.
Job job_for(const DefinitionPtr& definition, const Signature& signature, const Problem& problem,
            const Candidates& candidates, const DeviceInfo& device,
            Filling filling = Filling::plain);
/// The dynamic shared memory that a captured launch asked for.
std::uint64_t shared_bytes_for(const Definition& definition);

/// Tunes one size with that job.
void tune_size(Tuning& tuning, const DeviceInfo& device, const Problem& problem,
               TuneResult& result);

}  // namespace ktune::detail
