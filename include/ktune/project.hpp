#pragma once

// Work on whole files and folders: what the ktune command does.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <ktune/export.hpp>
#include <ktune/session.hpp>
#include <ktune/signature.hpp>
#include <ktune/tuning.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ktune {

/// Which kernels.
struct Project {
  std::vector<std::filesystem::path> paths;  ///< Sources, manifests, T1 files, captures, folders.
  std::vector<std::string> kernels;          ///< Only these: "blur" or "blur.cu:blur".
  /// Added to every manifest's. A macro that is one of a kernel's `variants` picks that variant.
  Values defines;
  std::vector<std::filesystem::path> include;
  /// Only this one, as for Kernel::with. Devices that lack it are passed over.
  std::optional<Precision> precision;
  /// Tuning parameters that change the result, so that each of their values is tuned on its own.
  std::vector<std::string> vary;
  std::vector<std::string> steps;  ///< Only these, besides any `kernels`.
};

/// Where. If it names nothing, the default device.
struct Destinations {
  bool all_devices = false;
  std::vector<std::string> devices;  ///< As for Device::select.
  std::vector<std::string> targets;
};

struct BuildOptions {
  bool check = false;  ///< Compile and store nothing; what is missing has failed.
  /// Also tune, on each device, every size that has no record for today's space.
  std::optional<TuneOptions> tune;
  ProgressCallback progress;
};

/// One source for one target.
struct BuildResult {
  enum class Status : std::uint8_t { skipped, cached, compiled, failed };

  std::string source;
  std::vector<std::string> kernels;
  std::string target;
  Status status = Status::skipped;
  std::string reason;
};

KTUNE_API std::string_view to_string(BuildResult::Status status);

struct BuildReport {
  std::vector<BuildResult> results;
  std::vector<TuneResult> tuned;
  std::size_t compiled = 0;  ///< Binaries.
  std::size_t cached = 0;    ///< Binaries.
  std::size_t skipped = 0;   ///< Results.
  std::size_t failed = 0;    ///< Results, and kernels that could not be tuned.
  std::string error;         ///< Nothing was built, or what was could not be stored.
  bool bad_input = false;    ///< Some failure is a mistake in a manifest.

  bool ok() const { return failed == 0 && error.empty(); }
};

/// A line of a program's source, and what to do there.
struct SourceChange {
  std::string file;  ///< Empty for the build's options, or if the place is not known.
  std::uint32_t line = 0;
  std::string text;         ///< The line as it was captured.
  std::string replacement;  ///< The whole new line, or empty if there is only the remark.
  std::string remark;
};

/// How to speed up one kernel of a program that capture_program has watched.
struct Advice {
  std::string kernel;
  std::string device;
  double share = 0;  ///< Of the time that the program's kernels took.
  double gain = 1;   ///< The kernel's present time over its time with the changes.
  Values config;
  std::vector<SourceChange> changes;      ///< Empty if it is best left as it is.
  std::vector<SourceChange> shared_with;  ///< Host code that uses what is changed.
  std::vector<std::string> scope;         ///< The launches that the changes are known to suit.
  std::vector<std::string> notes;
};

struct TuneReport {
  std::vector<TuneResult> results;
  std::vector<std::string> skipped;  ///< Kernels that were passed over, each with the reason.
  std::string error;                 ///< Why the records could not be stored.
  bool bad_input = false;            ///< Some failure is a mistake in a manifest.
  std::vector<Advice> advice;        ///< For the captures of whole programs.

  bool ok() const {
    return error.empty() &&
           std::ranges::all_of(results, [](const TuneResult& each) { return each.error.empty(); });
  }
};

/// How many configurations one kernel has at one size.
struct SpaceInfo {
  std::string source;
  std::string kernel;
  Values variant;
  Size size;
  std::vector<Choice> parameters;
  double combinations = 0;
  std::size_t valid = 0;  ///< As far as is known before compiling.
  bool sampled = false;   ///< They were not all listed, so a search would get a sample.
  Accuracy accuracy = Accuracy::exact;  ///< Of `valid`.
  std::string note;                     ///< Why they were not all listed.
};

struct SpaceOptions {
  Seconds time{0};  ///< Listing one space gives up after this long. 0 is the usual 30 s.
  ProgressCallback progress;
};

struct RunResult {
  std::string kernel;
  Values variant;
  std::string device;
  Size size;
  Values config;
  Grid grid;
  Block block;
  bool tuned = false;
  double time_ms = 0;
  std::size_t compiled = 0;
};

/// The kernels of one source.
struct SourceInfo {
  struct Entry {
    Signature signature;
    std::optional<Resources> resources;
  };

  std::string source;
  Language language = Language::cuda;
  std::vector<Entry> kernels;
  std::string error;
};

/// Compiles each kernel's default and tuned configurations. Keeps going after a failure.
KTUNE_API BuildReport build(const Session& session, const Project& project,
                            const Destinations& destinations, const BuildOptions& options = {});

/// Tunes each kernel that has sizes and arguments in its manifest. Keeps going after a failure.
KTUNE_API TuneReport tune(const Session& session, const Project& project,
                          const Destinations& destinations, const TuneOptions& options = {});

/// The spaces that tune() would search, on the first of the devices. For a T1 file that needs no
/// device and no source.
KTUNE_API std::vector<SpaceInfo> spaces(const Session& session, const Project& project,
                                        const Destinations& destinations = {},
                                        const SpaceOptions& options = {});

/// What the stored searches found: all of them, or if the project has paths those that belong to
/// its sources as they are now. A record whose search is not stored gives a result with no trials.
KTUNE_API std::vector<TuneResult> history(const Session& session, const Project& project = {});

/// Launches the project's one kernel in this process, with its manifest's arguments, at the first
/// of its sizes with `sizes` written over it. The device is the selection's first that has the
/// kernel's precision.
KTUNE_API RunResult run(const Session& session, const Project& project,
                        std::string_view selection = {}, const Values& sizes = {});

/// Reads signatures. Given one device or target, also compiles, to report resources.
KTUNE_API std::vector<SourceInfo> inspect(const Session& session, const Project& project,
                                          const Destinations& destination = {});

/// The text of a first manifest for the kernels in a folder.
KTUNE_API std::string draft_manifest(const Session& session, const Project& project);

/// The records that belong to the project's sources as they are now, or if it has no paths to any.
KTUNE_API std::vector<Record> current_records(const Session& session, const Project& project);

}  // namespace ktune
