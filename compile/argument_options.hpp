#pragma once

#include <vector>

#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

/// For each parameter, the index of its entry in the definition's `args`, or -1. An entry that
/// names no parameter, or does not suit its parameter, is an InputError.
std::vector<int> match_arguments(const Definition& definition, const Signature& signature);

}  // namespace ktune::detail
