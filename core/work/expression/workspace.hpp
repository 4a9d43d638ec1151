#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/work/expression/datum.hpp"

namespace ktune::detail::expr {

inline void check_size(std::size_t items) {
  if (items > max_items) throw Fault(fmt::format("a sequence has more than {} items", max_items));
}

/// The memory and the budget of steps of one evaluation. Memory costs steps, so the one limit
/// bounds both. The first items come from the object itself, so short lists allocate nothing.
class Workspace {
 public:
  Workspace() : free_(first_block_, std::size(first_block_)) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  void spend(std::size_t steps) {
    if (steps > steps_left_) exhausted();
    steps_left_ -= steps;
  }

  /// Room for `count` items, valid as long as the workspace.
  std::span<Datum> allocate(std::size_t count) {
    if (count > free_.size()) grow(count);
    spend(count);
    const auto room = free_.first(count);
    free_ = free_.subspan(count);
    return room;
  }

  std::span<char> allocate_text(std::size_t bytes) {
    check_size(bytes);
    return {reinterpret_cast<char*>(allocate(bytes / sizeof(Datum) + 1).data()), bytes};
  }

 private:
  [[noreturn, gnu::cold]] static void exhausted() {
    throw Fault(fmt::format("evaluation takes more than {} steps", max_steps));
  }

  [[gnu::cold]] void grow(std::size_t count) {
    check_size(count);
    free_ = blocks_.emplace_back(std::max<std::size_t>(count, 1024));
  }

  Datum first_block_[128];  // Not initialised: most evaluations never touch it.
  std::span<Datum> free_;
  std::vector<std::vector<Datum>> blocks_;
  std::size_t steps_left_ = max_steps;
};

}  // namespace ktune::detail::expr
