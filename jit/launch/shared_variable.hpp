#pragma once

#include <deque>
#include <string>

#include "core/runtime/device/context.hpp"

namespace ktune::detail {

/// One module's storage for a variable.
struct Replica {
  static constexpr std::size_t unpinned = SIZE_MAX;

  const Module* module = nullptr;
  ktune_memory memory = nullptr;  ///< Null if the back end cannot find it.
  std::size_t size = 0;
  std::string type;
  std::string element;        ///< Its type without any extents.
  std::string row;            ///< Its type without the first extent.
  std::uint64_t version = 0;  ///< That of the variable when this was last up to date.
  /// From this byte on it is always kept up to date, because a graph relies on that.
  std::size_t pinned_from = unpinned;
};

/// Tells which replicas of a __device__ variable hold its present bytes. Their sizes may differ,
/// and then they share their first bytes.
///
/// A launch fetches what its module lacks. A graph is replayed without ktune's knowledge, so the
/// replicas that it reads are pinned: a launch that writes the variable stores it in them too.
class SharedVariable {
 public:
  std::deque<Replica> replicas;
  bool holds_functions = false;
  bool may_hold_addresses = false;  ///< Of variables, its own included.

  /// The replica that a kernel wrote last, or null if none has.
  const Replica* writer() const { return writer_; }
  bool is_pinned() const { return is_pinned_; }

  /// Before a launch that is captured, or any launch once the variable is pinned. `is_settled` says
  /// that no copy is under way.
  void pin(Replica& replica, bool is_captured, bool is_settled);
  bool must_fetch(const Replica& replica, bool is_captured) const {
    return replica.pinned_from != 0 &&
           (replica.version != version_ || is_captured || is_written_by_graph_);
  }
  bool must_store(const Replica& replica) const;
  void note_launch(Replica& replica, bool is_captured, bool writes);
  /// The host has given every replica these first bytes.
  void note_host_write(std::size_t bytes);

  /// Each of these calls `copy(replica, offset, bytes)` for the parts of other replicas.
  template <class Copy>
  void fetch(const Replica& replica, const Copy& copy) const {
    visit(std::min(replica.size, replica.pinned_from), replica.version + 1, nullptr, copy);
  }
  template <class Copy>
  void store(const Replica& replica, const Copy& copy) const {
    for (const Replica& other : replicas) {
      const std::size_t end = std::min(other.size, replica.size);
      if (&other != &replica && other.pinned_from < end)
        copy(other, other.pinned_from, end - other.pinned_from);
    }
  }
  /// The same for the variable's first bytes, as far as any replica has them.
  template <class Copy>
  void gather(std::size_t bytes, const Copy& copy) const {
    visit(bytes, 0, nullptr, copy);
  }

 private:
  const Replica* holder_of(std::size_t offset, std::uint64_t least_version,
                           const Replica* preferred) const;
  template <class Copy>
  void visit(std::size_t bytes, std::uint64_t least_version, const Replica* preferred,
             const Copy& copy) const {
    for (std::size_t offset = 0; offset < bytes;) {
      const Replica* holder = holder_of(offset, least_version, preferred);
      if (holder == nullptr) return;
      const std::size_t end = std::min(holder->size, bytes);
      copy(*holder, offset, end - offset);
      offset = end;
    }
  }

  std::uint64_t version_ = 0;  ///< Counts the launches that may have written it.
  const Replica* writer_ = nullptr;
  bool is_pinned_ = false;
  bool is_written_by_graph_ = false;
};

}  // namespace ktune::detail
