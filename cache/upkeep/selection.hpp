#pragma once

#include <set>

#include "cache/upkeep/upkeep.hpp"

namespace ktune::detail {

/// The last `parts` components of a path.
std::string tail_of(const std::string& path, std::size_t parts);

/// What an export's filter picks from one snapshot of the cache.
class Selection {
 public:
  /// Throws InputError for a path, kernel or model that matches nothing.
  Selection(Database& cache, const ExportFilter& filter, bool as_text);

  /// Without their payloads.
  const std::vector<KernelRow>& kernels() const { return kernels_; }
  const std::vector<Record>& records() const { return records_; }
  /// Every record of the cache, picked or not.
  const std::vector<Record>& cached_records() const { return cached_; }
  /// Whether the cache has kernels or records beyond the folders that were asked for.
  bool has_more() const { return has_more_; }

  /// Whether it would be picked if the cache had it.
  bool wants(const Record& record) const;
  /// By its source and target alone.
  bool may_want(const BinaryRow& row) const;
  /// Whether only a kernel that was left out uses it. It must be intact.
  bool is_anothers(const BinaryRow& row) const;

 private:
  struct Twins {
    std::vector<DefinitionPtr> picked;
    std::vector<DefinitionPtr> left_out;
  };

  bool lies_in(const KernelRow& row, const fs::path& scope) const;
  void pick_kernels();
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
  template <class Stored, class Test>
  bool is_only_a_twins(const std::string& source_digest, const Stored& stored,
                       const Test& made_for) const;

  Database& cache_;
  const ExportFilter& filter_;
  bool as_text_;
  std::vector<fs::path> scopes_;  ///< Empty for the whole cache.
  std::vector<KernelRow> listed_;
  std::vector<Record> cached_;
  std::vector<KernelRow> kernels_;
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

/// Before a Selection is made: has the kernels that it may take follow their files.
void refresh_selected(Store& store, const ExportFilter& filter);

}  // namespace ktune::detail
