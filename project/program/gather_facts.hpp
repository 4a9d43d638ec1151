#pragma once

#include "project/program/facts.hpp"
#include "project/program/launch_model.hpp"
#include "project/program/source_tree.hpp"

namespace ktune::detail {

/// All but the kernel's share and launches. The reading is that of `whole`, which starts with
/// `unit`.
ProgramFacts gather_facts(const SourceTree& tree, const ProgramUnit& unit, const ProgramUnit& whole,
                          const LaunchReading& reading, const LaunchModel& model);

}  // namespace ktune::detail
