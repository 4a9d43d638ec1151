#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/text.hpp"
#include "cli/output.hpp"

namespace ktune::cli {
namespace {

using Words = std::vector<std::string>;

/// The commands whose names start with `group`.
std::string overview(const std::vector<Command>& commands, const std::string& group) {
  std::string text = fmt::format("Usage: ktune {}COMMAND [OPTIONS]\n\n", group);
  if (group.empty()) text += "Compiles, caches and tunes CUDA, HIP, OpenCL and host kernels.\n\n";
  text += "Commands:\n";
  for (const Command& command : commands) {
    if (command.name.starts_with(group))
      text += fmt::format("  {:<14}{}\n", command.name, command.summary);
  }
  text += "\nEach takes --help and --json. `ktune --version` prints the version.\n";
  Words statuses;
  for (const char* meaning : exit_meanings)
    statuses.push_back(fmt::format("{} {}", statuses.size(), meaning));
  return text + "Exit status: " + detail::join(statuses) + ".\n";
}

/// What to append to the complaint that `word` is no command of `group`.
std::string suggest_command(const std::vector<Command>& commands, const std::string& group,
                            const std::string& word) {
  if (word.starts_with('-')) return detail::suggest(word, {"--help", "--version"});
  Words known;
  for (const Command& command : commands) {
    if (command.name == word || command.name.ends_with(" " + word))
      return fmt::format(" (did you mean \"{}\"?)", command.name);
    if (command.name.starts_with(group))
      detail::add_once(known, detail::split(command.name.substr(group.size()), ' ').front());
  }
  return detail::suggest(word, known);
}

ExitStatus dispatch(Words words) {
  const std::vector<Command> commands = all_commands();
  // --json may also come before the command.
  std::stable_partition(words.begin(), std::ranges::find(words, "--"),
                        [](const std::string& word) { return word != "--json"; });
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }

  const std::string group = !words.empty() && words.front() == "cache" ? "cache " : "";
  if (!group.empty()) words.erase(words.begin());
  if (words.empty() || words.front() == "--json")
    throw InputError("a command is missing\n\n" + overview(commands, group));
  const std::string word = words.front();
  if (word == "--help" || word == "-h" || word == "--version") {
    fmt::print("{}", word == "--version" ? "ktune " KTUNE_VERSION "\n" : overview(commands, group));
    return done;
  }
  const auto command = std::ranges::find(commands, group + word, &Command::name);
  if (command == commands.end())
    throw InputError(fmt::format("there is no command \"{}{}\"{}; see `ktune {}--help`", group,
                                 word, suggest_command(commands, group, word), group));

  const Invocation invocation = parse(*command, {words.begin() + 1, words.end()});
  if (!invocation.has("help")) return command->run(invocation);
  fmt::print("{}", help_for(*command));
  return done;
}

ExitStatus run_reporting_errors(const Words& words) {
  try {
    const ExitStatus status = dispatch(words);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw Error("cannot write the output");
    return status;
  } catch (const std::exception& error) {
    const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    const std::string message = no_memory ? "out of host memory" : error.what();
    complain(message);
    if (std::ranges::find(words, "--json") < std::ranges::find(words, "--"))
      std::fputs(as_json(Failure{message}).c_str(), stdout);
    return dynamic_cast<const InputError*>(&error) != nullptr ? bad_input : failed;
  }
}

}  // namespace
}  // namespace ktune::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only failing to report an error could throw.
int main(int count, char** arguments) {
  // A limit on file sizes then shows as a failed write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  return ktune::cli::run_reporting_errors({arguments + 1, arguments + count});
}
