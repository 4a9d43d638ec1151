#pragma once

#include <memory>

#include "tuner/trial/rig.hpp"
#include "tuner/trial/workbench.hpp"

namespace ktune::detail {

/// A candidate with its binary.
struct Runnable : Candidate {
  Obtained obtained;
  const CompiledKernel* kernel = nullptr;
};

/// Why a candidate is out.
struct Rejection : Error {
  Rejection(Trial::Status why, const std::string& reason, Dissent sample = {})
      : Error(reason), status(why), dissent(std::move(sample)) {}
  Trial::Status status;
  Dissent dissent;
};

/// The reference failed on a job's data, or its results there cannot tell right from wrong.
struct UnsuitableData : TuningError {
  using TuningError::TuningError;
};

/// Runs one job's candidates, in a worker that is replaced whenever it is lost, or in this process.
class Runner {
 public:
  /// `oracle` is a kernel that takes the default's place as the reference.
  Runner(const Job& job, Rig& rig, const TuneOptions& options, Runnable default_candidate,
         std::optional<Runnable> oracle);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Launches it on the job's first contents, checks the results, and leaves it selected. Throws
  /// Rejection, or TuningError if the reference cannot be run or cannot serve as that.
  void check(const Runnable& candidate);
  /// Makes a candidate that passed its check the one that is timed. Throws Rejection.
  void select(const Runnable& candidate);
  /// The time of a launch, divided by its work. Throws Rejection.
  double sample();

  /// The job's arguments as the candidate takes them. Throws Rejection if it cannot.
  std::vector<BoundArgument> arguments_for(const Runnable& candidate,
                                           std::vector<BoundArgument> arguments) const;
  /// Launches it once on a probe's data. The results become the probe's reference, or are compared
  /// with that. Throws Rejection if it fails to end well, and TuningError if there is no worker.
  Verdict probe(const Runnable& candidate, std::vector<BoundArgument> arguments,
                const ProbeSetting& setting, bool as_reference, Seconds limit);
  bool runs_in_worker() const { return options_.mode == TuneOptions::Mode::worker; }
  /// Whether any output is compared with a reference's.
  bool compares_anything() const;

 private:
  void start();
  void open();
  void run_reference();
  void upload(bool expected, std::size_t index, std::string_view bytes);
  std::vector<BoundArgument> arguments_for(const Runnable& candidate) const;
  void stage(const Runnable& candidate, std::vector<BoundArgument> arguments, bool restore,
             const std::optional<ProbeSetting>& probe = {});
  void launch_first(Seconds limit);
  void ask_callback(const Runnable& candidate, const std::vector<BoundArgument>& arguments);
  template <class Request>
  Request::Reply call(const Request& request, std::optional<Seconds> limit = {});

  const Job& job_;
  Rig& rig_;
  const TuneOptions& options_;
  Runnable default_;
  std::optional<Runnable> oracle_;
  std::map<std::string, Check> written_variables_;
  bool compares_on_device_;
  bool has_reference_ = false;
  std::unique_ptr<Worker> worker_;
  std::optional<Workbench> workbench_;
  double work_ = 1;
  double latest_ms_ = 0;  ///< Of the selected candidate's last launch.
  bool warm_ = false;
};

}  // namespace ktune::detail
