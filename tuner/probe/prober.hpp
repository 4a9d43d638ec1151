#pragma once

#include "tuner/probe/probe_runner.hpp"
namespace ktune::detail {

/// What probes have shown of a configuration that passed its check.
struct ProbeFindings {
  std::string wrong;  ///< How it fails on other data. It then suits no launch.
  /// The launch at which it first failed, if that was for its size or its scalars, and how.
  std::optional<Values> failed_at;
  std::string failure;
  /// Where it is right. After a failure this is known only if it was asked for.
  std::vector<std::string> scope;
  /// What probes could not try, and what must therefore stay as it was tuned.
  std::vector<std::string> untried;
  bool is_narrowed = false;  ///< That includes a size or a scalar.
};

/// Compares configurations with the reference at awkward sizes, at other scalars and on other data.
class Prober {
 public:
  /// Probes that could crash are made only if the runner has a worker.
  Prober(ProbeSetup setup, TrialRunner& runner) : probes_(std::move(setup), runner) {}

  /// Throws TuningError if there is no worker to be had.
  ProbeFindings examine(const RunnableConfig& runnable, bool wants_scope);

 private:
  ProbeRunner probes_;
  std::vector<Probe> failed_;  ///< Those that some configuration has failed, which are tried first.
};

}  // namespace ktune::detail
