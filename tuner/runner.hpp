#pragma once

#include <memory>

#include "cache/compile/resolver.hpp"
#include "tuner/trial_requests.hpp"

namespace ktune::detail {

/// A candidate with its binary.
struct Runnable : Candidate {
  Obtained obtained;
  const CompiledKernel* kernel = nullptr;
};

/// Why a candidate is out.
struct Rejection : Error {
  Rejection(Trial::Status why, const std::string& reason) : Error(reason), status(why) {}
  Trial::Status status;
};

/// Runs one job's candidates in a worker, and starts another whenever one is lost.
class Runner {
 public:
  /// Runs `reference`, and throws TuningError if its results cannot serve as that.
  Runner(const Job& job, const DeviceInfo& device, Runnable reference, Seconds launch_limit,
         Seconds other_limit);

  /// Launches it on the job's first contents and checks the results. Throws Rejection.
  void check(const Runnable& candidate);
  /// Makes a candidate that passed its check the one that is timed. Throws Rejection.
  void select(const Runnable& candidate);
  /// The time of one more launch, divided by its work. Throws Rejection.
  double sample();

 private:
  void start();
  void upload(bool expected, std::size_t index, std::string_view bytes);
  void stage(const Runnable& candidate, bool restore);
  double launch(bool first);
  template <class Request>
  Request::Reply call(const Request& request, Seconds limit);

  const Job& job_;
  const DeviceInfo& device_;
  Runnable reference_;
  Seconds launch_limit_;
  Seconds other_limit_;
  std::unique_ptr<Worker> worker_;
  double work_ = 1;
};

}  // namespace ktune::detail
