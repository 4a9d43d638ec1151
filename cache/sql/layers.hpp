#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "cache/sql/layer.hpp"
#include "cache/store_settings.hpp"

namespace ktune::detail {

/// The databases of a store, and what is done when one of them fails. Thread-safe.
class Layers {
 public:
  explicit Layers(const StoreSettings& settings);

  /// Calls `visit` for each layer in look-up order, until it returns true.
  template <class Visit>
  void visit_until(const Visit& visit) {
    for (Layer& layer : layers_) {
      if ((&layer != stand_in_ || cache_->is_lockless()) && visit(layer)) return;
    }
  }
  /// Runs `action`, again after replacing a damaged cache. Any other fault is a warning, unless
  /// `quiet`. Returns whether the action succeeded.
  bool tolerantly(Layer& layer, const std::function<void()>& action, bool quiet = false);
  /// Writes to the cache, or failing that to memory. Unless `essential`, failing is not a fault.
  void write(const Layer::Body& body, bool essential = true);

  /// The cache, or its stand-in once that is known to be needed. Null if there is no cache.
  Layer* current_cache();
  /// The same, created if need be. Null if it cannot be written.
  Layer* writable();
  /// The same, for upkeep. Throws CacheError if there is none.
  Layer& cache();
  /// The bundles and the cache.
  std::vector<Layer*> files();
  /// Whether another thread is using the cache, which must exist.
  bool is_cache_busy() { return cache_->is_busy() || stand_in_->is_busy(); }

  /// How many essential writes have not reached the disk, and why the last did not.
  std::pair<std::size_t, std::string> failures();
  void close();

 private:
  const bool cache_is_off_;
  std::deque<Layer> layers_;
  Layer* cache_ = nullptr;
  Layer* stand_in_ = nullptr;  ///< Takes the cache's place where that cannot be locked.
  Layer* memory_ = nullptr;
  std::mutex mutex_;
  std::size_t failures_ = 0;
  std::string last_failure_;
};

}  // namespace ktune::detail
