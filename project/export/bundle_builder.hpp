#pragma once

#include "cache/bundle.hpp"
#include "compile/shipping.hpp"
#include "project/export/selection.hpp"

namespace ktune::detail {

/// Fills a new bundle with what an export has selected. The same selection gives the same bytes.
class BundleBuilder {
 public:
  /// It writes to `path`, and names `shown` in errors.
  BundleBuilder(const fs::path& path, const fs::path& shown, const Contents& cache,
                const Selection& selection, BundlePacker& packer);

  void add_records(const std::vector<Record>& records);
  void add_cached_binaries();
  /// Those of an earlier bundle that these records of it may need.
  void add_binaries_for(const std::vector<Record>& records, const Contents& earlier);
  /// Whether it has a binary for this target or back end.
  bool serves(const std::string& target) const { return targets_.contains(target); }
  /// Adds the kernels that have binaries, and ends the file.
  CacheCounts finish();
  /// The kernels that finish has added, as the cache lists them.
  const std::vector<StoredKernel>& kernels() const { return kernels_; }

 private:
  bool has(const Digest& key) const;
  void add(StoredBinary& row);
  const Sources& sources_of(const Digest& digest);
  StoredKernel read(const StoredKernel& listed);

  BundleWriter bundle_;
  const Contents& cache_;
  const Selection& selection_;
  BundlePacker& packer_;
  std::vector<Digest> keys_;  ///< In the order of their bytes, in which they mostly come.
  std::set<Digest> shipped_;  ///< The sources that have binaries.
  std::set<std::string> targets_;
  std::map<Digest, std::shared_ptr<const Sources>> sources_;
  std::vector<StoredKernel> kernels_;
};

}  // namespace ktune::detail
