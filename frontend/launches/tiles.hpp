#pragma once

#include "frontend/launches/leaves.hpp"

namespace ktune::detail::frontend {

/// Marks the constants that a kernel uses as sizes of tiles or to unroll loops, and returns the
/// positions of its template arguments that it uses so.
///
/// To be the length of an array is not enough, since that may be the room for data which another
/// input has more of.
std::set<unsigned> mark_tiles(const clang::FunctionDecl& kernel, Leaves& leaves);

}  // namespace ktune::detail::frontend
