#pragma once

#include "jit/arguments/recipes.hpp"
#include "jit/launch/counts.hpp"
#include "jit/launch/lengths.hpp"
#include "jit/launch/loader.hpp"

namespace ktune::detail {

/// A launch with everything decided but its arguments and stream.
struct Prepared {
  const Build* build = nullptr;
  const LoadedKernel* loaded = nullptr;
  const Values* config = nullptr;
  ktune_launch launch{};
  Lengths::Bytes least_bytes{};
  /// What the block needs in each local array whose length the manifest does not give.
  std::uint64_t local_bytes = 0;
  std::uint64_t serial = 0;  ///< For Recipes, if the kernel has any.
};

/// Checks a function's arguments and starts it, in a configuration that has been chosen.
/// Thread-safe. All that it is made from must outlive it.
class Launcher {
 public:
  Launcher(const KernelBuilds& builds, const Device& device, ModuleFamily& modules,
           const Loader& loader, const ArgumentTrees& trees, const Lengths& lengths);

  bool has_recipes() const { return !recipes_.empty(); }

  /// `by_range` says that the block is ktune's choice, which the caller cannot know.
  Prepared prepare(const ChosenConfig& chosen, const Problem& problem, bool by_range) const;
  /// Throws an InputError unless the device has room for so much dynamic shared memory.
  void check_shared(const Prepared& prepared, std::uint64_t bytes) const;
  /// The arguments are a flat list. With `milliseconds`, it waits and times the launch.
  /// `planned` has a plan's sizes.
  void submit(const Prepared& prepared, const Launch& shape, Arguments arguments,
              double* milliseconds = nullptr, const Problem* planned = nullptr) const;

 private:
  using Kind = Parameter::Kind;

  /// Whether it is a value, or memory that is known or taken to be the device's.
  bool is_here(const Argument& argument) const {
    return argument.owner != nullptr ? *argument.owner == device_
                                     : argument.kind == Kind::value || !opaque_memory_;
  }
  /// The address and size to pass for an argument that is not the usual one. Throws an InputError
  /// if it does not suit. `converted` is room for a number of another type.
  std::pair<const void*, std::size_t> adapt(const Prepared& prepared, std::size_t i,
                                            const Argument& argument,
                                            std::uint64_t& converted) const;
  void add_descriptors(const Prepared& prepared, const Launch& shape, Arguments arguments,
                       const Problem* planned, ArgumentPacker& packer) const;
  void start(const Prepared& prepared, const ktune_launch& launch, double* milliseconds) const;

  const KernelBuilds& builds_;
  const Definition& definition_;
  const Device& device_;
  const Backend& backend_;
  const ktune_plugin& plugin_;
  const bool opaque_memory_;
  ModuleFamily& modules_;
  const Loader& loader_;
  const ArgumentTrees& trees_;
  const Lengths& lengths_;
  const Counts counts_;
  const Recipes recipes_;
};

}  // namespace ktune::detail
