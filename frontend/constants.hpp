#pragma once

// What a source itself makes of the names of ktune's macros.

#include "frontend/parser.hpp"

namespace ktune::detail::frontend {

/// The source's own #define or constant for each macro that is asked for and has one.
std::map<std::string, OwnValue> own_values(const Parsed& parsed, Renderer& renderer);

/// Changes each placement by what a parse with it has shown. Throws a PluginFailure where a value
/// would have no effect, because the source declares the name in a way that cannot be replaced.
void improve_placements(const Parsed& parsed, Renderer& renderer, const Rendering& rendering,
                        std::vector<Placement>& placements);

}  // namespace ktune::detail::frontend
