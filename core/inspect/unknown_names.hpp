#pragma once

#include <set>
#include <string>

#include "core/inspect/unit.hpp"

namespace ktune::detail::inspect {

/// Lines for the prelude that declare the types which a parse missed outside functions' bodies.
/// Without them clang reads `void k(lib::map<int>* p)` as a variable, and then skips all that
/// follows up to a semicolon. They are unsound on purpose, so that the types stay unknown.
std::set<std::string> declare_unknown_names(const Unit& unit, std::span<const UnitFile> files);

}  // namespace ktune::detail::inspect
