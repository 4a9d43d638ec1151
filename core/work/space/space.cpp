#include "core/work/space/space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_parameters = 256;
constexpr std::size_t most_constraints = 1000;

Signature block_facts(const Signature& all) {
  return {.cooperates = all.cooperates,
          .max_threads = all.max_threads,
          .required_block = all.required_block,
          .names_block = all.names_block,
          .unguarded = all.unguarded,
          .writes_per_block = all.writes_per_block,
          .block = all.block};
}

}  // namespace

Space::Space(DefinitionPtr definition, std::uint32_t dimensions, const Limits& limits,
             const Signature& signature, const Resources& resources)
    : definition_(std::move(definition)),
      limits_(limits),
      listed_(definition_->options.tune),
      blocks_(1),
      signature_(block_facts(signature)),
      needs_(signature, open_axes(*definition_)) {
  if (listed_.size() > most_parameters || definition_->rules.where.size() > most_constraints) {
    throw InputError(fmt::format("{}: a kernel may have at most {} parameters and {} constraints",
                                 definition_->place, most_parameters, most_constraints));
  }
  const auto listed = [this](std::string_view name) {
    return std::ranges::find(listed_, name, &Choice::name);
  };
  const bool sweeps = definition_->options.dialect == Dialect::ktune;
  // A carve-out overrides the cache configuration.
  if (sweeps && limits.has_cache_config && listed(cache_config_name) == listed_.end() &&
      listed(carveout_name) == listed_.end()) {
    Choice& choice = listed_.emplace_back(Choice{std::string(cache_config_name)});
    for (const std::string_view name : cache_configs) choice.values.emplace_back(std::string(name));
  }
  for (const auto& [name, value] : definition_->options.defaults) {
    if (const auto choice = listed(name); choice != listed_.end()) add_once(choice->values, value);
  }
  if (!limits.has_cache_config && listed(cache_config_name) != listed_.end()) {
    // Where it is a macro it changes the code, and so still matters.
    if (!definition_->mentions.cache_config) listed_.erase(listed(cache_config_name));
  }
  if (!limits.has_carveout && listed(carveout_name) != listed_.end())
    listed_.erase(listed(carveout_name));

  has_one_binary_ = !detail::contains(definition_->mentions.block, true) &&
                    std::ranges::all_of(listed_, is_built_in_parameter, &Choice::name) &&
                    std::ranges::none_of(listed_, is_compiler_setting, &Choice::name);
  if (!is_plain(definition_->language) && definition_->rules.block.empty())
    add_blocks(dimensions, resources);
}

bool Space::Tie::holds(const Values& config) const {
  const auto value = std::ranges::find(parameter.values, config.at(parameter.name));
  return value != parameter.values.end() &&
         sizes[value - parameter.values.begin()] == config.at(axis);
}

void Space::add_ties(const std::vector<Choice>& parameters,
                     std::vector<Condition>& conditions) const {
  const auto index_of = [&](const std::string& name) {
    return static_cast<std::size_t>(std::ranges::find(parameters, name, &Choice::name) -
                                    parameters.begin());
  };
  for (const Tie& tie : ties_) {
    const std::size_t a = index_of(tie.axis);
    const std::size_t b = index_of(tie.parameter.name);
    conditions.push_back({{a, b}, [&, a, b](ConfigList::Position position) {
                            return tie.holds(
                                {{tie.axis, parameters[a].values[position[a]]},
                                 {tie.parameter.name, parameters[b].values[position[b]]}});
                          }});
  }
}

Listing Space::list(const Problem& problem, const ListingOptions& options) const {
  std::vector<Choice> parameters;
  const std::vector<Values> blocks = blocks_for(problem, options.wanted);
  Condition is_swept;
  for (const auto& [axis, preferred] : blocks_.front()) {
    is_swept.parameters.push_back(parameters.size());
    Choice& choice = parameters.emplace_back(Choice{axis});
    for (const Values& block : blocks) add_once(choice.values, block.at(axis));
  }
  is_swept.holds = [&, axes = parameters.size()](ConfigList::Position position) {
    Values block;
    for (std::size_t i = 0; i < axes; ++i)
      block[parameters[i].name] = parameters[i].values[position[i]];
    return detail::contains(blocks, block);
  };
  parameters.insert(parameters.end(), listed_.begin(), listed_.end());
  std::vector<Condition> conditions =
      conditions_for(*definition_, parameters, problem, limits_,
                     has_one_binary_ && !needs_.is_doubtful ? &signature_ : nullptr);
  add_ties(parameters, conditions);
  conditions.insert(conditions.begin(), is_swept);
  return list_valid(definition_->label(), parameters, conditions, options);
}

double Space::combinations() const {
  auto count = static_cast<double>(blocks_.size());
  for (const Choice& choice : listed_) count *= static_cast<double>(choice.values.size());
  return count;
}

bool Space::decides_binaries_alone() const {
  return std::ranges::none_of(blocks_.front(), [&](const auto& axis) {
    const bool is_macro = definition_->mentions.block.at(axis.first.back() - 'x');
    return is_macro && definition_->options.dialect == Dialect::ktune;
  });
}

bool Space::contains(const Values& config) const {
  Values block = config;
  for (const Choice& choice : listed_) {
    const auto value = block.extract(choice.name);
    if (!value || !detail::contains(choice.values, value.mapped())) return false;
  }
  return (detail::contains(blocks_, block) || is_fitted_block(block)) &&
         std::ranges::all_of(ties_, [&](const Tie& tie) { return tie.holds(config); });
}

bool Space::offers(const std::string& name, const Value& value) const {
  const auto choice = std::ranges::find(listed_, name, &Choice::name);
  if (choice != listed_.end()) return detail::contains(choice->values, value);
  return std::ranges::any_of(blocks_, [&](const Values& block) {
    return block.contains(name) && block.at(name) == value;
  });
}

Digest Space::digest() const {
  Writer writer;
  writer(blocks_, definition_->options.defaults, definition_->options.exact);
  for (const Choice& choice : listed_) writer(choice.name, choice.values);
  for (const Expression& constraint : definition_->rules.where) writer(constraint.text());
  writer(definition_->options.reference);
  for (const ArgumentOptions& each : definition_->options.args) {
    if (each.compare != Compare::each || each.rtol || each.atol)
      writer(each.name, each.compare, each.rtol, each.atol);
  }
  return hash_bytes(writer.take());
}

}  // namespace ktune::detail
