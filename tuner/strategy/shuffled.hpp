#pragma once

#include "tuner/strategy/strategy.hpp"
#include "tuner/strategy/untried.hpp"

namespace ktune::detail {

/// Every configuration, in a random order. A search that is resumed with its seed goes on in that
/// order.
class Shuffled final : public Strategy {
 public:
  Shuffled(std::size_t configs, std::uint64_t seed) : untried_(configs, seed) {}

  std::vector<std::size_t> propose(std::size_t count) override {
    std::vector<std::size_t> batch = untried_.draw(count);
    for (const std::size_t index : batch) untried_.take(index);
    return batch;
  }
  void claim(std::size_t index) override { untried_.take(index); }
  void tell(const Tried& outcome) override { claim(outcome.index); }
  bool learns() const override { return false; }

 private:
  Untried untried_;
};

}  // namespace ktune::detail
