#include <ktune/cache.hpp>

#include "cache/upkeep.hpp"
#include "compile/catalog.hpp"
#include "compile/listing.hpp"
#include "jit/session_state.hpp"

namespace ktune {

using namespace detail;

CacheStats cache_stats(const Session& session) {
  return stats_of(services_of(session).store, services_of(session).settings.store.cache_bytes);
}

void list_cache(const Session& session, const std::function<void(const CacheEntry&)>& visit) {
  list_entries(services_of(session).store, visit);
}

VerifyReport verify_cache(const Session& session) { return verify(services_of(session).store); }

CacheCounts collect_cache(const Session& session, std::optional<std::uint64_t> max_bytes,
                          std::optional<Seconds> max_age) {
  Services& services = services_of(session);
  return collect_garbage(services.store, max_bytes.value_or(services.settings.store.cache_bytes),
                         max_age);
}

CacheCounts clear_cache(const Session& session, bool records) {
  return clear(services_of(session).store, records);
}

CacheCounts import_cache(const Session& session, const fs::path& file) {
  return import_bundle(services_of(session).store, file, import_kernel);
}

}  // namespace ktune
