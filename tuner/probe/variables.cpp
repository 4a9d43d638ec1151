#include "tuner/probe/variables.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "core/work/capture/capture.hpp"
#include "core/work/source/language.hpp"
#include "tuner/trial/storage.hpp"

namespace ktune::detail {
namespace {

using Relation = Clause::Relation;

/// The greatest integer that the kernel may use as an index, going by the start of its buffers.
Number largest_index(const Job& job) {
  Number largest = 0;
  for (const JobArgument& argument : job.arguments) {
    const Scalar scalar = argument.check.scalar;
    if (argument.storage < 0 || !is_integer(scalar) || !argument.has(Parameter::steers)) continue;
    const std::string_view bytes = std::string_view(job.storages[argument.storage])
                                       .substr(argument.offset, Storage::window_bytes);
    for (std::size_t at = 0; at + size_of(scalar) <= bytes.size(); at += size_of(scalar))
      largest = std::max(largest, read_number(&bytes[at], scalar));
  }
  return largest;
}

/// The axes that the kernel's `range` says this scalar is, as uses.
std::uint16_t axes_named_by(const Job& job, const Quantity& quantity, Number value,
                            const Point& tuned) {
  const Rules& rules = job.definition->rules;
  std::uint16_t axes = 0;
  for (const SizeSource& source : job.size_sources) {
    if (source.parameter != quantity.index || !source.is_bare()) continue;
    for (std::size_t axis = 0; axis < rules.range.size(); ++axis) {
      if (rules.size_named_by(rules.range[axis]) == source.size && tuned[axis] == value)
        axes |= bound_of(axis);
    }
  }
  return axes;
}

/// If there are many, they are taken at even steps from the least to the greatest.
std::vector<Number> values_seen(const Job& job, const Quantity& quantity, Number tuned) {
  constexpr std::size_t most = 12;
  if (job.definition->capture == nullptr) return {};
  std::set<Number> all;
  for (const Values& launch : job.definition->capture->launches) {
    if (const Number value = quantity.in(launch); std::isfinite(value) && value != tuned)
      all.insert(value);
  }
  std::vector<Number> values(all.begin(), all.end());
  for (std::size_t i = 0; all.size() > most && i < most; ++i)
    values[i] = values[i * (all.size() - 1) / (most - 1)];
  values.resize(std::min(values.size(), most));
  return values;
}

}  // namespace

ProbeVariable scalar_variable(const Job& job, const Quantity& quantity, std::size_t place,
                              const Point& tuned, std::uint16_t uses) {
  // The `range` overrides the source, where a loop over tiles may suggest another axis.
  if (const std::uint16_t axes = axes_named_by(job, quantity, tuned[place], tuned); axes != 0) {
    constexpr int any_axis = Parameter::bounds_x | Parameter::bounds_y | Parameter::bounds_z;
    uses = static_cast<std::uint16_t>((uses & ~any_axis) | axes | Parameter::steers);
  }
  ProbeVariable variable{place, tuned[place], uses, is_floating(quantity.scalar)};
  std::tie(variable.least, variable.most) = limits_of(quantity.scalar);
  variable.seen = values_seen(job, quantity, variable.tuned);
  if (variable.is_real) return variable;
  for (std::size_t axis = 0; axis < 3 && variable.axis < 0; ++axis) {
    // A structure's uses are those of all its fields together.
    const bool is_like_range = std::abs(variable.tuned - tuned[axis]) <= tuned[axis] / 8;
    if ((uses & bound_of(axis)) != 0 && variable.tuned > 0 &&
        (!quantity.shares_uses || is_like_range))
      variable.axis = static_cast<int>(axis);
  }
  const bool is_bound = variable.axis >= 0 && (variable.tuned > largest_setting ||
                                               variable.tuned == tuned[variable.axis]);
  variable.is_size =
      is_bound || (variable.has(Parameter::steers) && variable.tuned > largest_setting &&
                   !variable.has(Parameter::shifts));
  if (variable.has(Parameter::steers) && (!variable.has(Parameter::may_be_negative) || is_bound))
    variable.least = std::min<Number>(0, variable.tuned);
  const std::uint16_t multiple = job.arguments[quantity.index].multiple;
  if (!quantity.shares_uses && std::fmod(variable.tuned, multiple) == 0) variable.step = multiple;
  if (variable.has(Parameter::needs_positive) && variable.tuned > 0) variable.least = 1;
  if (variable.has(Parameter::shifts)) {
    variable.least = std::max<Number>(variable.least, 0);
    variable.most = std::max<Number>(variable.tuned, variable.has(Parameter::steers) ? 3 : 7);
  }
  if (variable.has(Parameter::limits_data) && variable.axis < 0)
    variable.least = std::min(variable.tuned, largest_index(job) + 1);
  return variable;
}

Point point_of(const Job& job, const ShapedConfig& shaped,
               const std::vector<Quantity>& quantities) {
  const std::vector<BoundArgument> bound = job.bind(shaped);
  Point point;
  point.reserve(quantities.size());
  for (const Quantity& quantity : quantities) {
    Number& value = point.emplace_back(unknown_number);
    if (quantity.kind == Quantity::Kind::axis)
      value = static_cast<Number>(job.problem.range.value_or(Range())[quantity.index]);
    if (quantity.kind != Quantity::Kind::number) continue;
    const Expression* formula = job.arguments[quantity.index].value_formula;
    const std::string& bytes = bound[quantity.index].value;
    if ((formula == nullptr || !depends_on_configuration(*job.definition, formula->names())) &&
        size_of(quantity.scalar) <= bytes.size())
      value = read_number(bytes.data(), quantity.scalar);
  }
  return point;
}

Values values_at(const Point& point, const std::vector<Quantity>& quantities) {
  Values values;
  for (std::size_t i = 0; i < point.size(); ++i) {
    if (std::isfinite(point[i])) values[quantities[i].name] = quantities[i].value_of(point[i]);
  }
  return values;
}

std::vector<Freedom> freedoms_for(const ProbeVariable& variable,
                                  const std::vector<ProbeVariable>& variables) {
  constexpr std::uint64_t longest_step = 1 << 16;
  const Number tuned = variable.tuned;
  std::vector<Freedom> freedoms(1);
  if (variable.is_real) {
    if (tuned > 0 && tuned != 1) freedoms.push_back({.least = 0});
    return freedoms;
  }
  std::vector<std::uint64_t> steps;
  for (std::uint64_t step = 2; step <= longest_step && step <= tuned; ++step) {
    if (std::fmod(tuned, step) == 0) steps.push_back(step);
  }
  const auto add_with_steps = [&](Freedom freedom) {
    freedoms.push_back(freedom);
    for (const std::uint64_t step : steps) {
      freedom.multiple_of = step;
      freedoms.push_back(freedom);
    }
  };
  for (const Number least : {0, 1, 8}) {
    if (least <= tuned) freedoms.push_back({.least = least});
  }
  add_with_steps({});
  if (tuned >= 1) add_with_steps({.least = 1});
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (variable.has(Parameter::steers) && variables[i].is_size && variables[i].tuned > tuned)
      freedoms.push_back({.below = i});
  }
  for (int most = 4096; most > tuned && most >= 16; most /= 2)
    freedoms.push_back({.most = static_cast<Number>(most)});
  add_with_steps({.most = tuned});
  if (tuned >= 1 && std::has_single_bit(static_cast<std::uint64_t>(tuned)))
    freedoms.push_back({.power_of_two = true});
  add_with_steps({.least = tuned});
  return freedoms;
}

std::vector<Clause> clauses_of(const Region& region, const std::vector<ProbeVariable>& variables,
                               std::size_t i) {
  const Freedom& freedom = region[i];
  const std::size_t subject = variables[i].quantity;
  if (freedom.equal_to && !region[*freedom.equal_to].is_fixed())
    return {{subject, Relation::equal_to_other, 0, variables[*freedom.equal_to].quantity}};
  if (freedom.equal_to || freedom.is_fixed())
    return {{subject, Relation::equal, variables[i].tuned}};
  std::vector<Clause> clauses;
  if (freedom.multiple_of > 1)
    clauses.push_back({subject, Relation::multiple_of, static_cast<Number>(freedom.multiple_of)});
  if (freedom.below)
    clauses.push_back({subject, Relation::below_other, 0, variables[*freedom.below].quantity});
  if (freedom.power_of_two) clauses.push_back({subject, Relation::power_of_two});
  if (std::isfinite(freedom.least)) clauses.push_back({subject, Relation::at_least, freedom.least});
  if (std::isfinite(freedom.most)) clauses.push_back({subject, Relation::at_most, freedom.most});
  return clauses;
}

}  // namespace ktune::detail
