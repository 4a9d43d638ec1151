#pragma once

#include "tuner/strategy/strategy.hpp"
#include "tuner/strategy/untried.hpp"

namespace ktune::detail {

/// Every point, in a random order. A search that is resumed with its seed goes on in that order.
class Shuffled final : public Strategy {
 public:
  Shuffled(std::size_t points, std::uint64_t seed) : untried_(points, seed) {}

  std::vector<std::size_t> propose(std::size_t count) override {
    std::vector<std::size_t> batch = untried_.draw(count);
    for (const std::size_t point : batch) untried_.take(point);
    return batch;
  }
  void claim(std::size_t point) override { untried_.take(point); }
  void tell(std::size_t point, std::optional<double> /*time*/) override { claim(point); }
  bool learns() const override { return false; }

 private:
  Untried untried_;
};

}  // namespace ktune::detail
