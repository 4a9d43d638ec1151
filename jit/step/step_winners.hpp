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
    std::size_t rank = 0;            ///< Among its record's configurations.
    std::vector<std::size_t> needs;  ///< The clauses that must hold.

    bool is_met_by(const std::vector<bool>& holding) const;
  };

  StepWinners(const StepTracer& tracer, const ValidRecords& valid, const std::string& model,
              const StepArguments& arguments, bool are_addresses);

  bool suits(const StepArguments& arguments) const;
  /// For each clause, whether it holds for a call, and for every launch in that.
  std::vector<bool> holding(const StepArguments& arguments,
                            std::span<const StepLaunch> launches) const;
  std::vector<const Winner*> nearest_first(const Size& size) const;

  std::vector<Winner> winners;
  std::vector<WrongConfig> wrong;
  std::vector<Quantity> quantities;
  std::vector<Clause> clauses;
  bool has_addresses = false;
  bool has_function = false;
  std::vector<std::pair<std::string, Type>> parameters;
};

}  // namespace ktune::detail
