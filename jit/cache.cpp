#include <ktune/cache.hpp>

#include "base/size_limit.hpp"
#include "cache/upkeep/upkeep.hpp"
#include "compile/listing.hpp"
#include "compile/ownership.hpp"
#include "compile/shipping.hpp"
#include "jit/session_state.hpp"
#include "project/destinations.hpp"

namespace ktune {

using namespace detail;

CacheStats cache_stats(const Session& session) {
  return stats_of(resolver_of(session).store(), resolver_of(session).settings());
}

void list_cache(const Session& session, const std::function<void(const CacheEntry&)>& visit) {
  list_entries(resolver_of(session).store(), visit);
}

VerifyReport verify_cache(const Session& session) { return verify(resolver_of(session).store()); }

CacheCounts collect_cache(const Session& session, std::optional<std::uint64_t> max_bytes,
                          std::optional<Seconds> max_age) {
  Resolver& resolver = resolver_of(session);
  return collect_garbage(resolver.store(), max_bytes.value_or(resolver.settings().cache_bytes),
                         max_age);
}

CacheCounts clear_cache(const Session& session, bool records) {
  return clear(resolver_of(session).store(), records);
}

ExportReport export_cache(const Session& session, const fs::path& file,
                          const ExportOptions& options) {
  const SizeLimitGuard limited;
  Toolchain& toolchain = resolver_of(session).toolchain();
  ExportFilter filter{options};
  filter.owns_binary = [](const Definition& kernel, const BinaryRow& row) {
    return made_for(kernel, decode<Recipe>(row.recipe));
  };
  filter.owns_record = [](const Definition& kernel, const Record& record) {
    return made_for(kernel, record);
  };
  std::erase_if(filter.devices, [&](const std::string& device) {
    if (!contains_backend(backend_of(device))) return false;
    filter.present.push_back(select_in_worker(toolchain, device));
    return true;
  });
  for (std::string& target : filter.targets) {
    // An alias such as host:native must become the name that was stored.
    if (target.find(':') != std::string::npos && contains_backend(backend_of(target))) {
      const Target& described = toolchain.target(target);
      target = described.id;
      if (!described.specific.empty()) filter.specific_targets[target] = described.specific;
    }
  }
  Access::state(session)->catalog_texts();
  BundlePacker packer(toolchain, options.sources);
  return export_bundle(resolver_of(session).store(), file, filter, packer);
}

CacheCounts import_cache(const Session& session, const fs::path& file) {
  return import_bundle(resolver_of(session).store(), file);
}

}  // namespace ktune
