#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "cache/store/catalog.hpp"
#include "cache/upkeep/upkeep.hpp"
#include "core/work/kernel/definition.hpp"

namespace ktune::detail {
namespace {

/// Bounds both the memory used and how long others wait for the write lock.
constexpr std::size_t batch_bytes = std::size_t{2} << 20;

bool is_database(const fs::path& file) {
  constexpr std::string_view magic = "SQLite format 3";
  return read_start(file, magic.size()) == magic;
}

/// Whether `row` is `old`, or `old` without some of its sources.
bool adds_nothing(const KernelRow& row, const KernelRow& old) {
  if (old.source_digest != row.source_digest || !old.intact()) return false;
  if (frames_of(old.payload).front() == frames_of(row.payload).front()) return true;
  const Draft ours = decode_draft(decompress(old.payload));
  const Draft theirs = decode_draft(decompress(row.payload));
  const auto has_text = [](const SourceFile& file) {
    return !file.text.empty() && !file.is_left_out;
  };
  return digest_of_options(ours) == digest_of_options(theirs) &&
         ours.check_files == theirs.check_files &&
         std::ranges::equal(ours.sources->files, theirs.sources->files, std::greater_equal(),
                            has_text, has_text);
}

/// The kernels of that name whose path ends as the bundle's does.
std::vector<KernelRow> rivals_of(Database& cache, const KernelRow& row) {
  std::vector<KernelRow> rivals;
  for (const KernelRow& old : kernels_named(cache, row.name)) {
    if (old.origin != row.origin && !old.origin.ends_with('/' + row.origin)) continue;
    if (auto found = find_kernel(cache, old.name, old.origin)) rivals.push_back(std::move(*found));
  }
  return rivals;
}

class Importer {
 public:
  explicit Importer(Store& store)
      : store_(store), cache_(store.writable() != nullptr ? *store.writable() : store.cache()) {}

  void add(const std::vector<Record>& records) {
    counts_.records += count(records, merge_record);
    store_.note_new_records();
  }

  void add(Database& bundle) {
    add(find_records(bundle, {}).records);
    std::vector<BinaryRow> batch;
    std::size_t held = 0;
    const auto flush = [&] {
      counts_.binaries += count(batch, add_binary);
      counts_.bytes += std::exchange(held, 0);
      batch.clear();
    };
    for_each_binary(bundle, [&](BinaryRow& row) {
      row.imported = true;
      held += row.payload.size() + row.recipe.size() + sizeof row;
      batch.push_back(std::move(row));
      if (held > batch_bytes) flush();
    });
    flush();
    for (const KernelRow& listed : list_kernels(bundle)) {
      if (const auto row = find_kernel(bundle, listed.name, listed.origin)) {
        counts_.kernels += count(std::vector{*row}, add_kernel);
      }
    }
  }

  const CacheCounts& counts() const { return counts_; }

 private:
  /// Adds the items in one transaction, and counts those for which `add_one` is true.
  template <class Item>
  std::uint64_t count(const std::vector<Item>& items, bool (*add_one)(Database&, const Item&)) {
    std::uint64_t added = 0;
    write_or_fail(cache_, [&](Database& cache) {
      added = std::ranges::count_if(items, [&](const Item& item) { return add_one(cache, item); });
      store_.enforce_cap(cache);
    });
    return added;
  }

  static bool add_binary(Database& cache, const BinaryRow& row) {
    for (const BinaryRow& old : find_binaries(cache, row.key)) {
      if (old.imported && old.checksum == row.checksum && old.intact()) return false;
    }
    start_use(cache, put_binary(cache, row), false);
    return true;
  }

  static bool add_kernel(Database& cache, const KernelRow& row) {
    const std::vector<KernelRow> rivals = rivals_of(cache, row);
    const auto covers = [&](const KernelRow& old) { return adds_nothing(row, old); };
    if (const auto old = std::ranges::find_if(rivals, covers); old != rivals.end()) {
      if (!old->origin.starts_with('/')) put_kernel(cache, as_imported(*old));
      return false;
    }
    // No name could tell the new one from these. A build lists them again.
    for (const KernelRow& old : rivals) remove_kernel(cache, old);
    put_kernel(cache, as_imported(row));
    return !row.name.empty();
  }

  Store& store_;
  Layer& cache_;
  CacheCounts counts_;
};

}  // namespace

CacheCounts import_bundle(Store& store, const fs::path& file) {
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
  importer.add(database);
  if (store.overflowed())
    log(Level::warning, "the bundle does not fit under the cache's cap; raise KTUNE_CACHE_SIZE");
  return importer.counts();
}

}  // namespace ktune::detail
