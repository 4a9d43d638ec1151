#pragma once

#include <ktune/function.hpp>
#include <memory>
#include <mutex>

#include "jit/launch/capturer.hpp"
#include "jit/launch/modules.hpp"
#include "jit/launch/snapshot.hpp"
#include "jit/program.hpp"
#include "jit/tuning/first_launch.hpp"

namespace ktune::detail {

/// A launch with everything decided but its arguments and stream.
struct Prepared {
  static constexpr std::size_t most_lengths = 8;

  const Build* build = nullptr;
  const Values* config = nullptr;
  ktune_launch launch{};
  /// The least bytes of each buffer and local array whose length follows the configuration.
  std::array<std::uint64_t, most_lengths> least_bytes{};
};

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

 private:
  /// An argument that tells a named size.
  struct SizeSource {
    std::size_t parameter;
    std::size_t size;
  };
  /// An argument whose length follows the configuration.
  struct Length {
    std::size_t parameter;
    const Expression* count;
    std::uint64_t element_bytes;
  };

  const Definition& definition() const { return *program_.definition(); }
  void load(Build& build) const;
  void link_parameters();
  void check_count(Arguments arguments) const;
  void read_sizes(Arguments arguments, Problem& problem) const;
  Problem problem_of(const Launch& shape) const;
  Pick pick(const Launch& shape, const Problem& problem);
  bool is_in_graph(const Launch& shape) const;
  /// Checks the arguments, and waits for the launch's stream.
  Snapshot outline_of(const Launch& shape, const Problem& problem, Arguments arguments) const;
  /// Gives raw pointers the lengths that the manifest or the driver tells.
  std::vector<Argument> with_lengths(const Problem& problem, const Pick& pick,
                                     Arguments arguments) const;
  void capture(const Launch& shape, Problem problem, const Pick* planned, Arguments arguments);
  /// Why this launch cannot stop to tune, or empty.
  std::string obstacle_to_tuning(const Launch& shape, Arguments arguments) const;
  Prepared prepare(const Pick& pick, const Problem& problem) const;
  /// Remembers a launch that will do for other ranges too, if it is one.
  void generalize(const Pick& pick, const Problem& problem, const Prepared& prepared,
                  const Range& range, std::uint64_t version) const;
  void submit(const Prepared& prepared, const Launch& shape, Arguments arguments,
              double* milliseconds) const;
  void check_shared(const Prepared& prepared, std::uint64_t bytes) const;

  const std::uint64_t id_;
  std::shared_ptr<Resolver> resolver_;
  Device device_;
  DeviceState& state_;
  const bool opaque_memory_;
  std::shared_ptr<ModuleFamily> modules_;
  std::mutex mutex_;  ///< Guards the program, which a repeated launch does not touch.
  Program program_;
  std::vector<SizeSource> size_sources_;
  std::vector<Length> lengths_;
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
