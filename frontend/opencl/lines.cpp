#include "frontend/opencl/lines.hpp"

#include <fmt/core.h>

#include <charconv>

namespace ktune::detail::frontend::opencl {

// Printed text has no other zero bytes.
std::string mark(clang::SourceLocation at) {
  return '\0' + std::to_string(at.getRawEncoding()) + '\0';
}

std::string lay_out(std::string_view text, const clang::SourceManager& sources) {
  constexpr unsigned most_blank_lines = 8;
  std::string result;
  std::string_view file;
  unsigned line = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\0') {
      result += text[at];
      if (text[at] == '\n') ++line;
      continue;
    }
    clang::SourceLocation::UIntTy encoded = 0;
    at = std::from_chars(&text[at + 1], text.data() + text.size(), encoded).ptr - text.data();
    const clang::PresumedLoc wanted =
        sources.getPresumedLoc(clang::SourceLocation::getFromRawEncoding(encoded));
    if (wanted.isInvalid()) continue;
    if (wanted.getFilename() == file && wanted.getLine() - line <= most_blank_lines) {
      result.append(wanted.getLine() - line, '\n');
    } else {
      result +=
          fmt::format("\n#line {} {}\n", wanted.getLine(), string_literal(wanted.getFilename()));
    }
    file = wanted.getFilename();
    line = wanted.getLine();
  }
  return result;
}

std::string string_literal(std::string_view bytes) {
  std::string text = "\"";
  for (const char c : bytes) {
    if (c == '"' || c == '\\') text += '\\';
    const unsigned byte = static_cast<unsigned char>(c);
    text += byte < ' ' ? fmt::format("\\{:03o}", byte) : std::string(1, c);
  }
  return text + '"';
}

}  // namespace ktune::detail::frontend::opencl
