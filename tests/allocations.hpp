#pragma once

#include <cstddef>

namespace ktune::test {

/// How often this thread has called operator new. allocations.cpp replaces it in the whole program.
std::size_t allocations();

}  // namespace ktune::test
