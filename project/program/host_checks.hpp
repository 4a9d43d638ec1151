#pragma once

// Whether host code, which no trial runs, would see that values have been changed.

#include <span>

#include "project/program/facts.hpp"

namespace ktune::detail {

/// With those values in the source, at the captured launch's sizes or at those of any other.
bool is_disturbed(const HostCheck& check, const Values& written, const ProgramFacts& facts,
                  std::span<const Values> launches);

/// Adds what the sizes of other inputs must keep to, so that the parameter's uses see no change.
void add_host_scope(const ParameterFacts& parameter, const Values& written,
                    std::vector<std::string>& scope);

}  // namespace ktune::detail
