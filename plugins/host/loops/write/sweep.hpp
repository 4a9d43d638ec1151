#pragma once

#include "plugins/host/loops/read/outline.hpp"

namespace ktune::plugin::host::loops {

/// The conditions that a thread must meet, tested in order.
using Filter = std::vector<Code>;

/// A loop in which each thread that passes the filter runs the statements.
///
/// It takes a row of threads in runs: first those that pass, and within them those in which every
/// index with a slope does rise by one. The innermost loop then has no guard, and its indices are
/// plain counters, which is what a compiler needs to vectorise it.
std::string print_sweep(std::vector<Statement> statements, const Filter& filter, Kernel& kernel,
                        const Outline& outline);

/// An expression that says whether any thread passes.
std::string print_anyone(const Filter& filter, const Kernel& kernel);

}  // namespace ktune::plugin::host::loops
