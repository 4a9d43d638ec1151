#pragma once

// The SQL for the binaries, kernels and records of caches and bundles.

#include <functional>
#include <ktune/cache.hpp>
#include <ktune/tuning.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cache/entries.hpp"
#include "cache/sql/database.hpp"

namespace ktune::detail {

/// One for each compiler that has built this key.
std::vector<StoredBinary> find_binaries(Database& database, const Digest& key);
/// In the order of their keys, the newest first for each.
void for_each_binary(Database& database, const std::function<void(StoredBinary&)>& visit);
/// The newest entries of a source, with their inputs but no payloads.
std::vector<StoredBinary> binaries_of_source(Database& database, std::string_view source);
/// The digests of the sources that have binaries.
std::set<Digest> sources_with_binaries(Database& database);
/// Replaces any entry of the same key and compiler. Returns its id.
std::int64_t put_binary(Database& database, const StoredBinary& row);
void remove_binary(Database& database, std::int64_t id);

/// In the order of their names and origins, without payloads.
std::vector<StoredKernel> list_kernels(Database& database);
std::vector<StoredKernel> kernels_named(Database& database, std::string_view name);
std::optional<StoredKernel> find_kernel(Database& database, std::string_view name,
                                        std::string_view origin);
void put_kernel(Database& database, const StoredKernel& row);
void remove_kernel(Database& database, const StoredKernel& row);
/// Those with no binary and no record. A kernel is what places its records in a project.
void remove_unused_kernels(Database& database);

/// A job's records, or with an empty job all of them.
RecordScan find_records(Database& database, std::string_view job);
/// Those that can still be read from a damaged database.
std::vector<Record> salvage_records(Database& database);
/// It replaces the record in its slot, and one from ktune 0.1 that it supersedes.
void put_record(Database& database, const Record& record);
/// Merges the record with the one in its slot. Returns whether that changed anything.
bool merge_record(Database& database, const Record& record);
void remove_damaged_records(Database& database);

CacheCounts count_rows(Database& database);

}  // namespace ktune::detail
