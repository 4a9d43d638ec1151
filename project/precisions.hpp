#pragma once

#include <ktune/project.hpp>
#include <vector>

#include "compile/destination.hpp"
#include "core/work/manifest/collect.hpp"

namespace ktune::detail {

/// Like resolve. Where a selection's device lacks a precision that the sources are built in, the
/// next one that has it is added for that precision alone, as an application would choose it.
std::vector<Destination> resolve_for(Ranks& ranks, const std::vector<ProjectSource>& sources,
                                     Destinations wanted, std::optional<Precision> only);

}  // namespace ktune::detail
