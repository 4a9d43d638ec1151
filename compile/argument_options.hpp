#pragma once

#include <ktune/signature.hpp>
#include <vector>

#include "core/work/arguments/paths.hpp"
#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

/// The kernel's flat parameters, each with its entry in the definition's `args`. Items of long
/// arrays and members of unions that have entries follow them. An entry that names nothing, or does
/// not suit what it names, is an InputError.
std::vector<FlatParameter> match_arguments(const Definition& definition,
                                           const Signature& signature);

/// What the other entries name: parts of the elements of buffers.
std::vector<ArgumentPart> match_element_parts(const Definition& definition,
                                              const Signature& signature);

}  // namespace ktune::detail
