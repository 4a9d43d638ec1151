#pragma once

#include <deque>
#include <functional>
#include <ktune/step.hpp>
#include <memory>
#include <string_view>
#include <vector>

#include "jit/arguments/argument_trees.hpp"
#include "tuner/job/size_sources.hpp"
#include "tuner/step/step_builds.hpp"

namespace ktune::detail {

class ManifestBody;

/// What a step is called with. A manifest's step is given one argument, whose fields these are.
struct StepArguments {
  std::vector<Argument> values;
  std::vector<std::string_view> names;

  /// Null if there is none of that name.
  const Argument* find(std::string_view name) const;
};

/// One launch that a step has asked for.
struct StepLaunch {
  std::uint32_t kernel = 0;
  Launch shape;
  Problem problem;
  FlatArguments arguments;
  /// Scalars that a manifest works out from the configuration, and that are not yet set.
  std::vector<std::size_t> formulas;
};

/// Gives a call's workspace number `ordinal`, with at least so many bytes, which are more than 0.
using AllocateWorkspace = std::function<void*(std::size_t ordinal, std::uint64_t bytes)>;

/// Finds out what a step launches, and launches nothing. Thread-safe.
class StepTracer {
 public:
  /// The builds and the device, which may be null, must outlive it.
  StepTracer(DefinitionPtr step, StepBuilds builds, const Device* device);
  ~StepTracer();

  const DefinitionPtr& definition() const { return step_; }
  const ArgumentTrees& trees(std::size_t kernel) const { return trees_[kernel]; }
  std::span<const SizeSource> size_sources(std::size_t kernel) const {
    return size_sources_[kernel];
  }

  std::uint32_t kernel_named(std::string_view name) const;

  /// The result refers to the arguments' values and names, and to this.
  StepArguments named(Arguments given) const;
  /// The step's own sizes, which are among its arguments.
  Problem problem_of(const StepArguments& arguments) const;
  std::vector<StepLaunch> trace(const Values& shared, const StepArguments& arguments,
                                const AllocateWorkspace& allocate) const;
  /// What records go by, from the launches of the first configuration that meets the step's
  /// constraints.
  Size size_of(const Problem& problem, std::span<const StepLaunch> launches) const;

 private:
  DefinitionPtr step_;
  const Device* device_;
  std::deque<ArgumentTrees> trees_;
  std::vector<std::vector<SizeSource>> size_sources_;
  std::vector<std::string> names_;
  std::unique_ptr<const ManifestBody> manifest_;  ///< Null if the step has a function.
};

/// One run of a step's function. It is what Launches refers to.
class StepCall {
 public:
  StepCall(const StepTracer& tracer, const Values& shared, const AllocateWorkspace& allocate)
      : tracer_(tracer), shared_(shared), allocate_(allocate) {}

  const StepTracer& tracer() const { return tracer_; }
  const Values& shared() const { return shared_; }
  void* workspace(std::uint64_t count, std::uint64_t element_bytes);
  /// `sizes` has those that neither the shape nor the arguments tell, or is null.
  StepLaunch& add(std::uint32_t kernel, const Launch& shape, FlatArguments arguments,
                  const Problem* sizes = nullptr);

  std::vector<StepLaunch> launches;

 private:
  const StepTracer& tracer_;
  const Values& shared_;
  const AllocateWorkspace& allocate_;
  std::size_t workspaces_ = 0;
};

}  // namespace ktune::detail
