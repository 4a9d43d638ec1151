#pragma once

#include <string>

#include "tuner/job/job.hpp"

namespace ktune::detail {

/// Makes the contents that a manifest gives a job's buffers, and digests what they were made from.
class Filler {
 public:
  Filler(Job& job, const ShapedConfigs& configs, const DeviceInfo& device)
      : job_(job), candidates_(configs), device_(device) {}

  /// `least` is how many bytes it needs whatever its `count`, which it may then lack.
  std::string first_contents(JobArgument& argument, const ArgumentOptions& options,
                             const ArgumentRule& rule, std::uint64_t least = 0);
  /// For the argument whose storage is the job's last.
  void expect(JobArgument& argument, const ArgumentOptions& options, const ArgumentRule& rule);
  void add_variable(const ArgumentOptions& options, const ArgumentRule& rule);

 private:
  void check_room(const JobArgument& argument, std::uint64_t needed) const;
  std::string generate(const Expression& element, Scalar scalar, std::uint64_t bytes) const;

  Job& job_;
  const ShapedConfigs& candidates_;
  const DeviceInfo& device_;
};

}  // namespace ktune::detail
