#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "cache/record_text.hpp"
#include "cache/sql/faults.hpp"
#include "cache/sql/layers.hpp"
#include "cache/sql/rows.hpp"
#include "cache/sql/usage.hpp"
#include "cache/upkeep.hpp"

namespace ktune::detail {
namespace {

/// Bounds both the memory used and how long others wait for the write lock.
constexpr std::size_t batch_bytes = std::size_t{2} << 20;

bool is_database(const fs::path& file) {
  constexpr std::string_view magic = "SQLite format 3";
  return read_start(file, magic.size()) == magic;
}

class Importer {
 public:
  explicit Importer(Store& store)
      : store_(store),
        cache_(store.writable() != nullptr ? *store.layers().writable() : store.layers().cache()) {}

  void add(const std::vector<Record>& records) {
    counts_.records += count(records, merge_record);
    store_.note_new_records();
  }

  void add(Database& bundle, KernelImport import_kernel) {
    const auto add_kernel = [&](Database& cache, const StoredKernel& row) {
      Contents contents(cache);
      return import_kernel(contents, row);
    };
    add(find_records(bundle, {}).records);
    std::vector<StoredBinary> batch;
    std::size_t held = 0;
    const auto flush = [&] {
      counts_.binaries += count(batch, add_binary);
      counts_.bytes += std::exchange(held, 0);
      batch.clear();
    };
    for_each_binary(bundle, [&](StoredBinary& row) {
      row.imported = true;
      held += row.payload.size() + row.inputs.size() + sizeof row;
      batch.push_back(std::move(row));
      if (held > batch_bytes) flush();
    });
    flush();
    for (const StoredKernel& listed : list_kernels(bundle)) {
      if (const auto row = find_kernel(bundle, listed.name, listed.origin)) {
        counts_.kernels += count(std::vector{*row}, add_kernel);
      }
    }
  }

  const CacheCounts& counts() const { return counts_; }

 private:
  /// Adds the items in one transaction, and counts those for which `add_one` is true.
  template <class Item, class Add>
  std::uint64_t count(const std::vector<Item>& items, const Add& add_one) {
    std::uint64_t added = 0;
    write_or_fail(cache_, [&](Database& cache) {
      added = std::ranges::count_if(items, [&](const Item& item) { return add_one(cache, item); });
      store_.enforce_cap(cache);
    });
    return added;
  }

  static bool add_binary(Database& cache, const StoredBinary& row) {
    for (const StoredBinary& old : find_binaries(cache, row.key)) {
      if (old.imported && old.checksum == row.checksum && old.intact()) return false;
    }
    start_use(cache, put_binary(cache, row), false);
    return true;
  }

  Store& store_;
  Layer& cache_;
  CacheCounts counts_;
};

}  // namespace

CacheCounts import_bundle(Store& store, const fs::path& file, KernelImport import_kernel) {
  if (!is_database(file)) {
    const std::vector<Record> records = records_from_text(read_file(file).bytes, file.string());
    Importer importer(store);
    importer.add(records);
    return importer.counts();
  }

  // All of it is checked first, so that a damaged bundle changes nothing.
  Layer bundle(Layer::Kind::bundle, fs::absolute(file));
  VerifyReport report;
  try {
    read_or_fail(bundle, [&](Database& database) { verify(database, bundle.title(), report); });
  } catch (const CacheError& error) {
    throw InputError(error.what());
  }
  if (!report.problems.empty()) throw InputError(report.problems.front());

  Database database(file, Database::Mode::immutable);
  Importer importer(store);
  importer.add(database, import_kernel);
  if (store.overflowed())
    log(Level::warning, "the bundle does not fit under the cache's cap; raise KTUNE_CACHE_SIZE");
  return importer.counts();
}

}  // namespace ktune::detail
