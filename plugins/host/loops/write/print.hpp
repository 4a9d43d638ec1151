#pragma once

#include "plugins/host/loops/tree.hpp"

namespace ktune::plugin::host::loops {

/// Spells each variable as its home has it, for the thread `__rank`.
std::string print(const Code& code);

/// A declaration of the variable as the source has it, without the semicolon.
std::string print_declaration(const Variable& variable, const std::string& name);

/// What a variable needs outside the loops: NAME_type, and its array if it is stored.
std::string print_storage(const Variable& variable);

/// A statement as one thread runs it. A return clears __alive and goes to the label `next`.
std::string print_statement(const Statement& statement, const std::string& next);

/// The label that a continue in this loop goes to.
std::string continue_label(const Statement& loop);

}  // namespace ktune::plugin::host::loops
