#pragma once

// Keeps printed text on the lines of the source that it came from.

#include <clang/Basic/SourceManager.h>

#include <string>
#include <string_view>

namespace ktune::detail::frontend::opencl {

/// Says that the text after it comes from there. It may stand between any two tokens.
std::string mark(clang::SourceLocation at);

/// Replaces each mark by the line breaks or the #line that lead to its line.
std::string lay_out(std::string_view text, const clang::SourceManager& sources);

/// A string literal with these bytes.
std::string string_literal(std::string_view bytes);

}  // namespace ktune::detail::frontend::opencl
