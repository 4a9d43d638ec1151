#include "jit/launch/counts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "compile/argument_options.hpp"
#include "core/work/source/language.hpp"
#include "jit/arguments/arguments.hpp"
#include "tuner/job/job.hpp"
#include "tuner/step/step_calls.hpp"

namespace ktune::detail {
namespace {

constexpr std::int64_t no_number = IntegerProgram::unknown;
static_assert(no_number == Problem::unknown);

}  // namespace

Counts::Counts(const ArgumentTrees& trees)
    : definition_(trees.definition()),
      parameters_(trees.parameters()),
      strides_by_grid_(trees.signature().reads_grid_size && trees.signature().is_analysed &&
                       !contains(trees.signature().unguarded, true)) {
  const Definition& definition = definition_;
  const Rules& rules = definition.rules;
  if (std::ranges::none_of(rules.args, [](const auto& rule) { return rule.count.has_value(); }))
    return;
  input_names_ = rules.sizes;
  input_names_.resize(max_named_sizes);
  input_names_.insert(input_names_.end(), range_names.begin(), range_names.end());
  sources_ = size_sources(definition, trees.signature());
  range_.reserve(rules.range.size());
  for (std::size_t axis = 0; axis < rules.range.size(); ++axis) {
    range_.push_back(compile(rules.range[axis]));
    if (const auto size = rules.size_named_by(rules.range[axis]))
      range_sizes_.emplace_back(axis, *size);
  }

  const auto is_input = [&](const std::string& name) { return contains(input_names_, name); };
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    const FlatParameter& parameter = parameters_[i];
    const ArgumentRule none;
    const ArgumentRule& rule = parameter.listed < 0 ? none : rules.args[parameter.listed];
    if (rule.count && parameter.kind == Parameter::Kind::buffer &&
        !depends_on_configuration(definition, rule.count->names())) {
      const Type element =
          type_named(definition.options.args[parameter.listed].type).value_or(Type());
      counts_.push_back({i, compile(*rule.count), element.size,
                         std::ranges::any_of(rule.count->names(), is_input)});
    }
    if (parameter.kind != Parameter::Kind::value || (parameter.uses & steering_uses) == 0) continue;
    if (rule.value) {
      if (!depends_on_configuration(definition, rule.value->names()))
        steering_.push_back({i, compile(*rule.value)});
    } else if (const auto size = std::ranges::find(rules.sizes, parameter.own_name());
               size != rules.sizes.end()) {
      steering_.push_back({i, std::nullopt, static_cast<std::size_t>(size - rules.sizes.begin())});
    }
  }
}

Counts::Number Counts::compile(const Expression& expression) const {
  const Values no_config;
  const Problem no_problem;
  return {&expression, IntegerProgram::compile(expression, input_names_,
                                               Bindings(definition_, no_config, no_problem))};
}

std::int64_t Counts::evaluate(const Number& number, const Inputs& inputs) const {
  if (number.program) [[likely]]
    return number.program->run(inputs.data());
  Problem problem;
  std::copy_n(inputs.begin(), max_named_sizes, problem.sizes.begin());
  if (const auto* range = &inputs[max_named_sizes]; range[0] >= 0 && range[1] >= 0 && range[2] >= 0)
    problem.range = Range(range[0], range[1], range[2]);
  const Values no_config;
  const Bindings bindings(definition_, no_config, problem);
  if (!bindings.can_evaluate(*number.expression)) return no_number;
  try {
    return number.expression->integer(bindings);
  } catch (const InputError&) {
    return no_number;  // The manifest has no launch at this size: "n / 2" for an odd n.
  }
}

Counts::Inputs Counts::inputs_of(const Launch& shape, Arguments arguments,
                                 const Problem* planned) const {
  Inputs inputs;
  inputs.fill(no_number);
  if (!shape.explicit_block) {
    for (std::size_t axis = 0; axis < 3; ++axis)
      inputs[max_named_sizes + axis] = static_cast<std::int64_t>(shape.range[axis]);
    for (const auto& [axis, size] : range_sizes_) inputs[size] = inputs[max_named_sizes + axis];
  }
  if (planned != nullptr) std::ranges::copy(planned->sizes, inputs.begin());
  for (const SizeSource& source : sources_) {
    if (const auto size = size_in(arguments, source)) inputs[source.size] = *size;
  }
  return inputs;
}

bool Counts::has_manifest_range(const Launch& shape, const Inputs& inputs) const {
  if (is_plain(definition_.language)) return true;
  for (std::size_t axis = 0; axis < range_.size(); ++axis) {
    const std::int64_t items = evaluate(range_[axis], inputs);
    const std::uint64_t given =
        shape.explicit_block ? shape.grid[axis] * shape.block[axis] : shape.range[axis];
    // A loop that strides by the grid does all the work with any range.
    if (items < 0 || (std::cmp_less(given, items) && !strides_by_grid_)) return false;
  }
  return true;
}

bool Counts::has_manifest_scalars(Arguments arguments, const Inputs& inputs) const {
  return std::ranges::all_of(steering_, [&](const Steering& scalar) {
    const std::optional<std::int64_t> given = integer_in(arguments[scalar.parameter]);
    if (!given) return true;
    if (!scalar.value) return *given == inputs[scalar.size];
    return *given == evaluate(*scalar.value, inputs);
  });
}

bool Counts::has_listed_size(const Launch& shape, const Inputs& inputs) const {
  const std::vector<std::string>& names = definition_.rules.sizes;
  if (names.empty()) {
    return !range_.empty() || is_plain(definition_.language) ||
           (!shape.explicit_block && shape.range.total() == 1);
  }
  return std::ranges::any_of(definition_.options.sizes, [&](const Values& listed) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (listed.at(names[i]).integer() != inputs[i]) return false;
    }
    return true;
  });
}

void Counts::check(const Build& build, const Launch& shape, Arguments arguments,
                   const Problem* planned) const {
  const Inputs inputs = inputs_of(shape, arguments, planned);
  for (const Count& count : counts_) {
    const Argument& argument = arguments[count.parameter];
    // An empty array may have no address, and is still told from a null pointer by its type.
    const bool is_null =
        argument.data == nullptr && argument.type.size == 0 && argument.owner == nullptr;
    const bool is_own =
        count.parameter < build.types.size() && !parameters_[count.parameter].has_recipe;
    const Parameter& parameter =
        is_own ? build.kernel->signature.parameters[count.parameter] : parameters_[count.parameter];
    if (argument.kind != Parameter::Kind::buffer) continue;
    if (is_null && (parameter.uses & (Parameter::is_required | Parameter::is_optional)) !=
                       Parameter::is_required)
      continue;
    const std::uint64_t given = is_null ? 0 : argument.bytes;
    if (given == Argument::unknown_length) continue;
    const std::int64_t needed = evaluate(count.elements, inputs);
    const std::uint64_t each = count.element_bytes != 0 ? count.element_bytes
                               : is_own                 ? build.types[count.parameter].size
                                                        : parameter.type.size;
    std::uint64_t bytes = 0;
    if (needed <= 0 || (!__builtin_mul_overflow(needed, each, &bytes) && bytes <= given))
        [[likely]] {
      continue;
    }
    if (!has_manifest_range(shape, inputs) || !has_manifest_scalars(arguments, inputs)) return;
    if (!count.names_size && !has_listed_size(shape, inputs)) continue;
    const Expression& formula = *count.elements.expression;
    throw InputError(fmt::format(
        "{}: argument {}, \"{}\", has {} elements, but this launch needs {} (count = \"{}\", {}). "
        "Pass a longer array, or correct the count",
        definition_.label(), parameters_[count.parameter].place.parameter_of(count.parameter) + 1,
        parameter.name, given / each, needed, formula.text(), formula.place()));
  }
}

}  // namespace ktune::detail
