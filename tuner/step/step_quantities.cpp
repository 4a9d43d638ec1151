#include "tuner/step/step_quantities.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/work/kernel/step.hpp"
#include "tuner/step/step_calls.hpp"

namespace ktune::detail {
namespace {

using Relation = Clause::Relation;

const JobLaunch* first_in(const std::vector<JobLaunch>& launches, std::uint32_t kernel) {
  const auto found = std::ranges::find_if(
      launches, [&](const JobLaunch& each) { return each.binary.kernel == kernel; });
  return found == launches.end() ? nullptr : &*found;
}

Number value_in(const JobLaunch& launch, const Quantity& quantity) {
  return quantity.kind == Quantity::Kind::axis
             ? static_cast<Number>(launch.range[quantity.index])
             : read_number(launch.arguments[quantity.index].value.data(), quantity.scalar);
}

/// How a buffer lies among the launch's others, if a configuration could count on that.
std::optional<Clause> clause_on_buffer(const JobLaunch& launch, const FlatParameter& parameter,
                                       const std::vector<Quantity>& quantities, std::size_t i) {
  const BoundArgument& own = launch.arguments[quantities[i].index];
  if (own.kind != Parameter::Kind::buffer || own.descriptor) return std::nullopt;
  if (own.storage < 0) return Clause{i, Relation::is_null};
  if (own.has(Parameter::is_optional)) return Clause{i, Relation::is_given};
  if (!own.is_output() || !own.has(Parameter::writes) ||
      parameter.spelling.find("restrict") != std::string::npos)
    return std::nullopt;
  for (std::size_t other = 0; other < quantities.size(); ++other) {
    if (other != i && quantities[other].kind == Quantity::Kind::buffer &&
        !launch.arguments[quantities[other].index].descriptor &&
        launch.arguments[quantities[other].index].has_address_of(own))
      return Clause{i, Relation::is_other, 0, other};
  }
  return Clause{i, Relation::is_apart};
}

}  // namespace

std::vector<Quantity> launch_quantities(const Definition& definition, const Signature& signature,
                                        int kernel) {
  std::vector<Quantity> quantities = quantities_of(signature);
  for (Quantity& quantity : quantities) {
    quantity.name.insert(0, prefix_of(definition));
    quantity.kernel = kernel;
  }
  return quantities;
}

std::vector<std::string> HeldLaunches::scope() const {
  std::vector<std::string> clauses;
  for (std::uint32_t k = 0; k < job.kernels.size(); ++k) {
    const JobKernel& kernel = job.kernels[k];
    const JobLaunch* launch = first_in(own, k);
    if (launch == nullptr) continue;
    const std::vector<Quantity> quantities =
        launch_quantities(*kernel.definition, *kernel.signature, static_cast<int>(k));
    for (std::size_t i = 0; i < quantities.size(); ++i) {
      const Quantity& quantity = quantities[i];
      std::optional<Clause> clause;
      if (quantity.kind == Quantity::Kind::addresses) {
        const std::uint32_t alignment = alignment_needed(
            runnable.binary_for(job, *launch).compiled->signature, *kernel.signature);
        if (alignment > 1) clause = {i, Relation::multiple_of, static_cast<Number>(alignment)};
      } else if (quantity.kind == Quantity::Kind::buffer) {
        clause = clause_on_buffer(*launch, kernel.parameters[quantity.index], quantities, i);
        if (contains(workspaces, launch->arguments[quantity.index].storage)) clause.reset();
      } else if (quantity.kind == Quantity::Kind::axis
                     ? job.definition->step->has_function() &&
                           quantity.index < launch->range.dimensions
                     : is_steering(kernel.parameters[quantity.index])) {
        // A function may take a size from where no probe can change it, such as an array's length.
        const Number value = value_in(*launch, quantity);
        const auto moves = [&](const std::vector<JobLaunch>& launches) {
          const JobLaunch* other = first_in(launches, k);
          return other != nullptr && value_in(*other, quantity) != value;
        };
        if (std::ranges::none_of(probed, moves)) clause = {i, Relation::equal, value};
      }
      if (clause) clauses.push_back(clause->text(quantities));
    }
  }
  return clauses;
}

}  // namespace ktune::detail
