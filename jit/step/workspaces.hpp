#pragma once

#include <array>
#include <ktune/buffer.hpp>
#include <list>
#include <memory>
#include <vector>

#include "jit/launch/launch_mutex.hpp"

namespace ktune::detail {

/// The workspaces of one call of a step after another, on one stream. They only grow.
class Workspaces {
 public:
  /// If `keeps_all`, one that is outgrown stays too, because a graph may use it.
  explicit Workspaces(Device device, bool keeps_all = false)
      : device_(std::move(device)), keeps_all_(keeps_all) {}

  void* get(std::size_t ordinal, std::uint64_t bytes);

 private:
  Device device_;
  bool keeps_all_;
  std::vector<Memory> pieces_;
  std::vector<Memory> outgrown_;
};

/// A step's workspaces for each of its latest streams, and for each graph that has captured it.
/// Thread-safe.
class WorkspacePool {
 public:
  explicit WorkspacePool(Device device) : device_(std::move(device)) {}

  /// Nobody else gets them until the result is dropped, which must be before the pool is.
  std::shared_ptr<Workspaces> take(void* stream);
  /// Whether a graph may use some.
  bool has_captured() const;

 private:
  struct Entry {
    std::array<std::uint64_t, 3> key;  ///< The stream's handle and id, and the capture's id or 0.
    Workspaces workspaces;
    bool is_taken = false;
  };

  Device device_;
  mutable LaunchMutex mutex_;
  std::list<Entry> entries_;  ///< The latest first.
};

}  // namespace ktune::detail
