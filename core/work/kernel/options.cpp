#include "core/work/kernel/options.hpp"

#include <fmt/core.h>

#include <ktune/detail/units.hpp>
#include <ktune/error.hpp>

#include "base/text.hpp"
#include "core/work/source/lexer.hpp"

namespace ktune::detail {
namespace {

struct Refusal {
  std::string_view prefix;
  std::string_view remedy;
};

constexpr std::string_view use_include =
    "give the folder under `include` in a manifest, or after -I in a T1 file";
constexpr std::string_view use_source = "#include the file in the source instead";
constexpr std::string_view reads_files =
    "it makes the compiler use files that the cache cannot see";

constexpr std::string_view long_define = "--define-macro=";
constexpr std::string_view option_blanks = " \t\n\r\f\v";

constexpr Refusal refusals[] = {
    {"-I", use_include},       {"--include-path", use_include}, {"-isystem", use_include},
    {"-iquote", use_include},  {"-idirafter", use_include},     {"-include", use_source},
    {"--include", use_source}, {"--pre-include", use_source},   {"-imacros", use_source},
};

/// These load code, read or write files, or pass options on to a step that does.
constexpr std::string_view file_options[] = {"@",
                                             "-B",
                                             "-F",
                                             "-L",
                                             "-M",
                                             "-Wa,",
                                             "-Wl,",
                                             "-Wp,",
                                             "-Xarch_",
                                             "-Xassembler",
                                             "-Xclang",
                                             "-Xlinker",
                                             "-Xoffload-linker",
                                             "-Xpreprocessor",
                                             "-cxx-isystem",
                                             "-fauto-profile",
                                             "-fmodule",
                                             "-fpass-plugin",
                                             "-fplugin",
                                             "-fprofile",
                                             "-fsanitize-blacklist",
                                             "-fsanitize-ignorelist",
                                             "-isysroot",
                                             "-ivfsoverlay",
                                             "-iwithprefix",
                                             "-optf",
                                             "-specs",
                                             "-use-pch",
                                             "-wrapper",
                                             "--config",
                                             "--options-file",
                                             "--specs",
                                             "--sysroot",
                                             "--use-pch"};

void check_option(std::string_view flag, const std::string& place) {
  const auto refuse = [&](std::string_view why) {
    throw InputError(fmt::format("{}: the option \"{}\" is refused: {}", place, flag, why));
  };
  for (const Refusal& refusal : refusals) {
    if (flag.starts_with(refusal.prefix)) refuse(refusal.remedy);
  }
  const auto starts = [&](std::string_view prefix) { return flag.starts_with(prefix); };
  if (contains(flag, '/') || std::ranges::any_of(file_options, starts)) refuse(reads_files);
  // OpenCL takes one string, in which some drivers remove quotes and so find another option.
  if (flag.find_first_of(std::string_view("\"'\\\0", 4)) != std::string_view::npos) {
    refuse("no shell reads it, so write it without quotes and backslashes");
  }
}

bool is_macro_name(std::string_view name) {
  const std::size_t open = name.find('(');
  if (open == std::string_view::npos) return is_identifier(name);
  return is_identifier(name.substr(0, open)) && name.ends_with(')') &&
         std::all_of(name.begin() + open + 1, name.end() - 1, [](char c) {
           return is_word_character(c) || c == ',' || c == ' ' || c == '.';
         });
}

/// Whether a comment or a raw string that starts in the text would go on into the next line.
bool is_left_open(const std::string& text) {
  if (text.find("/*") == std::string::npos && text.find("R\"") == std::string::npos) return false;
  Mentions unused;
  return lex("; " + text + "\n#undef next\n", unused).empty();
}

}  // namespace

std::string macro_fault(const std::string& name, const Value& value) {
  if (!is_macro_name(name)) return fmt::format("\"{}\" cannot be the name of a macro", name);
  const auto* text = std::get_if<std::string>(&value.variant());
  if (text == nullptr) return {};
  // A compiler joins lines at a backslash even if blanks follow it, and at its trigraph.
  const auto end = std::string_view(*text).substr(0, text->find_last_not_of(option_blanks) + 1);
  if (text->find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos ||
      end.ends_with('\\') || end.ends_with("?\?/")) {
    return fmt::format("the value of {} must be a single line, with no backslash at its end", name);
  }
  if (is_left_open(*text))
    return fmt::format("the value of {} opens a comment or a raw string, and must close it", name);
  return {};
}

std::vector<std::string> option_words(const std::vector<std::string>& options) {
  std::vector<std::string> words;
  const auto awaited = [&] {
    return !words.empty() && (words.back() == "-D" || words.back() == "-I");
  };
  for (std::string option : options) {
    std::ranges::replace_if(option, [](char c) { return contains(option_blanks, c); }, ' ');
    // A macro's value or a folder's name may have blanks, if it is all that its item holds.
    const std::string_view whole = trim(option);
    const bool is_one =
        awaited() ||
        ((whole.starts_with("-D") || whole.starts_with("-I") || whole.starts_with(long_define)) &&
         whole.find(" -") == std::string_view::npos);
    for (std::string& word : is_one ? std::vector{std::string(whole)} : split(whole, ' ')) {
      if (awaited()) {
        words.back() += word;
      } else {
        words.push_back(std::move(word));
      }
    }
  }
  return words;
}

CompilerOptions fold_options(const std::vector<std::string>& options, const std::string& place) {
  CompilerOptions folded;
  for (std::string& word : option_words(options)) {
    if (!word.starts_with("-D") && !word.starts_with(long_define)) {
      check_option(word, place);
      folded.flags.push_back(std::move(word));
      continue;
    }
    try {
      auto [name, value] = parse_define(word.substr(word[1] == 'D' ? 2 : long_define.size()));
      if (const std::string fault = macro_fault(name, value); !fault.empty())
        throw InputError(fault);
      folded.macros.insert_or_assign(std::move(name), std::move(value));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: after -D, {}", place, error.what()));
    }
  }
  return folded;
}

}  // namespace ktune::detail
