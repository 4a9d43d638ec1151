#pragma once

#include "cache/upkeep/selection.hpp"

namespace ktune::detail {

/// Writes a new bundle. The same contents give the same bytes.
class BundleWriter {
 public:
  BundleWriter(const fs::path& path, Database& cache, const Selection& selection, Packer& packer);

  void add_records(const std::vector<Record>& records);
  void add_cached_binaries();
  /// Those of an earlier bundle that these records of it may need.
  void add_binaries_for(const std::vector<Record>& records, Database& earlier);
  /// Whether it has a binary for this target or back end.
  bool serves(const std::string& target) const { return targets_.contains(target); }
  /// Adds the kernels that have binaries, and ends the file.
  CacheCounts finish();
  /// The kernels that finish has added, as the cache lists them.
  const std::vector<KernelRow>& kernels() const { return kernels_; }

 private:
  void add(BinaryRow& row);
  const Sources& sources_of(const Digest& digest);
  KernelRow read(const KernelRow& listed);

  Database bundle_;
  Transaction transaction_;
  Database& cache_;
  const Selection& selection_;
  Packer& packer_;
  std::set<Digest> keys_;
  std::set<Digest> shipped_;  ///< The sources that have binaries.
  std::set<std::string> targets_;
  std::map<Digest, std::shared_ptr<const Sources>> sources_;
  std::vector<KernelRow> kernels_;
};

}  // namespace ktune::detail
