#include <fmt/core.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/usage/usage.hpp"

namespace ktune::cli {
namespace {

ExitStatus print_document(const Invocation& invocation, const std::string& text) {
  const std::string printed =
      invocation.json() ? nlohmann::ordered_json{{"text", text}}.dump(2) + "\n" : text;
  std::fputs(printed.c_str(), stdout);
  return done;
}

ExitStatus run_completion(const Invocation& invocation) {
  const std::string& shell = invocation.operands.front();
  if (shell == "bash") return print_document(invocation, bash_completion(all_commands()));
  if (shell == "zsh") return print_document(invocation, zsh_completion(all_commands()));
  if (shell == "fish") return print_document(invocation, fish_completion(all_commands()));
  throw InputError(fmt::format("there is no completion for \"{}\"{}", shell,
                               detail::suggest(shell, {"bash", "zsh", "fish"})));
}

ExitStatus run_manual(const Invocation& invocation) {
  return print_document(invocation, man_page(all_commands()));
}

}  // namespace

std::vector<Command> usage_commands() {
  return {
      {"completion",
       "bash|zsh|fish",
       "Print the script with which a shell completes ktune's commands and options.",
       {},
       run_completion},
      {"manual", "", "Print the man page, for `ktune manual | man -l -`.", {}, run_manual},
  };
}

}  // namespace ktune::cli
