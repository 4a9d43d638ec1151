#pragma once

#include <memory>

#include "compile/obtained_binary.hpp"
#include "tuner/trial/executor.hpp"
#include "tuner/trial/tuning_device.hpp"

namespace ktune::detail {

/// A configuration with its binary.
struct RunnableConfig : ShapedConfig {
  ObtainedBinary obtained;
  const CompiledKernel* kernel = nullptr;
};

/// Why a configuration is out.
struct Rejection : Error {
  Rejection(Trial::Status why, const std::string& reason, MismatchSample sample = {})
      : Error(reason), status(why), mismatch(std::move(sample)) {}
  Trial::Status status;
  MismatchSample mismatch;
};

/// The reference failed on a job's data, or its results there cannot tell right from wrong.
struct UnsuitableData : TuningError {
  using TuningError::TuningError;
};

/// Runs one job's configurations, in a worker that is replaced whenever it is lost, or in this
/// process.
class TrialRunner {
 public:
  /// `reference_kernel` is a kernel that takes the default's place as the reference.
  TrialRunner(const Job& job, TuningDevice& tuning_device, const TuneOptions& options,
              RunnableConfig default_config, std::optional<RunnableConfig> reference_kernel);
  TrialRunner(const TrialRunner&) = delete;
  TrialRunner& operator=(const TrialRunner&) = delete;
  ~TrialRunner();

  /// Launches it on the job's first contents, checks the results, and leaves it selected. Throws
  /// Rejection, or TuningError if the reference cannot be run or cannot serve as that.
  void check(const RunnableConfig& laid_out);
  /// Makes a configuration that passed its check the one that is timed. Throws Rejection.
  void select(const RunnableConfig& laid_out);
  /// The time of a launch, divided by its work. Throws Rejection.
  double sample();

  /// The same, with a settled shape fitted to the device. Throws Rejection if it cannot be.
  RunnableConfig fitted(RunnableConfig runnable);
  /// The job's arguments as the configuration takes them. Throws Rejection if it cannot.
  std::vector<BoundArgument> arguments_for(const RunnableConfig& runnable,
                                           std::vector<BoundArgument> arguments) const;
  /// Launches it once on a probe's data. The results become the probe's reference, or are compared
  /// with that. Throws Rejection if it fails to end well, and TuningError if there is no worker.
  CheckOutcome probe(const RunnableConfig& runnable, std::vector<BoundArgument> arguments,
                     const ProbeSetting& setting, bool as_reference, Seconds limit);
  bool runs_in_worker() const { return options_.mode == TuneOptions::Mode::worker; }
  /// Whether any output is compared with a reference's.
  bool compares_anything() const;

 private:
  void start();
  void open();
  void run_reference();
  /// Like fitted(), for a configuration that lay_out has shaped for the job.
  RunnableConfig settled(RunnableConfig runnable);
  void upload(bool expected, std::size_t index, std::string_view bytes);
  std::vector<BoundArgument> arguments_for(const RunnableConfig& runnable) const;
  void stage(const RunnableConfig& runnable, std::vector<BoundArgument> arguments, bool restore,
             const std::optional<ProbeSetting>& probe = {});
  void launch_first(Seconds limit);
  void ask_callback(const RunnableConfig& runnable, const std::vector<BoundArgument>& arguments);
  template <class Request>
  Request::Reply call(const Request& request, std::optional<Seconds> limit = {});

  const Job& job_;
  TuningDevice& device_;
  const TuneOptions& options_;
  RunnableConfig default_;
  std::optional<RunnableConfig> reference_kernel_;
  std::map<std::string, Check> written_variables_;
  bool compares_on_device_;
  bool has_reference_ = false;
  std::unique_ptr<Worker> worker_;
  std::optional<TrialExecutor> executor_;
  double work_ = 1;
  double latest_ms_ = 0;  ///< Of the selected configuration's last launch.
  bool warm_ = false;
};

}  // namespace ktune::detail
