#pragma once

// Work on a whole cache. Unlike a look-up, each of these throws CacheError for a fault.

#include <ktune/cache.hpp>

#include "cache/store.hpp"

namespace ktune::detail {

CacheStats stats_of(Store& store, std::uint64_t max_bytes);
VerifyReport verify(Store& store);
CacheCounts collect_garbage(Store& store, std::uint64_t max_bytes, std::optional<Seconds> max_age);
CacheCounts clear(Store& store, bool records);

/// Reads one of the store's files() as it is at one moment. `body` is not run for a cache that does
/// not exist, and may be run again for one that was locked.
void read_whole(Store& store, const LayerInfo& file,
                const std::function<void(const Contents&)>& body);

/// Puts a bundle's kernel into a cache, and returns whether it counts as new there.
using KernelImport = bool (*)(Contents& cache, const StoredKernel& kernel);
/// Merges a bundle, or records as text, into the cache.
CacheCounts import_bundle(Store& store, const fs::path& file, KernelImport import_kernel);

}  // namespace ktune::detail
