#pragma once

#include "plugins/host/loops/tree.hpp"

namespace ktune::plugin::host::loops {

/// A word such as "const" or "static", which says nothing of what sort a type is.
bool is_qualifier(std::string_view word);
/// A word of a built-in type's name, such as "unsigned".
bool is_type_keyword(std::string_view word);

/// The token after the specifiers that `code` starts with, such as "const Pair<int>".
std::size_t after_specifiers(const Code& code);

/// Whether a statement that does not start with a variable's name is a declaration.
bool looks_like_declaration(const Code& code);

/// Takes a declaration or a parameter, without the semicolon. A parameter's name may be empty.
/// Gives nothing for one that it cannot read.
std::vector<Declaration> read_declarations(const Code& code);

/// Makes a parameter that is written as an array the pointer that it is.
void decay(Declaration& parameter);

}  // namespace ktune::plugin::host::loops
