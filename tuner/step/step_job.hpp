#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "tuner/defaults/default_configs.hpp"
#include "tuner/step/step_numbers.hpp"
#include "tuner/step/step_space.hpp"

namespace ktune::detail {

/// The job of a step, and its space. The job's arguments are the step's numbers, and then its
/// buffers.
class StepJob final : public StepLaunches {
 public:
  /// `defaults` has those of each kernel, and must outlive it. Throws an InputError if no call can
  /// be launched.
  StepJob(const DefinitionPtr& step, std::deque<DefaultConfigs>& defaults, StepInput input,
          const ListingOptions& listing);
  StepJob(const StepJob&) = delete;
  StepJob& operator=(const StepJob&) = delete;

  Job& job() { return job_; }
  const Job& job() const { return job_; }
  StepSpace& space() { return *space_; }
  /// Whether some kernel's list is only a sample of its space.
  bool is_sampled() const { return is_sampled_; }

  /// The shared parameters with several values, that no kernel has and that change no launch.
  std::vector<std::string> idle_parameters() const;

  const Signature& signature() const override { return signature_; }
  std::vector<JobLaunch> launches(const Values& config, std::vector<BoundArgument>& arguments,
                                  const SettleLaunch& settle) const override;
  std::vector<std::string> held(const RunnableConfig& runnable,
                                std::span<const AgreedLaunches> agreed) const override;

 private:
  /// Each kernel's own values for the first call that can be launched, which is moved to the front.
  Values choose_default();
  std::vector<StepSpace::Combination> list_combinations(const ListingOptions& options);
  /// The kernel's own values that suit all its launches in a call.
  std::vector<Values> own_configs(std::size_t call, std::uint32_t kernel,
                                  const ListingOptions& options);
  /// Throws an InputError if the configuration does not suit the launch.
  JobLaunch shaped(const CallLaunch& launch, const Values& config) const;
  const CallLaunches& call_for(const Values& shared,
                               std::span<const BoundArgument> arguments) const;

  std::deque<DefaultConfigs>& defaults_;
  StepInput input_;
  Job job_;
  std::vector<CallLaunches> calls_;
  std::vector<StepNumber> numbers_;
  Signature signature_;
  Values default_;
  std::vector<std::uint32_t> dimensions_;  ///< Of each kernel's space.
  std::map<std::string, Listing> listings_;
  bool is_sampled_ = false;
  std::unique_ptr<StepSpace> space_;
  mutable std::mutex mutex_;  ///< Guards the defaults and the next, as each device has a thread.
  mutable std::map<std::string, CallLaunches> retraced_;
};

}  // namespace ktune::detail
