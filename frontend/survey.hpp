#pragma once

#include "frontend/tree.hpp"

namespace ktune::detail::frontend {

/// The source's own launches, by the first declaration of their kernel.
using Launches = std::multimap<const clang::FunctionDecl*, SourceLaunch>;

/// Looks through what is not device code. It adds to the trace whether there are kernels, the first
/// sign of host code, and the assembly outside functions.
Launches survey(const Parsed& parsed);

/// The files that assembly embeds or includes, as it names them, and those that the latter name.
std::vector<std::string> files_in_assembly(std::vector<std::string> texts);

}  // namespace ktune::detail::frontend
