#include "cache/sql/rows.hpp"

#include <algorithm>
#include <set>

#include "base/fields.hpp"
#include "cache/records.hpp"

namespace ktune::detail {
namespace {

#define KTUNE_BINARY_COLUMNS                                                                       \
  "id, key, compiler, target, source, source_digest, imported, stamp, compile_seconds, checksum, " \
  "recipe"

StoredBinary binary_at(const Query& row) {
  const auto text = [&](int column) { return std::string(row.bytes(column)); };
  return {row.integer(0),      row.digest(1), text(2),     text(3),       text(4),  row.digest(5),
          row.integer(6) != 0, row.digest(7), row.real(8), row.digest(9), text(10), text(11)};
}

StoredKernel kernel_at(const Query& row) {
  return {std::string(row.bytes(0)), std::string(row.bytes(1)), row.digest(2), row.digest(3),
          std::string(row.bytes(4))};
}

template <class Read>
auto all_rows(Query query, Read read) {
  std::vector<decltype(read(query))> rows;
  while (query.next()) rows.push_back(read(query));
  return rows;
}

/// From a row whose first columns are the checksum and the payload.
std::optional<Record> record_at(const Query& row) {
  if (row.digest(0) != hash_bytes(row.bytes(1))) return std::nullopt;
  return decode<Record>(row.bytes(1));
}

/// The intact record in the row that `record` would take.
std::optional<Record> rival_of(Database& database, const Record& record) {
  Query row = database.query(
      "SELECT checksum, payload FROM records WHERE job = ? AND target = ? AND model = ? AND size = "
      "?",
      record.job, record.target, record.model, size_and_checks(record));
  return row.next() ? record_at(row) : std::nullopt;
}

}  // namespace

std::vector<StoredBinary> find_binaries(Database& database, const Digest& key) {
  return all_rows(
      database.query("SELECT " KTUNE_BINARY_COLUMNS ", payload FROM binaries WHERE key = ?", key),
      binary_at);
}

void for_each_binary(Database& database, const std::function<void(StoredBinary&)>& visit) {
  // Sorting in SQL would hold the payloads; this holds only those of one key.
  std::vector<StoredBinary> rivals;
  const auto flush = [&] {
    std::ranges::sort(rivals, std::greater(), &StoredBinary::id);
    std::ranges::for_each(rivals, std::cref(visit));
    rivals.clear();
  };
  for (Query rows = database.query("SELECT " KTUNE_BINARY_COLUMNS
                                   ", payload FROM binaries ORDER BY key, compiler");
       rows.next();) {
    if (!rivals.empty() && rivals.front().key != rows.digest(1)) flush();
    rivals.push_back(binary_at(rows));
  }
  flush();
}

std::vector<StoredBinary> binaries_of_source(Database& database, std::string_view source) {
  return all_rows(database.query("SELECT " KTUNE_BINARY_COLUMNS
                                 ", '' FROM binaries WHERE source = ? ORDER BY id DESC LIMIT 20000",
                                 source),
                  binary_at);
}

std::set<Digest> sources_with_binaries(Database& database) {
  std::set<Digest> digests;
  for (Query rows = database.query("SELECT DISTINCT source_digest FROM binaries"); rows.next();)
    digests.insert(rows.digest(0));
  return digests;
}

std::int64_t put_binary(Database& database, const StoredBinary& row) {
  // Damage may have garbled the name of an entry's compiler, and nothing would then replace it.
  for (const StoredBinary& old : find_binaries(database, row.key)) {
    if (old.compiler == row.compiler || !old.intact()) remove_binary(database, old.id);
  }
  database.run("INSERT INTO binaries VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row.key,
               row.compiler, row.target, row.source, row.source_digest, row.imported, row.stamp,
               row.compile_seconds, row.sum(), Blob{row.inputs}, Blob{row.payload});
  return database.number("SELECT last_insert_rowid()");
}

void remove_binary(Database& database, std::int64_t id) {
  database.run("DELETE FROM binaries WHERE id = ?", id);
  database.run("DELETE FROM usage WHERE id = ?", id);
}

std::vector<StoredKernel> list_kernels(Database& database) {
  return all_rows(database.query("SELECT name, origin, source_digest, checksum, '' FROM kernels "
                                 "ORDER BY name, origin"),
                  kernel_at);
}

std::vector<StoredKernel> kernels_named(Database& database, std::string_view name) {
  return all_rows(database.query("SELECT name, origin, source_digest, checksum, '' FROM kernels "
                                 "WHERE name = ? ORDER BY origin",
                                 name),
                  kernel_at);
}

std::optional<StoredKernel> find_kernel(Database& database, std::string_view name,
                                        std::string_view origin) {
  Query row = database.query("SELECT * FROM kernels WHERE name = ? AND origin = ?", name, origin);
  if (!row.next()) return std::nullopt;
  return kernel_at(row);
}

void put_kernel(Database& database, const StoredKernel& row) {
  database.run("INSERT OR REPLACE INTO kernels VALUES(?, ?, ?, ?, ?)", row.name, row.origin,
               row.source_digest, row.sum(), Blob{row.payload});
}

void remove_kernel(Database& database, const StoredKernel& row) {
  database.run("DELETE FROM kernels WHERE name = ? AND origin = ?", row.name, row.origin);
}

void remove_unused_kernels(Database& database) {
  const std::vector<StoredKernel> unbuilt =
      all_rows(database.query("SELECT name, origin, source_digest, checksum, '' FROM kernels "
                              "WHERE source_digest NOT IN (SELECT source_digest FROM binaries)"),
               kernel_at);
  if (unbuilt.empty()) return;
  std::set<std::string> tuned;
  for (const Record& record : find_records(database, {}).records)
    tuned.insert(record.source_digest);
  for (const StoredKernel& row : unbuilt) {
    if (!tuned.contains(row.source_digest.hex())) remove_kernel(database, row);
  }
}

RecordScan find_records(Database& database, std::string_view job) {
  RecordScan scan;
  Query rows = job.empty()
                   ? database.query(
                         "SELECT checksum, payload FROM records "
                         "ORDER BY job, target, model, size")
                   : database.query("SELECT checksum, payload FROM records WHERE job = ?", job);
  while (rows.next()) {
    std::optional<Record> record = record_at(rows);
    if (record && (job.empty() || record->job == job)) {
      scan.records.push_back(std::move(*record));
    } else {
      ++scan.damaged;
    }
  }
  return scan;
}

std::vector<Record> salvage_records(Database& database) {
  // Row by row, so that a lost page costs only its own rows. Gaps come from replaced records.
  constexpr std::int64_t longest_gap = 20000;
  database.execute("PRAGMA writable_schema=ON");  // Lets SQLite read a file that is cut short.
  std::vector<Record> records;
  for (std::int64_t next = 1, failures = 0; failures < longest_gap;) {
    try {
      Query row = database.query(
          "SELECT checksum, payload, rowid FROM records WHERE rowid >= ? ORDER BY rowid LIMIT 1",
          next);
      if (!row.next()) break;
      if (std::optional<Record> record = record_at(row)) records.push_back(std::move(*record));
      next = std::max(next, std::min(row.integer(2), next + longest_gap)) + 1;
      failures = 0;
    } catch (const SqlError&) {
      ++next;
      ++failures;
    }
  }
  return records;
}

void put_record(Database& database, const Record& record) {
  Record bare = record;
  bare.checks.clear();
  if (const auto old = rival_of(database, bare);
      old && CheckedRecords({&record, 1}).supersede(*old)) {
    database.run("DELETE FROM records WHERE job = ? AND target = ? AND model = ? AND size = ?",
                 bare.job, bare.target, bare.model, size_and_checks(bare));
  }
  const std::string payload = encode(record);
  database.run("INSERT OR REPLACE INTO records VALUES(?, ?, ?, ?, ?, ?)", record.job, record.target,
               record.model, size_and_checks(record), hash_bytes(payload), Blob{payload});
}

bool merge_record(Database& database, const Record& record) {
  const std::optional<Record> rival = rival_of(database, record);
  const Record kept = rival ? merged(*rival, record) : record;
  if (rival && encode(kept) == encode(*rival)) return false;
  put_record(database, kept);
  return true;
}

void remove_damaged_records(Database& database) {
  std::vector<std::int64_t> damaged;
  for (Query rows = database.query("SELECT checksum, payload, rowid FROM records"); rows.next();) {
    if (!record_at(rows)) damaged.push_back(rows.integer(2));
  }
  for (const std::int64_t id : damaged) database.run("DELETE FROM records WHERE rowid = ?", id);
}

CacheCounts count_rows(Database& database) {
  Query counts = database.query(
      "SELECT (SELECT count(*) FROM binaries), (SELECT count(*) FROM records), "
      "(SELECT count(*) FROM kernels WHERE name != ''), page_count * page_size "
      "FROM pragma_page_count, pragma_page_size");
  counts.next();
  const auto count = [&](int column) { return static_cast<std::uint64_t>(counts.integer(column)); };
  return {count(0), count(1), count(2), count(3)};
}

}  // namespace ktune::detail
