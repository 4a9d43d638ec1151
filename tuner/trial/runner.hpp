#pragma once

#include <memory>

#include "compile/obtained_binary.hpp"
#include "tuner/job/runnable.hpp"
#include "tuner/trial/executor.hpp"
#include "tuner/trial/samples.hpp"
#include "tuner/trial/traffic.hpp"
#include "tuner/trial/tuning_device.hpp"

namespace ktune::detail {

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
/// The second of those.
struct UselessResults : UnsuitableData {
  using UnsuitableData::UnsuitableData;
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
  void check(const RunnableConfig& runnable);
  /// Makes a configuration that passed its check the one that is timed. Throws Rejection.
  void select(const RunnableConfig& runnable);
  /// The time of a launch, divided by its work. Throws Rejection.
  double sample();
  /// Of the selected configuration, which has had those samples. `earlier` are its metrics from
  /// before it was last selected.
  Metrics metrics(const Samples& samples, const Metrics& earlier = {}) const;

  /// The configuration's launches, fitted to their binaries and to the device. Throws Rejection if
  /// they cannot be.
  JobRun prepare(const RunnableConfig& runnable, RunSetting setting = {});
  /// Launches it once on a probe's data. The results become the probe's reference, or are compared
  /// with that. Throws Rejection if it fails to end well, and TuningError if there is no worker.
  CheckOutcome probe(const RunnableConfig& runnable, JobRun run, const ProbeSetting& setting,
                     bool as_reference, Seconds limit);
  bool runs_in_worker() const { return options_.mode == TuneOptions::Mode::worker; }
  /// Whether any output is compared with a reference's.
  bool compares_anything() const;

 private:
  void start();
  void open();
  void run_reference();
  void upload(bool expected, std::size_t index, std::string_view bytes);
  void fit_to_residence(const ReadyBinary& binary, Shape& shape);
  /// Gives the job's arguments the types that the binary takes. Throws Rejection if it takes
  /// others.
  void convert_arguments(const ReadyBinary& binary, JobLaunch& launch) const;
  /// Throws Rejection if the configuration needs longer buffers than there are.
  void check_room(const JobRun& run) const;
  void stage(const RunnableConfig& runnable, JobRun run, bool restore,
             const std::optional<ProbeSetting>& probe = {});
  void launch_first(Seconds limit);
  void note_amounts(const RunnableConfig& runnable, const JobRun& run);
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
  std::optional<Traffic> traffic_;
  Metrics metrics_;  ///< What the executor has told of the selected configuration.
  double peak_gbps_ = 0;
  double latest_ms_ = 0;  ///< Of the selected configuration's last launch.
  bool warm_ = false;
  bool has_sample_ = false;  ///< That launch will do as the next one.
};

}  // namespace ktune::detail
