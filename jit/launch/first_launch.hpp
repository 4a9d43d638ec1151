#pragma once

#include <mutex>

#include "cache/store.hpp"
#include "compile/kernel_builds.hpp"

namespace ktune::detail {

/// Decides when one function's launches tune, under TuningPolicy::first_launch. Thread-safe.
class FirstLaunch {
 public:
  /// `time` is how long a search may take.
  FirstLaunch(const KernelBuilds& builds, Store& store, Seconds time)
      : builds_(builds), store_(store), time_(time) {}

  /// Calls `tune` unless a record, or an earlier attempt, is within a factor of two of the size.
  /// Where `obstacle` says why it cannot, or if that fails, it gives one warning instead. A thread
  /// that finds another at it does not wait. Returns whether the next launch of this size may skip
  /// the call.
  bool consider(const Size& size, const std::string& obstacle,
                const std::function<void(const TuneOptions&)>& tune);

 private:
  void warn_once(const std::string& why);

  const KernelBuilds& builds_;
  Store& store_;
  const Seconds time_;
  std::mutex mutex_;
  std::vector<Size> settled_;
  bool warned_ = false;
};

}  // namespace ktune::detail
