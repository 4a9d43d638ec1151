#pragma once

#include "jit/launch/arguments.hpp"

namespace ktune::detail {

/// adapt_argument for all arguments, images and samplers included. A driver crashes on a handle of
/// the wrong kind, so that is an InputError that names the parameter.
const void* adapt_any_argument(const Definition& definition, const Build& build, std::size_t index,
                               const Argument& argument, const Device& device,
                               std::uint64_t& converted);

}  // namespace ktune::detail
