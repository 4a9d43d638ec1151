#pragma once

#include <ktune/program.hpp>

#include "core/work/kernel/definition.hpp"
#include "project/program/compile_commands.hpp"
#include "project/program/stored_launches.hpp"

namespace ktune::detail {

/// A file that the compiler may have been given, and how.
struct ProgramUnit {
  fs::path file;
  BuildFlags flags;
  bool has_known_flags = false;  ///< They come from a compile_commands.json.
  std::shared_ptr<const Sources> sources;
  std::vector<fs::path> later_files;  ///< Other units, which are read as if they followed it.

  /// Reads its sources again, as after a change of the flags. Throws InputError.
  void read();
};

bool has_launch_marks(std::string_view text);

/// The unit followed by those of the others that launch the kernel of that name. That is for
/// reading, and need not compile.
ProgramUnit with_launchers(ProgramUnit unit, const std::string& name,
                           std::span<const ProgramUnit> others);

/// The sources under the folder that a program is said to come from. Thread-safe.
class SourceTree {
 public:
  /// Throws an InputError if the folder or its compile_commands.json cannot be read.
  SourceTree(const ProgramOptions& options, std::span<const std::string> code_options);

  const fs::path& folder() const { return folder_; }
  /// Those that name the kernel, the likeliest first. `all` are the kernels that the program has.
  std::vector<ProgramUnit> units_for(const WatchedKernel& kernel,
                                     std::span<const WatchedKernel> all) const;
  /// The folder nearest to `file` in which an #include would find that header, or empty.
  fs::path folder_with(const std::string& header, const fs::path& file) const;
  /// The files that are compiled on their own and include that one, if one is given, but for
  /// `unit`.
  std::vector<ProgramUnit> others_that_include(const fs::path& header,
                                               const ProgramUnit& unit) const;

 private:
  /// With the flags of `like`, if it has none of its own. It has no sources if it cannot be read.
  std::vector<ProgramUnit> units_of(const fs::path& file, const BuildFlags& like) const;

  fs::path folder_;
  std::string program_;  ///< The name of its file.
  BuildFlags given_;
  std::multimap<fs::path, BuildFlags> commands_;
  std::vector<fs::path> files_;
};

}  // namespace ktune::detail
