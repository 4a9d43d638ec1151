#include "project/export/bundle_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cache/compression.hpp"
#include "compile/catalog.hpp"
#include "core/runtime/device/backend.hpp"

namespace ktune::detail {
namespace {

/// Names each file by as little of its path as tells it from the others.
std::map<std::string, std::string> short_origins(const std::vector<StoredKernel>& kernels) {
  std::map<std::string, std::set<std::pair<std::string, Digest>>> contents;
  for (const StoredKernel& row : kernels) contents[row.origin].emplace(row.name, row.checksum);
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

BundleBuilder::BundleBuilder(const fs::path& path, const fs::path& shown, const Contents& cache,
                             const Selection& selection, BundlePacker& packer)
    : bundle_(path, shown), cache_(cache), selection_(selection), packer_(packer) {}

void BundleBuilder::add_records(const std::vector<Record>& records) {
  for (const Record& record : records) bundle_.put(record);
}

void BundleBuilder::add_cached_binaries() {
  cache_.for_each_binary([&](StoredBinary& row) {
    if (has(row.key) || !selection_.may_want(row) || cache_.use_of(row).trial) return;
    if (!row.intact())
      throw CacheError(fmt::format("its binary of {} is damaged; build it again", row.source));
    add(row);
  });
}

void BundleBuilder::add_binaries_for(const std::vector<Record>& records, const Contents& earlier) {
  std::set<std::pair<std::string, std::string>> needed;
  for (const Record& record : records) needed.emplace(record.source_digest, record.target);
  earlier.for_each_binary([&](StoredBinary& row) {
    if (!has(row.key) && needed.contains({row.source_digest.hex(), row.target}) &&
        selection_.may_want(row) && row.intact())
      add(row);
  });
}

bool BundleBuilder::has(const Digest& key) const {
  return std::ranges::binary_search(keys_, key.bytes(), {}, &Digest::bytes);
}

void BundleBuilder::add(StoredBinary& row) {
  if (selection_.is_anothers(row)) return;
  keys_.insert(std::ranges::upper_bound(keys_, row.key.bytes(), {}, &Digest::bytes), row.key);
  if (!packer_.pack(row, [&]() -> const Sources& { return sources_of(row.source_digest); })) return;
  targets_.insert(row.target);
  targets_.insert(backend_of(row.target));
  shipped_.insert(row.source_digest);
  // These tell of this machine and this moment, and would make equal bundles differ.
  row.imported = false;
  row.stamp = {};
  row.compile_seconds = 0;
  bundle_.put(row);
}

const Sources& BundleBuilder::sources_of(const Digest& digest) {
  std::shared_ptr<const Sources>& known = sources_[digest];
  if (!known) {
    const auto listed =
        std::ranges::find(selection_.kernels(), digest, &StoredKernel::source_digest);
    known = decode_spec(decompress(read(*listed).payload)).sources;
  }
  return *known;
}

StoredKernel BundleBuilder::read(const StoredKernel& listed) {
  std::optional<StoredKernel> row = cache_.kernel(listed.name, listed.origin);
  if (!row || !row->intact())
    throw CacheError(fmt::format("its entry for {} is damaged; build it again", listed.origin));
  return std::move(*row);
}

CacheCounts BundleBuilder::finish() {
  for (const StoredKernel& listed : selection_.kernels()) {
    if (is_step(listed)) packer_.note_step(*define(decode_spec(decompress(read(listed).payload))));
  }
  std::vector<StoredKernel> packed;
  for (const StoredKernel& listed : selection_.kernels()) {
    const std::vector<Digest> needed =
        !is_step(listed) ? std::vector{listed.source_digest}
                         : compiled_sources(decode_spec(decompress(read(listed).payload)));
    if (!std::ranges::all_of(needed, [&](const Digest& each) { return shipped_.contains(each); }))
      continue;
    kernels_.push_back(listed);
    StoredKernel& row = packed.emplace_back(read(listed));
    const std::string before = decompress(row.payload);
    KernelSpec spec = decode_spec(before);
    packer_.pack(spec);
    // What follows the first frame has this machine's paths.
    const std::string after = encode_spec(spec);
    row.payload = after == before ? std::string(frames_of(row.payload).front()) : compress(after);
    row.checksum = row.sum();
  }
  const std::map<std::string, std::string> labels = short_origins(packed);
  std::map<std::pair<std::string, std::string>, const StoredKernel*> ordered;
  for (StoredKernel& row : packed) {
    row.origin = labels.at(row.origin);
    ordered[{row.name, row.origin}] = &row;
  }
  for (const auto& [name, row] : ordered) bundle_.put(*row);
  return bundle_.finish();
}

}  // namespace ktune::detail
