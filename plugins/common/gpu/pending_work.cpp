#include "plugins/common/gpu/pending_work.hpp"

#include <map>
#include <mutex>

namespace ktune::plugin::gpu {

PendingWork& PendingWork::of(void* current) {
  struct Known {
    std::mutex mutex;
    std::map<void*, PendingWork> work;
  };
  static Known& known = *new Known;
  const std::scoped_lock lock(known.mutex);
  return known.work[current];
}

}  // namespace ktune::plugin::gpu
