#pragma once

#include <span>
#include <vector>

#include "jit/step/step_tracer.hpp"
#include "tuner/scope.hpp"

namespace ktune::detail {

/// The configurations that a step's records name, for calls with arguments of certain names and
/// types.
struct StepWinners {
  struct Winner {
    Values config;
    Size size;  ///< That it was tuned for.
    bool same_model = false;
    std::size_t rank = 0;     ///< Among its record's configurations.
    std::uint64_t needs = 0;  ///< The clauses that must hold.
  };

  StepWinners(const StepTracer& tracer, const ValidRecords& valid, const std::string& model,
              const StepArguments& arguments);

  bool suits(const StepArguments& arguments) const;
  /// The set of clauses that holds for a call.
  std::uint64_t holding(const StepArguments& arguments, std::span<const StepLaunch> launches) const;
  std::vector<const Winner*> nearest_first(const Size& size) const;

  std::vector<Winner> winners;
  std::vector<WrongConfig> wrong;
  Clauses clauses;
  std::vector<std::pair<std::string, Type>> parameters;
};

}  // namespace ktune::detail
