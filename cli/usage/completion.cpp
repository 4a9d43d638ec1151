#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/usage/usage.hpp"

namespace ktune::cli {
namespace {

// Each script finds the command among the words so far, and then looks it up.

constexpr const char* bash_frame = R"script(# Made by `ktune completion bash`.
_ktune() {
  local word=$2 before=$3 named= each
  # Bash cuts --name=value into three words.
  [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
  for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $each == -* || $each == help ]] && continue
    named+=${named:+ }$each
    [[ $named == cache ]] || break
  done

  local choices= switches= texts= files= folders= paths=
  case $named in
@CASES@  esac

  COMPREPLY=()
  if [[ " $files " == *" $before "* ]]; then
    compopt -o default
  elif [[ " $folders " == *" $before "* ]]; then
    compopt -o dirnames
  elif [[ " $texts " == *" $before "* ]]; then
    return
  elif [[ $word == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$switches $texts $files $folders" -- "$word")
  elif [[ $paths ]]; then
    compopt -o "$paths"
  else
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
  fi
}
complete -F _ktune ktune
)script";

constexpr const char* zsh_frame = R"script(#compdef ktune
# Made by `ktune completion zsh`.
_ktune() {
  local named=
  local -a choices
  while ((CURRENT > 2)) && [[ $named == (|cache) ]]; do
    shift words
    ((CURRENT--))
    [[ $words[1] == (-*|help) ]] || named+=${named:+ }$words[1]
  done
  case $named in
@CASES@  esac
}
if [[ $funcstack[1] == _ktune ]]; then _ktune "$@"; else compdef _ktune ktune; fi
)script";

constexpr const char* fish_frame = R"script(# Made by `ktune completion fish`.
function __ktune_is
    set -l named
    for word in (commandline -opc)[2..]
        string match -qr -- '^(-|help$)' $word; and continue
        set -a named $word
        test "$named" = cache; or break
    end
    test "$named" = "$argv"
end
complete -c ktune -f
@CASES@)script";

/// What a value or operand is, by the name that the help has for it.
enum class Takes : std::uint8_t { nothing, text, file, folder };

Takes takes(std::string_view name) {
  if (name.empty()) return Takes::nothing;
  if (detail::has_word(name, "DIR")) return Takes::folder;
  for (const char* word : {"FILE", "PATH", "SPACE", "BUNDLE"}) {
    if (detail::has_word(name, word)) return Takes::file;
  }
  return Takes::text;
}

struct Choice {
  std::string word;
  std::string help;
};

/// What may follow some words: a command's name, a group's, or none.
struct Menu {
  std::string after;
  Options options;
  std::string operands;
  std::vector<Choice> choices;
};

std::vector<Menu> menus_of(const std::vector<Command>& commands) {
  Menu top{"", common_options() + Options{{"version", "", "Print the version."}}};
  Menu cache{"cache", common_options()};
  std::vector<Menu> menus;
  for (const Command& command : commands) {
    const std::vector<std::string> words = detail::split(command.name, ' ');
    (words.size() > 1 ? cache : top).choices.push_back({words.back(), command.summary});
    Menu menu{command.name, command.options + common_options(), command.operands};
    if (command.operands.find('|') != std::string::npos) {
      for (const std::string& word : detail::split(command.operands, '|'))
        menu.choices.push_back({word});
    }
    menus.push_back(std::move(menu));
  }
  top.choices.push_back({"cache", "Look after the cache, and export or import bundles."});
  menus.insert(menus.begin(), {top, cache});
  return menus;
}

std::string script_of(const char* frame, const std::vector<Command>& commands,
                      std::string (*case_of)(const Menu&)) {
  std::string cases;
  for (const Menu& menu : menus_of(commands)) cases += case_of(menu);
  return detail::replace_all(frame, "@CASES@", cases);
}

std::string with_backslashes(std::string_view text, std::string_view before) {
  std::string escaped;
  for (const char letter : text) {
    if (detail::contains(before, letter)) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string shell_word(const std::string& text) {
  return "'" + detail::replace_all(text, "'", R"('\'')") + "'";
}

std::string bash_case(const Menu& menu) {
  std::string text = fmt::format("    {})\n", shell_word(menu.after));
  const auto assign = [&](const char* variable, const std::vector<std::string>& words) {
    if (!words.empty())
      text += fmt::format("      {}={}\n", variable, shell_word(detail::join(words, " ")));
  };
  for (const auto& [variable, kind] :
       {std::pair("switches", Takes::nothing), std::pair("texts", Takes::text),
        std::pair("files", Takes::file), std::pair("folders", Takes::folder)}) {
    std::vector<std::string> words;
    for (const Option& option : menu.options) {
      if (takes(option.value) == kind)
        std::ranges::copy(option.spellings(), std::back_inserter(words));
    }
    assign(variable, words);
  }
  std::vector<std::string> words(menu.choices.size());
  std::ranges::transform(menu.choices, words.begin(), &Choice::word);
  assign("choices", words);
  if (takes(menu.operands) == Takes::file) assign("paths", {"default"});
  if (takes(menu.operands) == Takes::folder) assign("paths", {"dirnames"});
  return text + "      ;;\n";
}

std::string zsh_value(const std::string& name) {
  const Takes kind = takes(name);
  const char* action = kind == Takes::file ? "_files" : kind == Takes::folder ? "_files -/" : " ";
  return fmt::format(":{}:{}", with_backslashes(name, ":"), action);
}

std::string zsh_case(const Menu& menu) {
  std::vector<std::string> call{"_arguments -s -S"};
  for (const Option& option : menu.options) {
    const std::string start =
        option.repeats ? "*" : "(" + detail::join(option.spellings(), " ") + ")";
    const std::string help = "[" + with_backslashes(option.help, "\\[]:") + "]";
    for (const std::string& spelling : option.spellings()) {
      const char* joint = spelling.starts_with("--") ? "=" : "+";
      call.push_back(
          shell_word(start + spelling +
                     (option.value.empty() ? help : joint + help + zsh_value(option.value))));
    }
  }
  std::string text = fmt::format("    {})\n", shell_word(menu.after));
  for (const Choice& choice : menu.choices) {
    text += fmt::format("      choices+=({})\n",
                        shell_word(choice.word + (choice.help.empty() ? "" : ":") + choice.help));
  }
  if (!menu.choices.empty()) {
    call.emplace_back("'1: :{_describe choice choices}'");
  } else if (!menu.operands.empty()) {
    const bool many = menu.operands.find("...") != std::string::npos;
    call.push_back(shell_word((many ? "*" : "1") + zsh_value(menu.operands)));
  }
  return text + "      " + detail::join(call, " \\\n        ") + "\n      ;;\n";
}

std::string fish_word(const std::string& text) { return "'" + with_backslashes(text, "\\'") + "'"; }

const char* fish_paths(Takes kind) {
  return kind == Takes::file     ? " -F"
         : kind == Takes::folder ? " -a '(__fish_complete_directories)'"
                                 : "";
}

std::string fish_case(const Menu& menu) {
  const std::string start = "complete -c ktune -n " + fish_word("__ktune_is " + menu.after);
  std::string text;
  for (const Option& option : menu.options) {
    const Takes kind = takes(option.value);
    text += start + " -l " + option.long_name();
    if (!option.short_name().empty()) text += " -s " + option.short_name();
    if (kind != Takes::nothing) text += kind == Takes::file ? " -r" : " -x";
    text += fmt::format("{} -d {}\n", fish_paths(kind), fish_word(option.help));
  }
  for (const Choice& choice : menu.choices)
    text += fmt::format("{} -a {} -d {}\n", start, choice.word, fish_word(choice.help));
  const std::string paths = fish_paths(takes(menu.operands));
  return paths.empty() ? text : text + start + paths + "\n";
}

}  // namespace

std::string bash_completion(const std::vector<Command>& commands) {
  return script_of(bash_frame, commands, bash_case);
}

std::string zsh_completion(const std::vector<Command>& commands) {
  return script_of(zsh_frame, commands, zsh_case);
}

std::string fish_completion(const std::vector<Command>& commands) {
  return script_of(fish_frame, commands, fish_case);
}

}  // namespace ktune::cli
