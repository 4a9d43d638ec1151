#pragma once

// One run of Clang on files in memory.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "frontend/prelude.hpp"

namespace clang {
class CompilerInstance;
class DiagnosticConsumer;
}  // namespace clang

namespace ktune::detail::frontend {

// Files in memory appear to Clang in folders that do not exist.
inline constexpr std::string_view unit_folder = "/ktune-unit/";
inline constexpr std::string_view system_folder = "/ktune-system/";
inline constexpr std::string_view source_path = "/ktune-unit/.source";
inline constexpr std::string_view prelude_path = "/ktune-system/.prelude";

/// Clang reads it in place, so it must outlive the run. A zero byte follows it.
struct FileText : std::string_view {
  FileText(std::string_view text) : std::string_view(text) {}
  FileText(const std::string& text) : std::string_view(text) {}
  FileText(const std::string&&) = delete;
};

/// By path.
using Files = std::map<std::string, FileText, std::less<>>;

struct Invocation {
  const Unit& unit;  ///< For its language and its folders. Its text is among the files.
  const Setup& setup;
  const Files& files;
  clang::DiagnosticConsumer& diagnostics;
  std::string_view input = source_path;
  std::string_view first_header;  ///< Read ahead of the input.
  std::string loads, writes;      ///< Precompiled headers.

  std::function<void(clang::CompilerInstance&)> start;   ///< Before the first token.
  std::function<bool()> goes_on;                         ///< After each declaration. May be empty.
  std::function<void(clang::CompilerInstance&)> finish;  ///< With the tree. It may throw.
};

void invoke(const Invocation& invocation);

}  // namespace ktune::detail::frontend
