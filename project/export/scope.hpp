#pragma once

#include <functional>
#include <ktune/cache.hpp>
#include <optional>
#include <vector>

#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

/// The files and folders whose kernels an export takes: those that it names, or else the current
/// folder.
class ExportScope {
 public:
  explicit ExportScope(const ExportOptions& options);

  bool is_whole_cache() const { return paths_.empty(); }
  /// They are absolute.
  const std::vector<fs::path>& paths() const { return paths_; }
  /// Those of them that a kernel belongs to, going by its source file. The current folder also has
  /// the kernels that were used in it or are listed in it, which only `provenance` can tell.
  std::vector<fs::path> paths_holding(
      const std::string& origin,
      const std::function<std::optional<Provenance>()>& provenance) const;

 private:
  std::vector<fs::path> paths_;
  bool is_current_folder_;
};

}  // namespace ktune::detail
