#pragma once

#include <mutex>

#include "jit/program.hpp"

namespace ktune::detail {

/// Decides when one function's launches tune, under TuningPolicy::first_launch. Thread-safe.
class FirstLaunch {
 public:
  /// Calls `tune` unless a record, or an earlier attempt, is within a factor of two of the size.
  /// Where `obstacle` says why it cannot, or if that fails, it gives one warning instead. A thread
  /// that finds another at it does not wait. Returns whether this launch's outcome holds for the
  /// next of its size.
  bool consider(const Program& program, const Size& size, const std::string& obstacle,
                const std::function<void(const TuneOptions&)>& tune);

 private:
  void warn_once(const Program& program, const std::string& why);

  std::mutex mutex_;
  std::vector<Size> settled_;
  bool warned_ = false;
};

}  // namespace ktune::detail
