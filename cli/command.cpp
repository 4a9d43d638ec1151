#include "cli/command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <charconv>
#include <sstream>

#include "base/text.hpp"

namespace ktune::cli {
namespace {

namespace po = boost::program_options;

po::options_description describe(const Command& command) {
  constexpr unsigned width = 100;
  po::options_description description("Options", width, width / 2);
  for (const Option& option : command.options + common_options()) {
    if (option.value.empty()) {
      description.add_options()(option.name.c_str(), option.help.c_str());
    } else {
      description.add_options()(option.name.c_str(),
                                po::value<std::string>()->value_name(option.value),
                                option.help.c_str());
    }
  }
  return description;
}

std::string unknown_option(const Command& command, const std::string& given) {
  std::vector<std::string> known;
  for (const Option& option : command.options + common_options())
    known.push_back("--" + option.long_name());
  const std::string name = given.substr(0, given.find('='));
  return fmt::format("there is no option \"{}\"{}{}", name, detail::suggest(name, known),
                     command.operands.starts_with("--")
                         ? ". Put -- before the program, if it is the program's"
                         : "");
}

void check_repeats(const Command& command, const Invocation& invocation) {
  for (const Option& option : command.options) {
    const std::string name = option.long_name();
    if (!option.repeats && invocation.all(name).size() > 1)
      throw po::error("--" + name + " may be given only once");
  }
}

void check_operands(const Command& command, const std::vector<std::string>& operands) {
  const std::size_t most = command.operands.empty()                            ? 0
                           : command.operands.find("...") == std::string::npos ? 1
                                                                               : SIZE_MAX;
  if (operands.size() > most) throw po::error("unexpected argument '" + operands[most] + "'");
  if (operands.empty() && most != 0 && !command.operands.starts_with('['))
    throw po::error("missing " + command.operands);
}

template <class Parse>
auto parsed(const std::string& name, const std::string& text, Parse parse) {
  try {
    return parse(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--{}: {}", name, error.what()));
  }
}

template <class Parse>
auto parsed_if_given(const Invocation& invocation, const std::string& name, Parse parse) {
  const std::optional<std::string> text = invocation.text(name);
  return text ? std::optional(parsed(name, *text, parse)) : std::nullopt;
}

std::uint64_t parse_count(std::string_view text) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end())
    throw InputError(fmt::format("\"{}\" is not a whole number from 0 up", text));
  return count;
}

}  // namespace

std::string Option::long_name() const { return name.substr(0, name.find(',')); }

std::string Option::short_name() const {
  const std::size_t comma = name.find(',');
  return comma == std::string::npos ? "" : name.substr(comma + 1);
}

std::vector<std::string> Option::spellings() const {
  if (short_name().empty()) return {"--" + name};
  return {"-" + short_name(), "--" + long_name()};
}

std::string Command::synopsis() const {
  if (operands.starts_with("--")) return "[OPTIONS] " + operands;
  return operands.empty() ? "[OPTIONS]" : operands + " [OPTIONS]";
}

Options common_options() {
  return {{"json", "", "Print one JSON object."}, {"help,h", "", "Show the command's help."}};
}

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<std::string> Invocation::all(const std::string& name) const {
  return has(name) ? values.at(name) : std::vector<std::string>();
}

std::optional<std::string> Invocation::text(const std::string& name) const {
  return has(name) ? std::optional(values.at(name).back()) : std::nullopt;
}

std::optional<std::uint64_t> Invocation::number(const std::string& name) const {
  return parsed_if_given(*this, name, parse_count);
}
std::optional<std::uint64_t> Invocation::bytes(const std::string& name) const {
  return parsed_if_given(*this, name, parse_bytes);
}
std::optional<Seconds> Invocation::duration(const std::string& name) const {
  return parsed_if_given(*this, name, parse_duration);
}

std::optional<double> Invocation::share(const std::string& name) const {
  return parsed_if_given(*this, name, detail::parse_share);
}

Values Invocation::definitions(const std::string& name) const {
  Values defined;
  for (const std::string& each : all(name)) {
    auto [key, value] = parsed(name, each, parse_define);
    defined.insert_or_assign(std::move(key), std::move(value));
  }
  return defined;
}

Invocation parse(const Command& command, const std::vector<std::string>& arguments) {
  Invocation invocation;
  try {
    // An abbreviation that works today would break when a later option shares its prefix.
    const int style =
        po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    const po::options_description description = describe(command);
    for (const po::option& option :
         po::command_line_parser(arguments).options(description).style(style).run().options) {
      std::vector<std::string>& list =
          option.position_key >= 0 ? invocation.operands : invocation.values[option.string_key];
      list.insert(list.end(), option.value.begin(), option.value.end());
    }
    if (invocation.has("help")) return invocation;
    check_repeats(command, invocation);
    check_operands(command, invocation.operands);
  } catch (const po::unknown_option& error) {
    throw InputError(fmt::format("{}; see `ktune {} --help`",
                                 unknown_option(command, error.get_option_name()), command.name));
  } catch (const po::error& error) {
    throw InputError(fmt::format("{}; see `ktune {} --help`", error.what(), command.name));
  }
  return invocation;
}

std::string help_for(const Command& command) {
  std::ostringstream text;
  text << "Usage: ktune " << command.name << ' ' << command.synopsis() << "\n\n"
       << command.summary << "\n\n"
       << describe(command);
  return text.str();
}

std::vector<Command> all_commands() {
  std::vector<Command> all;
  for (const std::vector<Command>& some : {device_commands(),
                                           kernel_commands(),
                                           {capture_command(), replay_command()},
                                           cache_commands(),
                                           usage_commands()})
    std::ranges::copy(some, std::back_inserter(all));
  return all;
}

}  // namespace ktune::cli
