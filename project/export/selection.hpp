#pragma once

#include <set>

#include "cache/contents.hpp"
#include "project/export/scope.hpp"

namespace ktune::detail {

/// The last `parts` components of a path.
std::string tail_of(const std::string& path, std::size_t parts);

/// ExportOptions with its devices and targets looked up.
struct ExportFilter : ExportOptions {
  std::vector<DeviceInfo> present;  ///< Those of `devices` that are ids of this machine's.
  /// The target that takes the place of each of `targets` for some sources.
  std::map<std::string, std::string> specific_targets;
};

/// What an export's filter picks from one snapshot of the cache.
class Selection {
 public:
  /// Throws InputError for a path, kernel or model that matches nothing.
  Selection(const Contents& cache, const ExportFilter& filter, bool as_text);

  /// Without their payloads.
  const std::vector<StoredKernel>& kernels() const { return kernels_; }
  const std::vector<Record>& records() const { return records_; }
  /// Every record of the cache, picked or not.
  const std::vector<Record>& cached_records() const { return cached_; }
  /// Whether the cache has kernels or records beyond the folders that were asked for.
  bool has_more() const { return has_more_; }

  /// Whether it would be picked if the cache had it.
  bool wants(const Record& record) const;
  /// By its source and target alone.
  bool may_want(const StoredBinary& row) const;
  /// Whether only a kernel that was left out uses it. It must be intact.
  bool is_anothers(const StoredBinary& row) const;

 private:
  /// Kernels that have the very same sources, and differ only in macros or options.
  struct Twins {
    std::vector<DefinitionPtr> picked;
    std::vector<DefinitionPtr> left_out;
  };

  void pick_kernels();
  void pick(const StoredKernel& row);
  /// One that is asked for brings its kernels. Any other is taken if all its kernels are.
  void pick_step(const StoredKernel& listed, bool is_in_scope);
  void find_twins();
  void pick_records();
  /// The records that no picked kernel has, but that belong to files within the paths.
  std::vector<const Record*> records_of_files();
  /// The records of files that the cache does not know.
  std::vector<const Record*> records_of_no_kernel() const;
  void check_filter() const;

  bool is_named(const std::string& file, const std::string& kernel);
  bool is_of_picked_kernel(const Record& record) const;
  bool wants_device(const Record& record) const;
  bool wants_target(const std::string& target) const;
  /// `stored` is a record, or the inputs of a binary.
  template <class Stored>
  bool is_only_a_twins(const std::string& source_digest, const Stored& stored) const;

  const Contents& cache_;
  const ExportFilter& filter_;
  bool as_text_;
  ExportScope scope_;
  std::vector<StoredKernel> listed_;
  std::vector<Record> cached_;
  std::vector<StoredKernel> kernels_;
  std::vector<Record> records_;
  /// The picked kernels' names, by the digest of their sources.
  std::map<std::string, std::set<std::string>> names_;
  std::map<std::string, Twins> twins_;  ///< Likewise.
  std::set<std::string> other_jobs_;    ///< Those of the records that were picked with no kernel.
  std::set<std::string> device_targets_;
  std::set<fs::path> matched_scopes_;
  std::set<std::string> matched_names_;
  std::vector<std::string> known_names_;
  bool has_more_ = false;
};

}  // namespace ktune::detail
