#include "cache/sql/stamp.hpp"

#include <fmt/core.h>

#include <random>

#include "base/digest.hpp"
#include "cache/file_state.hpp"
#include "cache/placement.hpp"

namespace ktune::detail {
namespace {

constexpr std::string_view stamp_prefix = "ktune-stamp ";
constexpr std::size_t stamp_digits = 16;

struct Stamps {
  std::string own;
  std::string earlier;  ///< Empty for a database that has never been stamped.

  friend bool operator==(const Stamps&, const Stamps&) = default;
};

std::optional<Stamps> stored_stamps(Database& database) {
  Query row = database.query("SELECT value FROM counters WHERE name = 'stamp'");
  if (!row.next() || row.bytes(0).size() != stamp_prefix.size() + 2 * stamp_digits) return {};
  const std::string both(row.bytes(0).substr(stamp_prefix.size()));
  return Stamps{both.substr(0, stamp_digits), both.substr(stamp_digits)};
}

/// Of the file without its log. A digest of its contents stands in for a stamp that it lacks.
std::optional<Stamps> stamps_of_file(const fs::path& path) {
  try {
    Database file(path, Database::Mode::immutable);
    // This lets SQLite read a file that a checkpoint has not yet brought to its full length.
    file.execute("PRAGMA writable_schema=ON");
    if (auto stamps = stored_stamps(file)) return stamps;
    Digest digest = hash_values(file.number("SELECT max(id) FROM binaries"));
    for (Query rows = file.query("SELECT checksum FROM records"); rows.next();)
      digest = hash_values(digest, rows.digest(0));
    return Stamps{digest.hex().substr(0, stamp_digits)};
  } catch (const CacheError&) {
    return std::nullopt;
  }
}

/// SQLite puts its side files beside what a link leads to.
fs::path real_path_of(const fs::path& path) {
  std::error_code error;
  return fs::is_symlink(path, error) ? fs::weakly_canonical(path, error) : path;
}

/// A log, and the stamps of the file that it lies beside.
struct Pairing {
  std::string log;
  std::optional<Stamps> file;

  Pairing(const fs::path& path, const char* suffix) {
    const fs::path side = side_file(path, suffix);
    if (state_of(side).size <= 0) return;
    file = stamps_of_file(path);
    if (std::optional<FileContents> read = try_read_file(side)) log = std::move(read->bytes);
  }
  friend bool operator==(const Pairing&, const Pairing&) = default;

  bool has(std::string_view text) const {
    return memmem(log.data(), log.size(), text.data(), text.size()) != nullptr;
  }
  /// A journal holds pages as they were, and a write-ahead log as they became.
  bool is_foreign(bool is_journal) const {
    if (!file || has(file->own)) return false;
    const bool is_stamped = !file->earlier.empty();
    if (is_journal) return has(stamp_prefix) && !(is_stamped && has(file->earlier));
    // A writer that knows nothing of stamps leaves the file's own among the other counters.
    return has(stamp_prefix) || (is_stamped && has("saved_seconds"));
  }
};

bool is_foreign(const fs::path& path, const char* suffix) {
  const bool is_journal = suffix == std::string_view("-journal");
  Pairing seen(path, suffix);
  // A writer or a copy may be at work, so only what stays the same counts.
  for (int round = 0; round < 8; ++round) {
    if (seen.log.empty() || (seen.file && !seen.is_foreign(is_journal))) return false;
    await_rest(path);
    Pairing again(path, suffix);
    if (again == seen) return seen.is_foreign(is_journal);
    seen = std::move(again);
  }
  return false;
}

}  // namespace

std::string read_stamp(Database& database, const fs::path& path) {
  std::optional<Stamps> stamps = stored_stamps(database);
  if (!stamps) stamps = stamps_of_file(path);
  return stamps ? stamps->own : std::string(stamp_digits, '0');
}

void write_stamp(Database& database, const std::string& earlier) {
  std::random_device random;
  database.run(
      "INSERT INTO counters VALUES('stamp', ?) ON CONFLICT(name) DO UPDATE SET value = "
      "excluded.value",
      fmt::format("{}{:08x}{:08x}{}", stamp_prefix, random(), random(), earlier));
}

bool has_foreign_log(const fs::path& path) {
  const fs::path real = real_path_of(path);
  return is_foreign(real, "-wal") || is_foreign(real, "-journal");
}

void remove_foreign_log(const fs::path& path) {
  if (!has_foreign_log(path)) return;
  // Of many processes that find it, only the first may remove it: the next would take the new one.
  const Descriptor turn = take_turn_to_mend(path);
  if (!has_foreign_log(path)) return;
  for (const char* suffix : {"-shm", "-wal", "-journal"}) {
    std::error_code error;
    fs::remove(side_file(real_path_of(path), suffix), error);
    if (error) throw CacheError("the log of an earlier file cannot be removed: " + error.message());
  }
}

}  // namespace ktune::detail
