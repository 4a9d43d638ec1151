#pragma once

// What <ktune/cache.hpp> does to a store. Unlike a look-up, each of these fails for a fault.

#include <ktune/cache.hpp>
#include <vector>

#include "cache/store/store.hpp"
#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

/// Layer::read and Layer::write, with the layer named in any error.
void read_or_fail(Layer& layer, const Layer::Body& body);
void write_or_fail(Layer& layer, const Layer::Body& body);

CacheStats stats_of(Store& store, const Settings& settings);
VerifyReport verify(Store& store);
/// Checks one database.
void verify(Database& database, const std::string& title, VerifyReport& report);
CacheCounts collect_garbage(Store& store, std::uint64_t max_bytes, std::optional<Seconds> max_age);
CacheCounts clear(Store& store, bool records);

/// Makes what the cache holds fit to leave this machine. It is given the binaries first.
class Packer {
 public:
  virtual ~Packer() = default;
  /// Changes the row's payload. Returns false if the binary must be left out.
  virtual bool pack(BinaryRow& row, const std::function<const Sources&()>& sources) = 0;
  virtual void pack(Draft& kernel) = 0;
};

/// ExportOptions with its devices looked up.
struct ExportFilter : ExportOptions {
  std::vector<DeviceInfo> present;  ///< Those of `devices` that are ids of this machine's.
  /// Kernels may have the very same sources. These tell whether a stored thing is that kernel's.
  std::function<bool(const Definition&, const BinaryRow&)> owns_binary;
  std::function<bool(const Definition&, const Record&)> owns_record;
  /// The target that takes the place of each of `targets` for some sources.
  std::map<std::string, std::string> specific_targets;
};

ExportReport export_bundle(Store& store, const fs::path& file, const ExportFilter& filter,
                           Packer& packer);
CacheCounts import_bundle(Store& store, const fs::path& file);

/// Records as JSON that suits version control: ordered, with one value on a line.
std::string records_to_text(const std::vector<Record>& records);
/// Throws an InputError that names `file` and the place.
std::vector<Record> records_from_text(const std::string& text, const std::string& file);

}  // namespace ktune::detail
