#pragma once

// Reading and writing the rows of caches and bundles. Every row carries a checksum over its
// contents and over what it is found by, so not even a damaged index can serve the wrong one.

#include <functional>
#include <ktune/cache.hpp>
#include <ktune/tuning.hpp>
#include <optional>
#include <string>
#include <vector>

#include "cache/sql/database.hpp"

namespace ktune::detail {

std::string compress(std::string_view bytes);
/// The bytes in a form that may follow what compress gave, and that decompress passes over.
std::string skipped_frame(std::string_view bytes);
std::string decompress(std::string_view bytes);
/// What compress gave, and then the bytes of each skipped frame that follows it.
std::vector<std::string_view> frames_of(std::string_view bytes);

struct BinaryRow {
  std::int64_t id = 0;
  Digest key;
  std::string compiler;
  std::string target;
  std::string source;  ///< The main file's name, by which near misses are found.
  Digest source_digest;
  bool imported = false;  ///< It came from a bundle, so it serves any compiler.
  Digest stamp;           ///< Of its system headers' times and sizes, to spare reading them.
  double compile_seconds = 0;
  Digest checksum;
  std::string recipe;   ///< An encoded Recipe.
  std::string payload;  ///< A compressed, encoded Binary.

  Digest sum() const;
  bool intact() const { return checksum == sum(); }
};

/// One for each compiler that has built this key.
std::vector<BinaryRow> find_binaries(Database& database, const Digest& key);
/// In the order of their keys, the newest first for each.
void for_each_binary(Database& database, const std::function<void(BinaryRow&)>& visit);
/// The newest entries of a source, with their recipes but no payloads.
std::vector<BinaryRow> binaries_of_source(Database& database, std::string_view source);
/// Replaces any entry of the same key and compiler. Returns its id.
std::int64_t put_binary(Database& database, const BinaryRow& row);
void remove_binary(Database& database, std::int64_t id);

/// A kernel that can be asked for by name.
struct KernelRow {
  std::string name;    ///< Empty for a file as a whole.
  std::string origin;  ///< Its source's absolute path, or in a bundle the end of that.
  Digest source_digest;
  Digest checksum;
  std::string payload;  ///< A compressed, encoded Draft. See catalog.cpp for what may follow.

  Digest sum() const { return hash_values(name, source_digest, hash_bytes(payload)); }
  bool intact() const { return checksum == sum(); }
};

/// In the order of their names and origins, without payloads.
std::vector<KernelRow> list_kernels(Database& database);
std::vector<KernelRow> kernels_named(Database& database, std::string_view name);
std::optional<KernelRow> find_kernel(Database& database, std::string_view name,
                                     std::string_view origin);
void put_kernel(Database& database, const KernelRow& row);
void remove_kernel(Database& database, const KernelRow& row);
/// Those with no binary and no record. A kernel is what places its records in a project.
void remove_unused_kernels(Database& database);

/// What one search is of: a kernel, variant, target, model and size.
std::string subject_of(const Record& record);
/// What makes two records rivals: their subject and their checks.
std::string slot_of(const Record& record);
/// One record for two rivals. It knows all that either found wrong, and has the winner that rests
/// on more measurements unless the other record speaks against that. A tie goes to `first`.
Record merged(Record first, Record second);

struct RecordScan {
  std::vector<Record> records;
  std::size_t damaged = 0;
};
/// A job's records, or with an empty job all of them.
RecordScan find_records(Database& database, std::string_view job);
/// Those that can still be read from a damaged database.
std::vector<Record> salvage_records(Database& database);
/// It replaces its rival, and one of its subject that has no evidence.
void put_record(Database& database, const Record& record);
/// Merges the record with its rival. Returns whether that changed anything.
bool merge_record(Database& database, const Record& record);
void remove_damaged_records(Database& database);

CacheCounts count_rows(Database& database);

}  // namespace ktune::detail
