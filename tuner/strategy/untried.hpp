#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "tuner/elements.hpp"

namespace ktune::detail {

/// The configurations that a search has not taken yet, in an order that a seed fixes.
class Untried {
 public:
  Untried(std::size_t configs, std::uint64_t seed)
      : order_(configs), taken_(configs), left_(configs) {
    std::iota(order_.begin(), order_.end(), 0);
    Random random(seed);
    for (std::size_t end = configs; end > 1; --end)
      std::swap(order_[end - 1], order_[random.next() % end]);
  }

  std::size_t size() const { return left_; }
  bool has(std::size_t index) const { return !taken_[index]; }
  /// Returns whether the configuration was untried until now.
  bool take(std::size_t index) {
    if (taken_[index]) return false;
    taken_[index] = true;
    --left_;
    return true;
  }

  /// The next `count` different configurations, or all, without taking them. After the last come
  /// the first.
  std::vector<std::size_t> draw(std::size_t count) {
    std::vector<std::size_t> drawn;
    for (; drawn.size() < count && drawn.size() < left_; next_ = (next_ + 1) % order_.size()) {
      if (has(order_[next_])) drawn.push_back(order_[next_]);
    }
    return drawn;
  }

 private:
  std::vector<std::uint32_t> order_;
  std::vector<bool> taken_;
  std::size_t left_;
  std::size_t next_ = 0;
};

}  // namespace ktune::detail
