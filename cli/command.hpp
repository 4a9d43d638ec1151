#pragma once

#include <cstdint>
#include <ktune/detail/units.hpp>
#include <ktune/ktune.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ktune::cli {

using detail::format_bytes;
using detail::parse_bytes;
using detail::parse_define;
using detail::parse_duration;

enum ExitStatus : std::uint8_t { done = 0, failed = 1, bad_input = 2 };
/// What each means, by its number.
inline constexpr const char* exit_meanings[] = {"done", "a kernel or the cache failed",
                                                "bad usage or input"};

struct Option {
  std::string name;   ///< "jobs,j"
  std::string value;  ///< What its value is called in the help, or empty for a switch.
  std::string help;
  bool repeats = false;

  std::string long_name() const;               ///< "jobs"
  std::string short_name() const;              ///< "j", or empty.
  std::vector<std::string> spellings() const;  ///< "-j", "--jobs"
};
using Options = std::vector<Option>;
Options operator+(Options first, const Options& second);
/// Those that every command takes.
Options common_options();

/// A parsed command line.
struct Invocation {
  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>> values;  ///< By long name.

  bool has(const std::string& name) const { return values.contains(name); }
  bool json() const { return has("json"); }
  std::vector<std::string> all(const std::string& name) const;
  std::optional<std::string> text(const std::string& name) const;
  // These throw an InputError that names the option.
  std::optional<std::uint64_t> number(const std::string& name) const;
  std::optional<std::uint64_t> bytes(const std::string& name) const;
  std::optional<Seconds> duration(const std::string& name) const;
  std::optional<double> share(const std::string& name) const;
  Values definitions(const std::string& name) const;
};

inline bool is_manifest_name(std::string_view file) { return file.ends_with(".toml"); }

struct Command {
  std::string name;      ///< "build", "cache export"
  std::string operands;  ///< As the help shows them: "PATH...", "[DIR]", "FILE" or nothing.
  std::string summary;
  Options options;
  ExitStatus (*run)(const Invocation&);

  /// The operands, and where the options go.
  std::string synopsis() const;
};

/// Throws InputError for bad usage.
Invocation parse(const Command& command, const std::vector<std::string>& arguments);
std::string help_for(const Command& command);

std::vector<Command> device_commands();
std::vector<Command> kernel_commands();
Command capture_command();
Command replay_command();
std::vector<Command> cache_commands();
std::vector<Command> usage_commands();
/// Those above, in the order of the help.
std::vector<Command> all_commands();

}  // namespace ktune::cli
