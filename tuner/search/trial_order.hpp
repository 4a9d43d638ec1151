#pragma once

#include <deque>
#include <memory>
#include <set>

#include "tuner/strategy/strategy.hpp"

namespace ktune::detail {

/// A configuration that an earlier search has tried.
struct EarlierTrial : Tried {
  bool same_space = false;  ///< If so, that search is being resumed.
};

/// The configurations that a search takes up, within its budget: the default, those of a run that
/// it resumes, the first guesses, and then the strategy's.
class TrialOrder {
 public:
  /// `first` starts with the default.
  TrialOrder(std::unique_ptr<Strategy> strategy, std::size_t budget,
             const std::vector<std::size_t>& first, std::vector<EarlierTrial> recalled);

  /// Up to `count` more. None once the budget is spent.
  std::vector<std::size_t> next(std::size_t count);
  void tell(const Tried& outcome);

  std::size_t budget() const { return budget_; }
  bool learns() const { return strategy_->learns(); }

 private:
  std::unique_ptr<Strategy> strategy_;
  std::size_t budget_;
  std::size_t given_ = 0;
  std::deque<std::size_t> first_;
  std::set<std::size_t> told_;
};

}  // namespace ktune::detail
