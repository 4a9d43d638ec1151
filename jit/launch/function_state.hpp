#pragma once

#include <ktune/function.hpp>
#include <memory>
#include <mutex>

#include "jit/launch/arguments.hpp"
#include "jit/launch/capturer.hpp"
#include "jit/launch/launcher.hpp"
#include "jit/launch/snapshot.hpp"
#include "jit/program.hpp"
#include "jit/tuning/first_launch.hpp"

namespace ktune::detail {

/// What a Function refers to.
class FunctionState {
 public:
  FunctionState(std::shared_ptr<Resolver> resolver, const DefinitionPtr& definition, Device device,
                std::shared_ptr<ModuleFamily> modules, std::shared_ptr<const Parcel> parcel);

  const Device& device() const { return device_; }
  const Build& first() const { return program_.first(); }
  ModuleFamily& modules() const { return *modules_; }

  void launch(const Launch& shape, Arguments arguments);
  std::shared_ptr<PlanState> plan(const Launch& shape, const Values& sizes);
  /// With `milliseconds`, waits and times it.
  void launch(const PlanState& plan, void* stream, Arguments arguments, double* milliseconds);
  TuneResult tune(const TuneOptions& options, const Launch& shape, Arguments arguments);
  const Definition& definition() const { return *program_.definition(); }

 private:
  void check_count(Arguments arguments) const {
    if (arguments.size() != first().types.size()) [[unlikely]]
      throw_wrong_count(definition(), program_.signature(), arguments.size());
  }
  void read_sizes(Arguments arguments, Problem& problem) const;
  Problem problem_of(const Launch& shape) const;
  Pick pick(const Launch& shape, const Problem& problem, const Program::Read& read);
  /// Throws an InputError if all that could be launched is known to be wrong.
  Pick pick(const Launch& shape, const Problem& problem, Arguments arguments);
  /// Launches with another configuration than the plan's, if the caller cannot be counting on that.
  bool launch_otherwise(const PlanState& plan, const Launch& request, const Problem& problem,
                        Arguments arguments, double* milliseconds);
  bool is_in_graph(const Launch& shape) const;
  /// Checks the arguments, and waits for the launch's stream.
  Snapshot outline_of(const Launch& shape, const Problem& problem, Arguments arguments) const;
  /// Gives raw pointers the lengths that the manifest or the driver tells.
  std::vector<Argument> with_lengths(const Problem& problem, const Pick& pick,
                                     Arguments arguments) const;
  void capture(const Launch& shape, Problem problem, const Pick* planned, Arguments arguments);
  /// Why this launch cannot stop to tune, or empty.
  std::string obstacle_to_tuning(const Launch& shape, Arguments arguments) const;
  /// Remembers a launch that will do for other ranges too, if it is one.
  void generalize(const Pick& pick, const Problem& problem, const Prepared& prepared,
                  const Range& range, std::uint64_t version) const;

  const std::uint64_t id_;
  std::shared_ptr<Resolver> resolver_;
  Device device_;
  DeviceState& state_;
  std::shared_ptr<ModuleFamily> modules_;
  Loader loader_;
  std::mutex mutex_;  ///< Guards the program, which a repeated launch does not touch.
  Program program_;
  const std::vector<SizeSource> size_sources_;
  const Lengths lengths_;
  const Launcher launcher_;
  FirstLaunch first_launch_;
  const std::unique_ptr<Capturer> capturer_;  ///< Null unless its launches are captured.
};

struct PlanState {
  Launch request;
  Problem problem;
  Pick pick;
  Prepared prepared;
  Values config;
  std::shared_ptr<FunctionState> function;
};

}  // namespace ktune::detail
