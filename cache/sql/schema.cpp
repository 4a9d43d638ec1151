#include "cache/sql/schema.hpp"

#include <fmt/core.h>

namespace ktune::detail {
namespace {

constexpr std::int64_t schema_version = 1;
constexpr std::int64_t cache_id = 0x6B747543;   // "ktuC"
constexpr std::int64_t bundle_id = 0x6B747542;  // "ktuB"

// Records come first, so that their first page survives a file that is cut short. Usage is apart
// from the binaries because SQLite rewrites a whole row to change one column.
constexpr const char* tables = R"(
CREATE TABLE records(
  job TEXT NOT NULL, target TEXT NOT NULL, model TEXT NOT NULL, size TEXT NOT NULL,
  checksum BLOB NOT NULL, payload BLOB NOT NULL,
  UNIQUE(job, target, model, size));
CREATE TABLE binaries(
  id INTEGER PRIMARY KEY, key BLOB NOT NULL, compiler TEXT NOT NULL, target TEXT NOT NULL,
  source TEXT NOT NULL, source_digest BLOB NOT NULL, imported INTEGER NOT NULL,
  stamp BLOB NOT NULL, compile_seconds REAL NOT NULL, checksum BLOB NOT NULL,
  recipe BLOB NOT NULL, payload BLOB NOT NULL,
  UNIQUE(key, compiler));
CREATE INDEX binaries_by_source ON binaries(source);
CREATE TABLE usage(
  id INTEGER PRIMARY KEY, last_used INTEGER NOT NULL, hits INTEGER NOT NULL, trial INTEGER NOT NULL);
CREATE TABLE kernels(
  name TEXT NOT NULL, origin TEXT NOT NULL, source_digest BLOB NOT NULL,
  checksum BLOB NOT NULL, payload BLOB NOT NULL,
  UNIQUE(name, origin));
CREATE INDEX kernels_by_origin ON kernels(origin);
CREATE TABLE counters(name TEXT PRIMARY KEY, value REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE searches(
  slot BLOB NOT NULL UNIQUE, last_run INTEGER NOT NULL, checksum BLOB NOT NULL, payload BLOB NOT NULL);
CREATE TABLE trials(
  slot BLOB NOT NULL, config BLOB NOT NULL, conditions BLOB NOT NULL,
  checksum BLOB NOT NULL, payload BLOB NOT NULL,
  UNIQUE(slot, config));
)";

}  // namespace

Format format_of(Database& database) {
  // One statement, so that all three come from one moment.
  Query header = database.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
      "FROM pragma_application_id, pragma_user_version");
  header.next();
  const std::int64_t id = header.integer(0);
  if (id == 0 && header.integer(2) == 0) return Format::empty;
  if (id != cache_id && id != bundle_id)
    throw CacheError("it is a database, but not one of ktune's");
  if (header.integer(1) != schema_version) {
    throw CacheError(fmt::format("it has format {}, from a newer ktune; this one reads format {}",
                                 header.integer(1), schema_version));
  }
  return id == cache_id ? Format::cache : Format::bundle;
}

void create_tables(Database& database, Format format) {
  Transaction transaction(database);
  if (format_of(database) != Format::empty) return;
  database.execute(fmt::format("PRAGMA application_id={}; PRAGMA user_version={}; {}",
                               format == Format::bundle ? bundle_id : cache_id, schema_version,
                               tables));
  transaction.commit();
}

}  // namespace ktune::detail
