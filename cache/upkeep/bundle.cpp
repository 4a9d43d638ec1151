#include "cache/upkeep/bundle.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cache/sql/schema.hpp"
#include "core/runtime/device/backend.hpp"

namespace ktune::detail {
namespace {

Database& with_tables(Database& bundle) {
  bundle.execute("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF");
  create_tables(bundle, Format::bundle);
  return bundle;
}

/// Names each file by as little of its path as tells it from the others.
std::map<std::string, std::string> short_origins(const std::vector<KernelRow>& kernels) {
  std::map<std::string, std::set<std::pair<std::string, Digest>>> contents;
  for (const KernelRow& row : kernels) contents[row.origin].emplace(row.name, row.checksum);
  std::map<std::string, std::vector<std::string>> by_file_name;
  for (const auto& [origin, rows] : contents) by_file_name[tail_of(origin, 1)].push_back(origin);
  std::map<std::string, std::string> labels;
  for (const auto& [name, origins] : by_file_name) {
    for (const std::string& origin : origins) {
      std::size_t parts = 1;
      const auto clashes = [&](const std::string& other) {
        return contents[other] != contents[origin] &&
               tail_of(other, parts) == tail_of(origin, parts);
      };
      while (parts <= origin.size() && std::ranges::any_of(origins, clashes)) ++parts;
      labels[origin] = tail_of(origin, parts);
    }
  }
  return labels;
}

}  // namespace

BundleWriter::BundleWriter(const fs::path& path, Database& cache, const Selection& selection,
                           Packer& packer)
    : bundle_(path, Database::Mode::read_write),
      transaction_(with_tables(bundle_)),
      cache_(cache),
      selection_(selection),
      packer_(packer) {}

void BundleWriter::add_records(const std::vector<Record>& records) {
  for (const Record& record : records) put_record(bundle_, record);
}

void BundleWriter::add_cached_binaries() {
  for_each_binary(cache_, [&](BinaryRow& row) {
    if (keys_.contains(row.key) || !selection_.may_want(row) || use_of(cache_, row.id).trial)
      return;
    if (!row.intact())
      throw CacheError(fmt::format("its binary of {} is damaged; build it again", row.source));
    add(row);
  });
}

void BundleWriter::add_binaries_for(const std::vector<Record>& records, Database& earlier) {
  std::set<std::pair<std::string, std::string>> needed;
  for (const Record& record : records) needed.emplace(record.source_digest, record.target);
  for_each_binary(earlier, [&](BinaryRow& row) {
    if (!keys_.contains(row.key) && needed.contains({row.source_digest.hex(), row.target}) &&
        selection_.may_want(row) && row.intact())
      add(row);
  });
}

void BundleWriter::add(BinaryRow& row) {
  if (selection_.is_anothers(row)) return;
  keys_.insert(row.key);
  if (!packer_.pack(row, [&]() -> const Sources& { return sources_of(row.source_digest); })) return;
  targets_.insert(row.target);
  targets_.insert(backend_of(row.target));
  shipped_.insert(row.source_digest);
  // These tell of this machine and this moment, and would make equal bundles differ.
  row.imported = false;
  row.stamp = {};
  row.compile_seconds = 0;
  put_binary(bundle_, row);
}

const Sources& BundleWriter::sources_of(const Digest& digest) {
  std::shared_ptr<const Sources>& known = sources_[digest];
  if (!known) {
    const auto listed = std::ranges::find(selection_.kernels(), digest, &KernelRow::source_digest);
    known = decode_draft(decompress(read(*listed).payload)).sources;
  }
  return *known;
}

KernelRow BundleWriter::read(const KernelRow& listed) {
  std::optional<KernelRow> row = find_kernel(cache_, listed.name, listed.origin);
  if (!row || !row->intact())
    throw CacheError(fmt::format("its entry for {} is damaged; build it again", listed.origin));
  return std::move(*row);
}

CacheCounts BundleWriter::finish() {
  std::vector<KernelRow> packed;
  for (const KernelRow& listed : selection_.kernels()) {
    if (!shipped_.contains(listed.source_digest)) continue;
    kernels_.push_back(listed);
    KernelRow& row = packed.emplace_back(read(listed));
    const std::string before = decompress(row.payload);
    Draft draft = decode_draft(before);
    packer_.pack(draft);
    // What follows the first frame has this machine's paths.
    const std::string after = encode_draft(draft);
    row.payload = after == before ? std::string(frames_of(row.payload).front()) : compress(after);
    row.checksum = row.sum();
  }
  const std::map<std::string, std::string> labels = short_origins(packed);
  std::map<std::pair<std::string, std::string>, const KernelRow*> ordered;
  for (KernelRow& row : packed) {
    row.origin = labels.at(row.origin);
    ordered[{row.name, row.origin}] = &row;
  }
  for (const auto& [name, row] : ordered) put_kernel(bundle_, *row);
  transaction_.commit();
  return count_rows(bundle_);
}

}  // namespace ktune::detail
