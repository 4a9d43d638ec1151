#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

inline constexpr std::string_view manifest_name = "ktune.toml";
/// Of all the parameters and variants in one file.
inline constexpr std::size_t most_listed_values = 2'000'000;

/// A [kernel.NAME] table. Its paths already start from the manifest's folder.
struct KernelTable {
  std::string name;
  std::string entry;
  std::vector<fs::path> sources;
  KernelOptions options;  ///< With the manifest's common ones.
  Locator locate;
  fs::path listing;  ///< The file that it is written in.

  KernelSpec read(std::shared_ptr<const Sources> scanned = {}) const;
  /// With these folders searched before its own.
  KernelTable with_include(const std::vector<fs::path>& folders) const;
};

/// A [step.NAME] table.
struct StepTable {
  std::string name;
  std::vector<std::string> kernels;  ///< The names of tables, as they are launched.
  KernelOptions options;             ///< Its `args` are its buffers.
  Locator locate;
};

struct Manifest {
  fs::path file;
  KernelOptions common;  ///< For every source in its folder and below.
  std::vector<std::string> exclude;
  std::vector<KernelTable> kernels;  ///< In the order written.
  std::vector<StepTable> steps;

  /// The table of that source whose name is `name`, or else whose entry is. May be null.
  const KernelTable* find(const fs::path& source, std::string_view name) const;
  bool excludes(const fs::path& source) const;
  /// Throws an InputError if there is none.
  const StepTable& step_named(std::string_view name) const;
  /// With these folders searched before its kernels' own.
  KernelSpec read_step(const StepTable& table,
                       const std::vector<fs::path>& added_include = {}) const;
};

/// A parameter with each of these values once, in the order of their first appearance.
Choice choice_of(std::string name, const std::vector<Value>& values);

/// Throws an InputError that names the line if anything in the text is wrong or unknown.
Manifest parse_manifest(std::string_view text, const fs::path& file);

/// Whether the path names a tuning problem in the T1 format, by its ending.
bool is_t1_file(const fs::path& path);
/// Reads no source. Throws an InputError that names the key if anything is wrong.
KernelTable read_t1_file(const fs::path& file);

/// Null if there is nothing at the path. It is read every time, and parsed only if its bytes are
/// new.
std::shared_ptr<const Manifest> load_manifest(const fs::path& file);
/// The manifest in this folder or else in the nearest above it. May be null.
std::shared_ptr<const Manifest> nearest_manifest(const fs::path& folder);

/// A kernel of a source, with what the nearest manifest says of it.
KernelSpec read_with_manifest(const fs::path& source, const std::string& name,
                              const std::vector<fs::path>& added_include = {});

}  // namespace ktune::detail
