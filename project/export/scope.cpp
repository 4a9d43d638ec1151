#include "project/export/scope.hpp"

#include <algorithm>

namespace ktune::detail {
namespace {

/// Either may have been named through a symbolic link.
bool is_really_within(const fs::path& path, const fs::path& scope) {
  if (!path.is_absolute()) return false;
  if (is_within(path, scope)) return true;
  std::error_code unknown;
  const fs::path real_scope = fs::weakly_canonical(scope, unknown);
  return !unknown &&
         is_within(fs::weakly_canonical(path.parent_path(), unknown) / path.filename(), real_scope);
}

}  // namespace

ExportScope::ExportScope(const ExportOptions& options)
    : is_current_folder_(options.paths.empty() && !options.all) {
  for (const fs::path& path : options.paths) paths_.push_back(absolute_path(path));
  if (is_current_folder_) paths_.push_back(absolute_path("."));
}

std::vector<fs::path> ExportScope::paths_holding(
    const std::string& origin, const std::function<std::optional<Provenance>()>& provenance) const {
  std::vector<fs::path> holding;
  std::ranges::copy_if(paths_, std::back_inserter(holding), [&](const fs::path& path) {
    if (is_really_within(origin, path)) return true;
    const std::optional<Provenance> known = is_current_folder_ ? provenance() : std::nullopt;
    return known &&
           (is_really_within(known->folder, path) || is_really_within(known->listing, path));
  });
  return holding;
}

}  // namespace ktune::detail
