#include "core/runtime/workers/processors.hpp"

#include <algorithm>

namespace ktune::detail {

Processors::Turn::Turn(Processors& owner, std::size_t most) : owner_(owner) {
  std::unique_lock lock(owner.mutex_);
  const std::uint64_t ticket = owner.asked_++;
  owner.changed_.wait(lock, [&] {
    return owner.served_ == ticket && !owner.monopolized_ &&
           owner.users_ < std::max<std::size_t>(most, 1);
  });
  ++owner.served_;
  ++owner.users_;
  owner.monopolized_ = most == alone;
  owner.changed_.notify_all();
}

Processors::Turn::~Turn() {
  const std::scoped_lock lock(owner_.mutex_);
  --owner_.users_;
  owner_.monopolized_ = false;
  owner_.changed_.notify_all();
}

}  // namespace ktune::detail
