#include "jit/services.hpp"

#include "base/log.hpp"

namespace ktune::detail {

std::string finish_storing(Services& services, std::size_t failures_before) {
  Store& store = services.store;
  store.flush(services.resolver.compiled() == 0 ? Seconds(0.2) : usual_patience);
  if (store.overflowed()) {
    log(Level::warning,
        "the cache's cap has evicted some of what was just built; raise KTUNE_CACHE_SIZE");
  }
  const auto [failures, reason] = store.failures();
  return failures == failures_before ? "" : "the results were not stored: " + reason;
}

}  // namespace ktune::detail
