#include "cache/bundle.hpp"

#include <fmt/core.h>

#include "cache/sql/rows.hpp"
#include "cache/sql/schema.hpp"

namespace ktune::detail {
namespace {

Database& with_tables(Database& bundle) {
  bundle.execute("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF");
  create_tables(bundle, Format::bundle);
  return bundle;
}

}  // namespace

struct BundleWriter::File {
  explicit File(const fs::path& path)
      : database(path, Database::Mode::read_write), transaction(with_tables(database)) {}

  Database database;
  Transaction transaction;
};

template <class Action>
auto BundleWriter::writing(const Action& action) {
  try {
    return action();
  } catch (const SqlError& error) {
    // A CacheError would be put down to the cache that is being read meanwhile.
    if (!error.is_failed_write()) throw;
    throw Error(fmt::format("cannot write {}: {}", shown_.string(), error.what()));
  }
}

BundleWriter::BundleWriter(const fs::path& path, fs::path shown)
    : shown_(std::move(shown)), file_(writing([&] { return std::make_unique<File>(path); })) {}

BundleWriter::~BundleWriter() = default;

void BundleWriter::put(const Record& record) {
  writing([&] { put_record(file_->database, record); });
}

void BundleWriter::put(const StoredBinary& binary) {
  writing([&] { put_binary(file_->database, binary); });
}

void BundleWriter::put(const StoredKernel& kernel) {
  writing([&] { put_kernel(file_->database, kernel); });
}

CacheCounts BundleWriter::finish() {
  writing([&] { file_->transaction.commit(); });
  return count_rows(file_->database);
}

void read_bundle(const fs::path& file, const std::function<void(const Contents&)>& body) {
  Database bundle(file, Database::Mode::immutable);
  format_of(bundle);
  body(Contents(bundle));
}

}  // namespace ktune::detail
