#pragma once

#include <vector>

#include "compile/obtained_binary.hpp"
#include "tuner/job/job.hpp"

namespace ktune::detail {

struct ReadyBinary : WantedBinary {
  ObtainedBinary obtained;
  const CompiledKernel* compiled = nullptr;
};

/// A configuration with its binaries.
struct RunnableConfig : ShapedConfig {
  std::vector<ReadyBinary> binaries;
  /// It is a launch as an untuned one would be, perhaps of another kernel, so its shape is
  /// complete.
  bool is_settled = false;

  /// Throws an InputError if the binary lacks the kernel.
  void add(const Job& job, const WantedBinary& wanted, ObtainedBinary obtained);
  /// Throws an InputError if a step's launch needs one that it has not got.
  const ReadyBinary& binary_for(const Job& job, const JobLaunch& launch) const;
  /// Job::signature, in this configuration.
  const Signature& signature(const Job& job) const {
    return job.step != nullptr ? job.signature() : binaries.front().compiled->signature;
  }
  /// Equal for two only if they have the same kernels from the same binaries.
  Digest key() const;

  /// Gives a launch the modes that its binary asks for. Throws an InputError if that or the device
  /// does not allow the launch.
  void settle(const Job& job, JobLaunch& launch, const Limits& limits) const;
};

/// What a configuration's buffers must be aligned to, or 1 if no more than the default's elements
/// are.
std::uint32_t alignment_needed(const Signature& own, const Signature& usual);

}  // namespace ktune::detail
