#include "compile/own_values.hpp"

#include <ktune/detail/single.hpp>

#include "base/text.hpp"
#include "compile/kernel_builds.hpp"

namespace ktune::detail {
namespace {

/// The listed value that stands for the source's own, or else one of the same kind as the others.
std::optional<Value> as_choice(const OwnValue& own, const std::vector<Value>& listed) {
  const auto is_text = [](const Value& value) {
    return std::holds_alternative<std::string>(value.variant()) && !single_in(value);
  };
  for (const Value& value : listed) {
    if (own.number && value == single_value(static_cast<float>(own.number->real()))) return value;
    if (value.text() == own.text ||
        (own.number && !is_text(value) && value.real() == own.number->real()))
      return value;
  }
  if (std::ranges::any_of(listed, is_text) && !own.text.empty()) return Value(own.text);
  return own.number;
}

}  // namespace

DefinitionPtr with_own_values(Resolver& resolver, const DefinitionPtr& definition,
                              const Destination& destination, Purpose purpose) {
  if (definition->asked_of_source.empty() || definition->as_listed) return definition;
  Values values;
  for (const auto& [name, own] :
       resolver.own_values(*definition, first_macros(definition, destination.limits()),
                           destination.targets, purpose)) {
    const auto choice = std::ranges::find(definition->options.tune, name, &Choice::name);
    const std::optional<Value> value = as_choice(
        own, choice == definition->options.tune.end() ? std::vector<Value>() : choice->values);
    const auto* whole = value ? std::get_if<std::int64_t>(&value->variant()) : nullptr;
    if (value && (!contains(block_names, name) || (whole != nullptr && *whole > 0)))
      values[name] = *value;
  }
  return with_own_values(definition, values);
}

DefinitionPtr with_own_values(const DefinitionPtr& definition, const Values& values) {
  if (definition->asked_of_source.empty() || definition->as_listed) return definition;
  KernelSpec spec = *definition;
  for (const auto& [name, value] : values) {
    const auto choice = std::ranges::find(spec.options.tune, name, &Choice::name);
    if (choice == spec.options.tune.end()) {
      spec.options.defaults[name] = value;  // An axis of the block.
    } else {
      std::erase(choice->values, value);
      choice->values.insert(choice->values.begin(), value);
    }
  }
  auto changed = std::make_shared<Definition>(*define(std::move(spec)));
  changed->as_listed = definition;
  changed->own_values = values;
  return changed;
}

}  // namespace ktune::detail
