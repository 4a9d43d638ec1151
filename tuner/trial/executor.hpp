#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "core/runtime/device/context.hpp"
#include "tuner/trial/result_checker.hpp"

namespace ktune::detail {

/// A job's buffers on a device, and the configuration being tried on them. It lives in a worker,
/// unless tuning is done in the application's process.
class TrialExecutor {
 public:
  TrialExecutor(const Backend& backend, const OpenTrials& request);
  /// With `borrowed`, one for each size, it works in that memory and restores it at the end.
  TrialExecutor(Device device, const std::vector<std::uint64_t>& sizes,
                const std::vector<void*>& borrowed = {});
  TrialExecutor(const TrialExecutor&) = delete;
  TrialExecutor& operator=(const TrialExecutor&) = delete;
  ~TrialExecutor();

  Done serve(const Upload& request);
  Done serve(const UseComparator& request);
  Resources serve(Stage request);
  std::uint64_t serve(const CountResident& request);
  double serve(const TimeLaunch& request);
  CheckOutcome serve(const Verify& request);
  std::string serve(const Fetch& request);

 private:
  struct LoadedModule {
    LoadedModule(const Device& device, std::string_view code) : module(device, code) {}
    Module module;
    std::map<std::string, std::string> first_variables;  ///< Of those that kernels write.
  };

  void flush_l2();
  void restore_variables();
  void set_windows(const ProbeSetting& setting);

  Device device_;
  HeldContext context_;
  std::deque<Storage> storages_;
  std::map<Digest, LoadedModule> modules_;
  LoadedModule* module_ = nullptr;
  std::optional<ProbeSetting> windows_;  ///< What the storages' windows were made for.
  std::vector<Memory> flushers_;
  Stage staged_;
  ktune_function* function_ = nullptr;
  ResultChecker checker_{storages_, staged_};
};

}  // namespace ktune::detail
