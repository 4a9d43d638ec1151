#include "jit/launch/shared_variable.hpp"

#include <algorithm>
#include <tuple>

namespace ktune::detail {

const Replica* SharedVariable::holder_of(std::size_t offset, std::uint64_t least_version,
                                         const Replica* preferred) const {
  const auto rank = [&](const Replica& replica) {
    return std::tuple(replica.version, &replica == preferred, &replica == writer_);
  };
  const Replica* best = nullptr;
  for (const Replica& replica : replicas) {
    if (replica.size <= offset) continue;
    if (is_pinned_ && replica.pinned_from <= offset) return &replica;
    if (replica.version >= least_version && (best == nullptr || rank(replica) > rank(*best)))
      best = &replica;
  }
  return best;
}

void SharedVariable::pin(Replica& replica, bool is_captured, bool is_settled) {
  if (!is_pinned_) {
    visit(SIZE_MAX, 1, is_settled ? &replica : nullptr,
          [this](const Replica& holder, std::size_t offset, std::size_t) {
            std::ranges::find(replicas, holder.module, &Replica::module)->pinned_from = offset;
          });
    is_pinned_ = true;
  }
  // A graph that writes the variable stores it only in the replicas that were pinned by then.
  if (is_captured && !is_written_by_graph_ && replica.version == version_ &&
      (is_settled || version_ == 0)) {
    replica.pinned_from = 0;
  }
  std::size_t pinned = 0;
  for (const Replica& other : replicas) {
    if (other.pinned_from != Replica::unpinned) pinned = std::max(pinned, other.size);
  }
  if (replica.size > pinned) replica.pinned_from = pinned;
}

bool SharedVariable::must_store(const Replica& replica) const {
  return is_pinned_ && std::ranges::any_of(replicas, [&](const Replica& other) {
           return &other != &replica && other.pinned_from != Replica::unpinned;
         });
}

void SharedVariable::note_launch(Replica& replica, bool is_captured, bool writes) {
  if (writes) {
    ++version_;
    writer_ = &replica;
    is_written_by_graph_ = is_written_by_graph_ || is_captured;
  }
  if (!is_captured) replica.version = version_;
  if (!is_pinned_) return;
  for (Replica& other : replicas) {
    if (other.pinned_from == 0) other.version = version_;
  }
}

void SharedVariable::note_host_write(std::size_t bytes) {
  const auto is_covered = [&](const Replica& replica) {
    return replica.memory != nullptr && replica.size <= bytes;
  };
  if (is_written_by_graph_ || !std::ranges::all_of(replicas, is_covered)) return;
  version_ = 0;
  writer_ = nullptr;
  for (Replica& replica : replicas) replica.version = 0;
}

}  // namespace ktune::detail
