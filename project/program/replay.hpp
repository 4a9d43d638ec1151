#pragma once

#include "compile/kernel_builds.hpp"
#include "tuner/trial/runner.hpp"

namespace ktune::detail {

/// Launches configurations of a kernel on a capture's data in a worker, and checks their results.
class Replay {
 public:
  struct Verdict {
    Trial::Status status = Trial::Status::ok;
    std::string reason;
  };

  /// The builds and the device must outlive this.
  Replay(const KernelBuilds& builds, TuningDevice& device, Capture capture);

  /// Lays a configuration out as another definition of the same kernel would. Empty if that does
  /// not allow it.
  std::optional<ShapedConfig> shaped(const Definition& definition, Values config) const;
  /// Gets its binary, so that check() need not wait. Thread-safe.
  void prepare(const ShapedConfig& config) const;
  /// Throws UnsuitableData if the default configuration fails to run, or changes nothing.
  Verdict check(const ShapedConfig& config);
  const ShapedConfig& usual() const { return usual_; }

 private:
  RunnableConfig runnable(const ShapedConfig& config) const;

  const KernelBuilds& builds_;
  TuningDevice& device_;
  const TuneOptions options_;
  const Problem problem_;
  const ShapedConfig usual_;
  const Job job_;
  TrialRunner runner_;
};

}  // namespace ktune::detail
