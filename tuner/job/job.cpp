#include "tuner/job/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/work/source/language.hpp"
#include "tuner/elements.hpp"
#include "tuner/job/arguments.hpp"

namespace ktune::detail {
namespace {

using Kind = Parameter::Kind;

std::uint64_t bytes_for(const JobArgument& argument, const Bindings& bindings) {
  std::uint64_t bytes = 0;
  if (__builtin_mul_overflow(bindings.count(*argument.count_formula), argument.type.size, &bytes)) {
    throw InputError("its length is beyond any memory");
  }
  return bytes;
}

}  // namespace

std::uint64_t most_bytes(const Job& job, const JobArgument& argument,
                         const ShapedConfigs& configs) {
  const bool varies = depends_on_configuration(*job.definition, *argument.count_formula);
  std::uint64_t most = 0;
  for (std::size_t i = 0; i < (varies ? configs.count : 1); ++i) {
    const ShapedConfig shaped = configs.at(i);
    const Bindings bindings(*job.definition, shaped.config, job.problem, shaped.shape);
    most = std::max(most, bytes_for(argument, bindings));
  }
  return most;
}

JobArgument describe_argument(const Definition& definition, const Signature& signature,
                              std::size_t index, int listed) {
  const Parameter& parameter = signature.parameters[index];
  JobArgument argument{
      {.name = parameter.name, .kind = parameter.kind, .read_only = parameter.read_only},
      parameter.type,
      definition.place};
  if (parameter.kind == Kind::handle) {
    throw InputError(fmt::format("{}: cannot copy the {} {} to tune or run it", definition.label(),
                                 parameter.spelling, parameter.name));
  }
  argument.uses = parameter.uses;
  argument.check = {.scalar = parameter.type.scalar, .in_place = argument.has(Parameter::reads)};
  if (parameter.kind == Kind::buffer && parameter.type.scalar == Scalar::other &&
      parameter.layout < signature.layouts.size()) {
    argument.fields = leaves_of(signature, signature.layouts[parameter.layout].element);
    argument.check.scalar = common_scalar(argument.fields);
  }
  argument.multiple = parameter.multiple;
  // A counter that gives out places would soon give those beyond its buffer.
  constexpr int counts_places = Parameter::reads | Parameter::writes | Parameter::steers;
  argument.reset_each_launch = parameter.kind == Kind::buffer && !parameter.read_only &&
                               is_integer(parameter.type.scalar) &&
                               (parameter.uses & counts_places) == counts_places &&
                               (parameter.uses & Parameter::unknown_use) != Parameter::unknown_use;
  if (listed < 0) return argument;
  const ArgumentOptions& options = definition.options.args[listed];
  const ArgumentRule& rule = definition.rules.args[listed];
  if (!options.place.empty()) argument.place = options.place;
  if (const std::optional<Type> type = type_named(options.type)) {
    argument.type = *type;
    argument.check.scalar = type->scalar;
    argument.fields.clear();
  }
  argument.check = {argument.check.scalar, options.compare, options.rtol, options.atol,
                    argument.check.in_place};
  argument.reset_each_launch = argument.reset_each_launch || options.reset_each_launch;
  if (rule.value) argument.value_formula = &*rule.value;
  if (rule.count) argument.count_formula = &*rule.count;
  if (rule.local) argument.count_formula = &*rule.local;
  argument.length_follows_configuration =
      rule.count && depends_on_configuration(definition, *rule.count);
  about(argument, [&] {
    if (argument.count_formula != nullptr && argument.type.size == 0) {
      throw InputError(fmt::format("the elements of \"{}\" have no known size; give `type`",
                                   parameter.spelling));
    }
  });
  return argument;
}

std::vector<BoundArgument> Job::bind(const ShapedConfig& shaped, const Problem& size) const {
  const Bindings bindings(*definition, shaped.config, size, shaped.shape);
  std::vector<BoundArgument> bound(arguments.begin(), arguments.end());
  for (std::size_t i = 0; i < bound.size(); ++i) {
    const JobArgument& argument = arguments[i];
    about(argument, [&] {
      if (argument.value_formula != nullptr) {
        bound[i].value = to_bytes(argument.value_formula->evaluate(bindings), argument.type.scalar);
      }
      if (argument.count_formula != nullptr) {
        const std::uint64_t least = argument.kind == Kind::local ? argument.bytes : 0;
        bound[i].bytes = std::max(least, bytes_for(argument, bindings));
      }
    });
  }
  return bound;
}

bool Job::has_expected_results() const {
  return std::ranges::any_of(arguments,
                             [](const JobArgument& a) { return a.expected.has_value(); });
}

double Job::work(const ShapedConfig& shaped) const {
  const std::optional<Expression>& formula = definition->rules.work;
  if (!formula) return 1;
  const double amount =
      formula->evaluate(Bindings(*definition, shaped.config, problem, shaped.shape)).real();
  if (amount > 0) return amount;
  throw InputError(fmt::format("{}: `work` must be above 0, and is {}", formula->place(), amount));
}

bool depends_on_configuration(const Definition& definition, const Expression& expression) {
  const std::vector<Choice>& tune = definition.options.tune;
  return std::ranges::any_of(expression.names(), [&](const std::string& name) {
    return is_built_in_parameter(name) || contains(grid_names, name) ||
           std::ranges::find(tune, name, &Choice::name) != tune.end();
  });
}

}  // namespace ktune::detail
