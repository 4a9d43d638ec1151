#pragma once

#include "frontend/host/loops/tree.hpp"

namespace ktune::detail::frontend::host {

/// The conditions that a thread must meet, tested in order.
using Filter = std::vector<Expression>;

/// A loop in which each thread that passes the filter runs the statements.
///
/// It takes a row of threads in runs: first those that pass, and within them those in which every
/// index with a slope does rise by one. The innermost loop then has no guard, and its indices are
/// plain counters, which is what a compiler needs to vectorise it.
std::string print_sweep(std::vector<Statement> statements, const Filter& filter, Kernel& kernel);

/// An expression that says whether any thread passes.
std::string print_anyone(const Filter& filter, const Kernel& kernel);

}  // namespace ktune::detail::frontend::host
