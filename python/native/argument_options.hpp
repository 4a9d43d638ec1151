#pragma once

#include <ktune/kernel.hpp>
#include <vector>

#include "python/native/field.hpp"

namespace ktune::python {

/// A table such as `args`, which nests as a manifest's does, as the flat list that C++ has.
std::vector<ArgumentOptions> read_arguments(const Field& table);

}  // namespace ktune::python
