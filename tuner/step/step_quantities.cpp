#include "tuner/step/step_quantities.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "core/work/kernel/step.hpp"
#include "tuner/probe/aliasing.hpp"
#include "tuner/step/step_calls.hpp"

namespace ktune::detail {
namespace {

using Relation = Clause::Relation;

/// One for each of the kernel's launches, or else their number.
std::vector<Number> values_in(const std::vector<JobLaunch>& launches, const Quantity& quantity) {
  std::vector<Number> values;
  for (const JobLaunch& launch : launches) {
    if (quantity.kernel >= 0 && !std::cmp_equal(launch.binary.kernel, quantity.kernel)) continue;
    values.push_back(
        quantity.kind == Quantity::Kind::number
            ? read_number(launch.arguments[quantity.index].value.data(), quantity.scalar)
            : static_cast<Number>(launch.range[quantity.index]));
  }
  if (quantity.kind == Quantity::Kind::launches) return {static_cast<Number>(values.size())};
  return values;
}

/// What all the values that were seen have in common. One that no probe has changed keeps its
/// bounds.
std::vector<Clause> clauses_on_number(std::span<const AgreedLaunches> agreed,
                                      const Quantity& quantity, std::size_t i) {
  std::vector<Number> seen;
  bool has_moved = false;
  for (const AgreedLaunches& each : agreed) {
    const std::vector<Number> own = values_in(each.own, quantity);
    has_moved = has_moved || own != values_in(agreed.front().own, quantity);
    std::ranges::copy(own, std::back_inserter(seen));
    std::ranges::copy(values_in(each.usual, quantity), std::back_inserter(seen));
  }
  if (seen.empty()) return {};
  const auto [least, most] = std::ranges::minmax(seen);
  if (least == most) return {{i, Relation::equal, least}};
  std::uint64_t divisor = 0;
  for (const Number value : seen)
    divisor = std::gcd(divisor, static_cast<std::uint64_t>(std::abs(value)));
  std::vector<Clause> clauses;
  if (divisor > 1) clauses.push_back({i, Relation::multiple_of, static_cast<Number>(divisor)});
  if (!has_moved || least > static_cast<Number>(std::max<std::uint64_t>(divisor, 3)))
    clauses.push_back({i, Relation::at_least, least});
  if (!has_moved) clauses.push_back({i, Relation::at_most, most});
  return clauses;
}

/// What held of a buffer in every launch, and a configuration could count on.
std::vector<Clause> clauses_on_buffer(const HeldLaunches& held,
                                      const std::vector<Quantity>& quantities, std::size_t i,
                                      bool follows_arguments) {
  const Quantity& quantity = quantities[i];
  const FlatParameter& parameter = held.job.kernels[quantity.kernel].parameters[quantity.index];
  std::optional<std::vector<Clause>> common;
  for (const auto* launches : {&held.agreed.front().own, &held.agreed.front().usual}) {
    for (const JobLaunch& launch : *launches) {
      if (!std::cmp_equal(launch.binary.kernel, quantity.kernel)) continue;
      const BoundArgument& own = launch.arguments[quantity.index];
      if (own.kind != Parameter::Kind::buffer || own.descriptor) return {};
      std::vector<Clause> clauses;
      if (own.storage < 0) clauses.push_back({i, Relation::is_null});
      if (own.storage >= 0 && own.has(Parameter::is_optional))
        clauses.push_back({i, Relation::is_given});
      if (!follows_arguments && own.is_output() && own.has(Parameter::writes) &&
          !contains(held.capture.workspaces, own.storage) && !is_restricted(parameter))
        clauses.push_back(place_among_buffers(launch.arguments, quantities, i));
      if (common)
        std::erase_if(clauses, [&](const Clause& each) { return !contains(*common, each); });
      common = std::move(clauses);
    }
  }
  return common.value_or(std::vector<Clause>());
}

std::uint32_t alignment_needed_by(const HeldLaunches& held, std::uint32_t kernel) {
  std::uint32_t alignment = 1;
  for (const JobLaunch& launch : held.agreed.front().own) {
    if (launch.binary.kernel != kernel) continue;
    alignment = std::max(
        alignment, alignment_needed(held.runnable.binary_for(held.job, launch).compiled->signature,
                                    *held.job.kernels[kernel].signature));
  }
  return alignment;
}

std::size_t overlaps_among(std::span<const CapturedArgument> arguments) {
  std::size_t pairs = 0;
  for (const CapturedArgument& a : arguments) {
    for (const CapturedArgument& b : std::span(arguments.data(), &a))
      pairs += overlap(a, b) ? 1 : 0;
  }
  return pairs;
}

/// Whether a scope bounds this number, axis or count of a kernel's launches. The winner's launches
/// of that kernel have so many `dimensions`, which are 0 if there are none.
bool is_bounded(const Quantity& quantity, const JobKernel& kernel, std::uint32_t dimensions,
                bool has_function) {
  if (quantity.kind == Quantity::Kind::number)
    return is_steering(kernel.parameters[quantity.index]);
  if (quantity.kind == Quantity::Kind::axis) return has_function && quantity.index < dimensions;
  return dimensions == 0;
}

}  // namespace

std::vector<Quantity> launch_quantities(const Definition& definition, const Signature& signature,
                                        int kernel, bool has_addresses) {
  std::vector<Quantity> quantities = quantities_of(signature, has_addresses);
  quantities.push_back(all_launches);
  for (Quantity& quantity : quantities) {
    quantity.name.insert(0, prefix_of(definition));
    quantity.kernel = kernel;
  }
  return quantities;
}

std::vector<std::string> HeldLaunches::scope() const {
  // A manifest's ranges and launches follow from its sizes alone.
  const bool has_function = job.definition->step->has_function();
  const std::size_t overlaps = overlaps_among(capture.arguments);
  std::vector<std::string> texts{
      Clause{0, Relation::equal, static_cast<Number>(overlaps)}.text({overlapping_buffers})};
  for (const Clause& clause :
       has_function ? clauses_on_number(agreed, all_launches, 0) : std::vector<Clause>())
    texts.push_back(clause.text({all_launches}));
  for (std::uint32_t k = 0; k < job.kernels.size(); ++k) {
    const JobKernel& kernel = job.kernels[k];
    const std::vector<Quantity> quantities =
        launch_quantities(*kernel.definition, *kernel.signature, static_cast<int>(k));
    std::uint32_t dimensions = 0;
    for (const AgreedLaunches& each : agreed) {
      for (const JobLaunch& launch : each.own)
        dimensions = std::max(dimensions, launch.binary.kernel == k ? launch.range.dimensions : 0);
    }
    for (std::size_t i = 0; i < quantities.size(); ++i) {
      const Quantity& quantity = quantities[i];
      std::vector<Clause> clauses;
      if (quantity.kind == Quantity::Kind::addresses) {
        if (const std::uint32_t alignment = alignment_needed_by(*this, k); alignment > 1)
          clauses = {{i, Relation::multiple_of, static_cast<Number>(alignment)}};
      } else if (quantity.kind == Quantity::Kind::buffer) {
        clauses = clauses_on_buffer(*this, quantities, i, !has_function && overlaps == 0);
      } else if (is_bounded(quantity, kernel, dimensions, has_function)) {
        clauses = clauses_on_number(agreed, quantity, i);
      }
      for (const Clause& clause : clauses) texts.push_back(clause.text(quantities));
    }
  }
  return texts;
}

}  // namespace ktune::detail
