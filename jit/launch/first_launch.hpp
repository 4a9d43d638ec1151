#pragma once

#include <mutex>

#include "cache/store.hpp"
#include "compile/kernel_builds.hpp"
#include "tuner/record/valid_records.hpp"

namespace ktune::detail {

/// Why a launch cannot stop to be tuned or captured.
inline constexpr const char* in_a_graph = "its stream is being captured into a graph";

/// Decides when one function's or step's launches tune, under TuningPolicy::first_launch.
/// Thread-safe.
class FirstLaunch {
 public:
  /// Gives the valid records for launches with so many dimensions.
  using Records = std::function<ValidRecords(std::uint32_t dimensions)>;

  /// `model` is the device's name, and `time` is how long a search may take.
  FirstLaunch(const Definition& definition, std::string model, Records records, Store& store,
              Seconds time)
      : label_(definition.label()),
        model_(std::move(model)),
        records_(std::move(records)),
        store_(store),
        time_(time) {}
  /// For a kernel, whose builds must outlive this.
  FirstLaunch(const KernelBuilds& builds, const std::string& model, Store& store, Seconds time)
      : FirstLaunch(
            *builds.definition(), model,
            [&](std::uint32_t dimensions) { return valid_records(store, builds, dimensions); },
            store, time) {}

  /// Calls `tune` unless a record, or an earlier attempt, is within a factor of two of the size.
  /// Where `obstacle` says why it cannot, or if that fails, it gives one warning instead. A thread
  /// that finds another at it does not wait. Returns whether the next launch of this size may skip
  /// the call.
  bool consider(const Size& size, const std::string& obstacle,
                const std::function<void(const TuneOptions&)>& tune);

 private:
  void warn_once(const std::string& why);

  const std::string label_;
  const std::string model_;
  const Records records_;
  Store& store_;
  const Seconds time_;
  std::mutex mutex_;
  std::vector<Size> settled_;
  bool warned_ = false;
};

}  // namespace ktune::detail
