#include "core/work/space/conditions.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/work/space/blocks.hpp"

namespace ktune::detail {
namespace {

std::optional<std::size_t> index_in(const std::vector<Choice>& parameters, std::string_view name) {
  const auto found = std::ranges::find(parameters, name, &Choice::name);
  if (found == parameters.end()) return std::nullopt;
  return found - parameters.begin();
}

/// A constraint that needs only parameters and constants, and so no shape.
class PlainConstraint : Scope {
 public:
  struct Name {
    std::string_view name;
    const Choice* choice = nullptr;  ///< Null for a constant.
    std::size_t parameter = 0;
    Value constant;
    std::optional<Bounds> bounds;  ///< Of all its values.
  };

  PlainConstraint(const Expression& expression, std::vector<Name> names)
      : expression_(&expression), names_(std::move(names)) {}

  bool operator()(ConfigList::Position position) {
    position_ = position;
    return expression_->holds(*this);
  }

  bool operator()(ConfigList::Position position, std::span<const std::size_t> given) const {
    return expression_->may_hold([&](std::string_view wanted) {
      const Name& found = *std::ranges::find(names_, wanted, &Name::name);
      if (found.choice == nullptr || !contains(given, found.parameter)) return found.bounds;
      return bounds_of({&found.choice->values[position[found.parameter]], 1});
    });
  }

 private:
  const Value* find(std::string_view wanted) const override {
    const Name& found = *std::ranges::find(names_, wanted, &Name::name);
    return found.choice == nullptr ? &found.constant
                                   : &found.choice->values[position_[found.parameter]];
  }

  const Expression* expression_;
  std::vector<Name> names_;
  ConfigList::Position position_;
};

std::optional<Condition> as_plain(const Expression& constraint,
                                  const std::vector<Choice>& parameters,
                                  const Bindings& constants) {
  Condition condition;
  std::vector<PlainConstraint::Name> names;
  for (const std::string& name : constraint.names()) {
    if (const auto parameter = index_in(parameters, name)) {
      names.push_back({name,
                       &parameters[*parameter],
                       *parameter,
                       {},
                       bounds_of(parameters[*parameter].values)});
      condition.parameters.push_back(*parameter);
    } else if (const Value* constant = constants.find(name)) {
      names.push_back({.name = name, .constant = *constant, .bounds = bounds_of({constant, 1})});
    } else {
      return std::nullopt;
    }
  }
  const PlainConstraint plain(constraint, std::move(names));
  condition.holds = plain;
  condition.may_hold = plain;
  return condition;
}

}  // namespace

std::vector<Condition> conditions_for(const Definition& definition,
                                      const std::vector<Choice>& parameters, const Problem& problem,
                                      const Limits& limits, const Signature* of_all) {
  const Rules& rules = definition.rules;
  std::vector<std::size_t> shaping;
  const auto shapes = [&](std::string_view name) {
    if (const auto parameter = index_in(parameters, name)) add_once(shaping, *parameter);
  };
  const auto all_shape = [&](const Expression& expression) {
    std::ranges::for_each(expression.names(), shapes);
  };
  std::ranges::for_each(block_names, shapes);
  for (const auto* formulas : {&rules.block, &rules.per_thread, &rules.grid, &rules.cluster})
    std::ranges::for_each(*formulas, all_shape);
  if (rules.shared) all_shape(*rules.shared);
  if (rules.overlap) all_shape(*rules.overlap);

  std::vector<Condition> conditions;
  const Values no_config;
  const Bindings constants(definition, no_config, problem);
  for (const Expression& constraint : rules.where) {
    // Left out of a configuration, this one would read as PREFER_NONE rather than as unknown.
    if (contains(constraint.names(), cache_config_name)) shapes(cache_config_name);
    if (auto plain = as_plain(constraint, parameters, constants)) {
      conditions.push_back(std::move(*plain));
    } else {
      all_shape(constraint);
    }
  }
  conditions.push_back(
      {shaping, [&, of_all, shaping, config = Values()](ConfigList::Position position) mutable {
         for (const std::size_t i : shaping)
           config[parameters[i].name] = parameters[i].values[position[i]];
         Shape shape;
         return !lay_out(definition, config, problem, limits, shape) &&
                (of_all == nullptr || !check_source(shape, *of_all));
       }});
  return conditions;
}

}  // namespace ktune::detail
