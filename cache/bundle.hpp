#pragma once

#include <functional>
#include <ktune/cache.hpp>
#include <memory>

#include "base/files.hpp"
#include "cache/contents.hpp"

namespace ktune::detail {

/// Writes a new bundle. The same entries, put in the same order, give the same bytes.
class BundleWriter {
 public:
  /// `path` is an empty file. If a write fails, the Error names `shown` instead.
  BundleWriter(const fs::path& path, fs::path shown);
  ~BundleWriter();

  void put(const Record& record);
  void put(const StoredBinary& binary);
  void put(const StoredKernel& kernel);
  /// Ends the file, and counts what it holds.
  CacheCounts finish();

 private:
  struct File;

  template <class Action>
  auto writing(const Action& action);

  fs::path shown_;
  std::unique_ptr<File> file_;
};

/// Reads a bundle that belongs to no store. Throws CacheError if it is none, or cannot be read.
void read_bundle(const fs::path& file, const std::function<void(const Contents&)>& body);

}  // namespace ktune::detail
