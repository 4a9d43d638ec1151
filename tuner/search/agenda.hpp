#pragma once

#include <deque>
#include <memory>
#include <set>

#include "tuner/strategy/strategy.hpp"

namespace ktune::detail {

/// A point that an earlier search has tried.
struct Recalled {
  std::size_t point = 0;
  std::optional<double> time;
  bool same_space = false;  ///< If so, that search is being resumed.
};

/// The points that a search takes up, within its budget: the default, what it resumes, the first
/// guesses, and then the strategy's.
class Agenda {
 public:
  /// `first` starts with the default.
  Agenda(std::unique_ptr<Strategy> strategy, std::size_t budget,
         const std::vector<std::size_t>& first, std::vector<Recalled> recalled);

  /// Up to `count` more. None once the budget is spent.
  std::vector<std::size_t> next(std::size_t count);
  void tell(std::size_t point, std::optional<double> time);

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
