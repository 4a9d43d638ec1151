#pragma once

#include <atomic>
#include <future>

#include "tuner/trial/runner.hpp"
#include "tuner/trial/samples.hpp"

namespace ktune::detail {

/// What a first pass found of a candidate whose results are right.
struct Measurement {
  Samples samples;
  Trial::Status status = Trial::Status::ok;
};

/// One device's part in a search. It takes one candidate at a time.
class Lane {
 public:
  /// A first pass only has to find the finalists, whose times are then taken with care.
  static constexpr std::size_t least_samples = 3;

  Lane(const Job& job, Rig& rig, const TuneOptions& options, const Runnable& default_candidate,
       const std::optional<Runnable>& oracle);

  const Rig& rig() const { return rig_; }
  Runner& runner() { return runner_; }
  /// Waits, for a bounded time, until no other tuner is using the device.
  DeviceLock::Held take_device();

  /// Starts to check and time a candidate, which is cut short if it is far behind `best_time`.
  /// With `on_done`, that is done on a thread of its own, and otherwise by finish().
  void start(Runnable candidate, const std::atomic<double>& best_time,
             const std::function<void()>& on_done);
  bool is_done() const { return done_; }
  /// Throws as Runner::check does.
  Measurement finish() { return outcome_.get(); }

 private:
  Measurement measure(const Runnable& candidate, const std::atomic<double>& best_time);

  Rig& rig_;
  const TuneOptions& options_;
  Runner runner_;
  std::atomic<bool> done_{false};
  std::future<Measurement> outcome_;
};

}  // namespace ktune::detail
