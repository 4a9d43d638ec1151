#include "core/kernel/options.hpp"

#include <fmt/core.h>

#include <ktune/detail/units.hpp>
#include <ktune/error.hpp>

#include "core/base/text.hpp"

namespace ktune::detail {
namespace {

struct Refusal {
  std::string_view prefix;
  std::string_view remedy;
};

constexpr std::string_view use_include = "list the folder under `include` instead";
constexpr std::string_view use_source = "put the file first in `source` instead";
constexpr std::string_view reads_files =
    "it makes the compiler use files that the cache cannot see";

constexpr Refusal refusals[] = {
    {"-I", use_include},
    {"--include-path", use_include},
    {"-isystem", use_include},
    {"-iquote", use_include},
    {"-idirafter", use_include},
    {"-include", use_source},
    {"--include", use_source},
    {"--pre-include", use_source},
    {"-imacros", use_source},
    {"@", reads_files},
    {"-B", reads_files},
    {"-L", reads_files},
    {"-specs", reads_files},
    {"--specs", reads_files},
    {"--sysroot", reads_files},
    {"-isysroot", reads_files},
    {"-fplugin", reads_files},
    {"-fprofile-use", reads_files},
    {"-fauto-profile", reads_files},
    {"-Wp,", reads_files},
    {"-Xpreprocessor", reads_files},
    {"--use-pch", reads_files},
    {"--options-file", reads_files},
};

void check(std::string_view flag, const std::string& place) {
  const auto refuse = [&](std::string_view why) {
    throw InputError(fmt::format("{}: the option \"{}\" is refused: {}", place, flag, why));
  };
  for (const Refusal& refusal : refusals) {
    if (flag.starts_with(refusal.prefix)) refuse(refusal.remedy);
  }
  if (flag.find('/') != std::string_view::npos) refuse(reads_files);
}

}  // namespace

CompilerOptions fold_options(const std::vector<std::string>& options, const std::string& place) {
  constexpr std::string_view long_define = "--define-macro=";
  CompilerOptions folded;
  const auto define = [&](std::string_view text) {
    try {
      auto [name, value] = parse_define(text);
      folded.macros.insert_or_assign(std::move(name), std::move(value));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: after -D, {}", place, error.what()));
    }
  };
  for (std::size_t i = 0; i < options.size(); ++i) {
    const std::string_view option = trim(options[i]);
    if (option == "-D" && i + 1 < options.size()) {
      define(options[++i]);
    } else if (option.starts_with("-D") && option.find(" -") == std::string_view::npos) {
      define(option.substr(2));
    } else if (option.starts_with(long_define)) {
      define(option.substr(long_define.size()));
    } else if (option.find(' ') != std::string_view::npos) {
      CompilerOptions words = fold_options(split(option, ' '), place);
      words.macros.merge(folded.macros);
      folded.macros = std::move(words.macros);
      folded.flags.insert(folded.flags.end(), words.flags.begin(), words.flags.end());
    } else if (!option.empty()) {
      check(option, place);
      folded.flags.emplace_back(option);
    }
  }
  return folded;
}

}  // namespace ktune::detail
