#pragma once

#include "frontend/host/loops/tree.hpp"

namespace ktune::detail::frontend::host {

/// Spells each variable as its home has it, for the thread `__rank`.
std::string print(const Expression& code);

/// A declaration of the variable as the source has it.
std::string print_declaration(const Variable& variable, const std::string& name);

/// The array that has a stored variable for each thread.
std::string print_storage(const Variable& variable);

/// The statements of a function that is no part of the loops.
std::string print_alone(Statement& body);

/// A statement as one thread runs it. A return clears __alive and goes to the label `next`.
std::string print_statement(const Statement& statement, const std::string& next);

/// The label that a continue in this loop goes to.
std::string continue_label(const Statement& loop);

}  // namespace ktune::detail::frontend::host
