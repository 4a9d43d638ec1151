#pragma once

// Tuning a program that knows nothing of ktune. See docs/programs.md.

#include <cstdint>
#include <filesystem>
#include <ktune/export.hpp>
#include <ktune/project.hpp>
#include <string>
#include <vector>

namespace ktune {

struct ProgramOptions {
  std::vector<std::string> command;  ///< The program, which is sought on PATH, and its arguments.
  std::filesystem::path from = ".";  ///< The folder that has its sources.
  /// Only these, and not the dearest: "blur", or "blur@100" for its 100th launch.
  std::vector<std::string> kernels;
  /// As the program was built, besides what a compile_commands.json says.
  Values defines;
  std::vector<std::filesystem::path> include;
  std::string device;            ///< Where launches are replayed. Default: one like the program's.
  bool output_to_error = false;  ///< The program's standard output goes to the standard error.
};

/// One kernel that a program has launched.
struct ProgramKernel {
  std::string name;
  std::uint64_t launches = 0;
  double time_ms = 0;   ///< Of all of them.
  double share = 0;     ///< Of the time of all kernels.
  std::string library;  ///< Whose it is, unless it is the program's own.
  std::string source;   ///< "src/blur.cu:12", if it was captured.
  std::filesystem::path capture;
  std::string error;  ///< Why it has no capture, though it was to get one.
  std::vector<std::string> notes;
};

struct ProgramReport {
  int exit_status = 0;                 ///< The program's, or 128 plus the signal that ended it.
  std::vector<ProgramKernel> kernels;  ///< The dearest first.
  std::vector<std::string> errors;     ///< Those that are no single kernel's.
};

/// Runs the program once, and writes a capture of each kernel that matters, for tune(). Throws only
/// if the program cannot be started.
KTUNE_API ProgramReport capture_program(const Session& session, const ProgramOptions& options);

/// Writes the manifest that was inferred for the project's captures of a program. It replaces no
/// file that holds anything else. `from` is where the sources are, if they have moved.
KTUNE_API void write_inferred_manifest(const Project& project, const std::filesystem::path& file,
                                       const std::filesystem::path& from = {});

}  // namespace ktune
