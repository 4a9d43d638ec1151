#pragma once

// What a capture holds of the program that it comes from, so that advice needs no sources.

#include <ktune/value.hpp>

#include "base/fields.hpp"
#include "core/work/capture/capture.hpp"
#include "core/work/source/launch_reading.hpp"

namespace ktune::detail {

struct ProgramLine {
  std::string file;  ///< From the folder of the program's sources. Empty if it is not known.
  std::uint32_t line = 0;
  std::string text;

  friend auto operator<=>(const ProgramLine&, const ProgramLine&) = default;
};
KTUNE_FIELDS(ProgramLine, v.file, v.line, v.text)

/// Part of a line, which must be `scale` times some value, plus `offset`.
struct LinePart {
  ProgramLine at;
  std::uint32_t start = 0;
  std::uint32_t length = 0;
  std::int64_t scale = 1;
  std::int64_t offset = 0;
};
KTUNE_FIELDS(LinePart, v.at, v.start, v.length, v.scale, v.offset)

struct OtherUser {
  std::string kernel;  ///< Empty for anything but a kernel that is known by name.
  ProgramLine at;
  std::uint32_t instances = 1;
  bool is_unread = false;  ///< It is in a file that only another kernel's capture can vouch for.
};
KTUNE_FIELDS(OtherUser, v.kernel, v.at, v.instances, v.is_unread)

/// Host code that does more with a value than shape a launch or print it.
struct HostCheck {
  ProgramLine at;
  Term condition;  ///< Over parameters and `sizes`. It holds if the line sees no change.

  friend bool operator==(const HostCheck&, const HostCheck&) = default;
};
KTUNE_FIELDS(HostCheck, v.at, v.condition)

struct ParameterFacts {
  std::string name;   ///< In `tune`.
  std::string title;  ///< In the source.
  bool is_build_option = false;
  LinePart origin;              ///< Where it gets its value.
  std::vector<LinePart> parts;  ///< Empty if the program works the value out.
  bool needs_new_grid = false;  ///< The source does not show that the grid follows it.
  std::vector<ProgramLine> host_uses;
  std::vector<OtherUser> sharers;
  bool changes_code = false;  ///< If not, it only shapes the launch.
  std::vector<HostCheck> host_checks;
};
KTUNE_FIELDS(ParameterFacts, v.name, v.title, v.is_build_option, v.origin, v.parts,
             v.needs_new_grid, v.host_uses, v.sharers, v.changes_code, v.host_checks)

struct ProgramFacts {
  std::string kernel;  ///< As the program has it, with its template arguments.
  double share = 0;
  /// The folder of the sources, from that of the capture. Left out if it would tell where they lie
  /// on their machine, as are such folders in `include`.
  std::optional<std::string> folder;
  std::vector<std::string> roots;
  std::vector<std::string> include;
  LinePart definition;  ///< Where the kernel's name starts.
  ProgramLine launch;
  bool guesses_shared = false;
  std::vector<ParameterFacts> parameters;
  std::vector<std::string> notes;
  double launch_ms = 0;  ///< The mean in the program, if all its launches have one shape.
  Values sizes;          ///< The captured launch's whole numbers, by the names of their arguments.
  bool shares_launch = false;              ///< Its line may launch other kernels or instances too.
  std::vector<ProgramLine> like_launches;  ///< Others that must get the same shape.
  // How the launch follows the parameters, the sizes and the range:
  std::array<Term, 3> grid;
  Term shared;
  std::map<std::string, Term> arguments;
};
KTUNE_FIELDS(ProgramFacts, v.kernel, v.share, v.folder, v.roots, v.include, v.definition, v.launch,
             v.guesses_shared, v.parameters, v.notes, v.launch_ms, v.sizes, v.shares_launch,
             v.like_launches, v.grid, v.shared, v.arguments)

/// Empty unless the definition is that of a capture of a whole program.
std::optional<ProgramFacts> facts_of(const Definition& definition);

/// The folder of the sources from the current one, as far as the capture tells.
fs::path source_folder(const Definition& definition, const ProgramFacts& facts);

}  // namespace ktune::detail
