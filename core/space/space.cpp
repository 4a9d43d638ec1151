#include "core/space/space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/source/language.hpp"
#include "core/space/conditions.hpp"

namespace ktune::detail {
namespace {

constexpr std::uint64_t most_default_steps = 4'000'000;
constexpr std::size_t most_parameters = 256;
constexpr std::size_t most_constraints = 1000;

/// 256, 16x16 or 8x8x4, shrunk to what is allowed.
Block preferred_block(std::uint32_t dimensions, const Limits& limits, std::uint64_t max_threads) {
  Block block = dimensions == 1   ? Block(std::min<std::uint64_t>(256, max_threads))
                : dimensions == 2 ? Block(16, 16)
                                  : Block(8, 8, 4);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    block[axis] = std::min<std::uint64_t>(block[axis], limits.max_block[axis]);
  }
  while (block.total() > max_threads) {
    const std::uint64_t largest = std::max({block.x, block.y, block.z});
    (block.z == largest ? block.z : block.y == largest ? block.y : block.x) /= 2;
  }
  return block;
}

/// Orders blocks as stand-ins for the preferred one: the nearest first, and of two equally near,
/// the smaller.
double remoteness(const Block& block, const Block& preferred) {
  double distance = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double steps =
        std::log2(static_cast<double>(block[axis]) / static_cast<double>(preferred[axis]));
    distance += steps > 0 ? 1.01 * steps : -steps;
  }
  return distance;
}

}  // namespace

Space::Space(DefinitionPtr definition, std::uint32_t dimensions, const Limits& limits,
             const Signature& signature, const Resources& resources)
    : definition_(std::move(definition)),
      limits_(limits),
      listed_(definition_->options.tune),
      blocks_(1) {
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

  if (!is_plain(definition_->language) && definition_->rules.block.empty())
    add_blocks(dimensions, signature, resources);
}

void Space::add_blocks(std::uint32_t dimensions, const Signature& signature,
                       const Resources& resources) {
  // Attributes that follow the block macros say nothing of another configuration.
  const bool follows_macros = detail::contains(signature.names_block, true);
  std::uint64_t max_threads = limits_.max_threads;
  for (const std::int64_t most : {resources.max_threads, std::int64_t{signature.max_threads}}) {
    if (!follows_macros && most > 0) max_threads = std::min<std::uint64_t>(max_threads, most);
  }
  // Kernel Tuner sweeps only what is listed, and its block is 256x1x1 otherwise.
  const bool sweeps = definition_->options.dialect == Dialect::ktune;
  Block preferred = preferred_block(sweeps ? dimensions : 1, limits_, max_threads);
  const bool required = !follows_macros && signature.required_block[0] != 0;

  std::vector<std::size_t> unlisted;
  std::vector<std::size_t> swept;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::string_view name = block_names[axis];
    if (required) preferred[axis] = signature.required_block[axis];
    const auto chosen = definition_->options.defaults.find(name);
    if (chosen != definition_->options.defaults.end()) preferred[axis] = chosen->second.integer();
    if (std::ranges::find(listed_, name, &Choice::name) != listed_.end()) continue;
    if (axis >= dimensions && preferred[axis] == 1) continue;
    unlisted.push_back(axis);
    if (sweeps && !required && axis < dimensions &&
        (!signature.cooperates || signature.names_block[axis])) {
      swept.push_back(axis);
    }
  }
  if (required) {
    note_ = "the block is not swept: the kernel requires one size";
  } else if (sweeps && swept.empty() && unlisted.size() >= dimensions) {
    note_ =
        "the block is not swept: the kernel's threads cooperate, and it does not name "
        "block_size_x. List the sizes that it is written for under `tune`";
  }

  // Another binary may allow more, as its registers or launch bounds differ.
  const bool one_binary = !detail::contains(definition_->mentions.block, true) &&
                          std::ranges::all_of(listed_, is_built_in_parameter, &Choice::name) &&
                          std::ranges::none_of(listed_, is_compiler_setting, &Choice::name);
  if (!one_binary) max_threads = limits_.max_threads;
  std::vector<Block> blocks{preferred};
  for (const std::size_t axis : swept) {
    const std::uint64_t most = std::min<std::uint64_t>(limits_.max_block[axis], max_threads);
    for (Block block : std::vector(blocks)) {
      for (block[axis] = 1; block[axis] <= most; block[axis] *= 2) add_once(blocks, block);
    }
  }
  std::ranges::stable_sort(blocks, {},
                           [&](const Block& block) { return remoteness(block, preferred); });
  blocks_.clear();
  for (const Block& block : blocks) {
    Values values;
    std::uint64_t threads = 1;
    for (const std::size_t axis : unlisted) {
      values[std::string(block_names[axis])] = block[axis];
      threads *= block[axis];
    }
    if (blocks_.empty() || threads <= max_threads) blocks_.push_back(std::move(values));
  }
}

std::vector<Values> Space::defaults(std::size_t most) const {
  const Values& chosen = definition_->options.defaults;
  std::vector<Choice> choices = listed_;
  for (Choice& choice : choices) {
    if (chosen.contains(choice.name)) choice.values = {chosen.at(choice.name)};
  }
  std::vector<Values> blocks = blocks_;
  std::erase_if(blocks, [&](const Values& block) {
    return std::ranges::any_of(block, [&](const auto& axis) {
      return chosen.contains(axis.first) && chosen.at(axis.first) != axis.second;
    });
  });

  // Nearly always the very first will do, and a cache hit should not pay for more.
  Values first = blocks.front();
  for (const Choice& choice : choices) first[choice.name] = choice.values.front();
  const Problem no_size;
  Shape shape;
  const std::optional<Misfit> misfit = lay_out(*definition_, first, no_size, limits_, shape);
  if (!misfit && most == 1) return {first};

  std::vector<Values> found;
  bool searched_all = true;
  for (std::size_t i = 0; i < blocks.size() && found.size() < most; ++i) {
    Points points{choices};
    for (const auto& [axis, extent] : blocks[i])
      points.parameters.insert(points.parameters.begin(), {axis, {extent}});
    const auto conditions = conditions_for(*definition_, points.parameters, no_size, limits_);
    const auto add = [&](Points::Position position) {
      points.add(position.first(points.parameters.size()));
      found.push_back(points.config(points.count - 1));
      return found.size() < most;
    };
    const std::uint64_t steps = most_default_steps / blocks.size();
    if (Enumerator(points.parameters, conditions, Enumerator::Order::listed).walk(add, steps) ||
        points.count > 0)
      continue;
    searched_all = false;
    Enumerator roaming(points.parameters, conditions, Enumerator::Order::quickest);
    std::mt19937_64 random(0);  // NOLINT(bugprone-random-generator-seed): every run must agree.
    for (int start = 0; start < 1000 && points.count == 0; ++start)
      roaming.walk(add, std::max<std::uint64_t>(steps / 1000, 1000), &random);
  }
  if (found.empty() && misfit) {
    throw InputError(
        fmt::format("{} has no valid default configuration{}: with {}, {}", definition_->label(),
                    searched_all ? "" : " that a search could find, so give one as `default`",
                    to_string(first), misfit->explain(shape)));
  }
  return found;
}

Listing Space::list(const Problem& problem, std::uint64_t seed,
                    const std::vector<Values>& wanted) const {
  std::vector<Choice> parameters;
  Condition is_swept;
  for (const auto& [axis, preferred] : blocks_.front()) {
    is_swept.parameters.push_back(parameters.size());
    Choice& choice = parameters.emplace_back(Choice{axis});
    for (const Values& block : blocks_) add_once(choice.values, block.at(axis));
  }
  is_swept.holds = [&, axes = parameters.size()](Points::Position position) {
    Values block;
    for (std::size_t i = 0; i < axes; ++i)
      block[parameters[i].name] = parameters[i].values[position[i]];
    return detail::contains(blocks_, block);
  };
  parameters.insert(parameters.end(), listed_.begin(), listed_.end());
  std::vector<Condition> conditions = conditions_for(*definition_, parameters, problem, limits_);
  conditions.insert(conditions.begin(), is_swept);
  return list_valid(parameters, conditions, seed, wanted);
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
  return detail::contains(blocks_, block);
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
