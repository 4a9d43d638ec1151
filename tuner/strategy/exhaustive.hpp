#pragma once

#include "tuner/strategy/strategy.hpp"

namespace ktune::detail {

/// Every configuration, in order.
class Exhaustive final : public Strategy {
 public:
  explicit Exhaustive(std::size_t configs) : taken_(configs) {}

  std::vector<std::size_t> propose(std::size_t count) override {
    std::vector<std::size_t> batch;
    for (; batch.size() < count && next_ < taken_.size(); ++next_) {
      if (!taken_[next_]) batch.push_back(next_);
    }
    return batch;
  }
  void claim(std::size_t index) override { taken_[index] = true; }
  void tell(const Tried& outcome) override { claim(outcome.index); }
  bool learns() const override { return false; }

 private:
  std::vector<bool> taken_;
  std::size_t next_ = 0;
};

}  // namespace ktune::detail
