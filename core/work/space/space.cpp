#include "core/work/space/space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

constexpr std::uint64_t most_default_steps = 4'000'000;
constexpr Seconds most_default_time{20};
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

Block block_in(const Values& config) {
  Block block;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (const auto size = config.find(block_names[axis]); size != config.end())
      block[axis] = size->second.integer();
  }
  return block;
}

/// The block's sizes along the axes that `like` has.
Values as_values(const Block& block, Values like) {
  for (auto& [name, size] : like) size = block[name.back() - 'x'];
  return like;
}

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

void Space::explain_unswept(bool is_required, std::uint32_t dimensions) {
  bool is_shown = true;
  for (std::size_t axis = 0; axis < dimensions; ++axis)
    is_shown = is_shown && (needs_.fixes(axis) || needs_.fixes(3));
  note_ = is_required ? "the block is not swept: the kernel requires one size"
          : is_shown || !signature_.cooperates
              ? "the block is not swept: the kernel's source is written for one size"
              : "the block is not swept: the kernel's threads cooperate, and it does not name "
                "block_size_x. List the sizes that it is written for under `tune`";
}

void Space::add_blocks(std::uint32_t dimensions, const Resources& resources) {
  const Signature& signature = signature_;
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
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto chosen = definition_->options.defaults.find(block_names[axis]);
    const auto listed = std::ranges::find(listed_, block_names[axis], &Choice::name);
    if (required) preferred[axis] = signature.required_block[axis];
    if (listed != listed_.end() && !listed->values.empty() && signature.block != BlockNeeds())
      preferred[axis] = listed->values.front().integer();
    if (chosen != definition_->options.defaults.end()) preferred[axis] = chosen->second.integer();
  }
  usual_ = preferred;
  if (!required && signature.block != BlockNeeds()) preferred = suiting_block(preferred, needs_);
  // A `default` vouches for its own block, and not for the others of the sweep.
  std::array<bool, 3> is_unlisted{};
  for (std::size_t axis = 0; axis < 3; ++axis)
    is_unlisted[axis] =
        std::ranges::find(listed_, block_names[axis], &Choice::name) == listed_.end();
  const OpenNeeds of_sweep(signature, {is_unlisted, open_axes(*definition_).grid_sizes_argument});

  std::vector<std::size_t> unlisted;
  std::vector<std::size_t> swept;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (!is_unlisted[axis] || (axis >= dimensions && preferred[axis] == 1)) continue;
    unlisted.push_back(axis);
    if (sweeps && !required && axis < dimensions && !of_sweep.fixes(axis) &&
        !of_sweep.is_doubtful && (!signature.cooperates || signature.names_block[axis])) {
      swept.push_back(axis);
    }
  }
  if (required || (sweeps && swept.empty() && unlisted.size() >= dimensions))
    explain_unswept(required, dimensions);

  most_threads_ = max_threads;
  // Another binary may allow more, as its registers or launch bounds differ.
  if (!has_one_binary_) max_threads = limits_.max_threads;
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
    if (blocks_.empty() || (threads <= max_threads && !of_sweep.check(block)))
      blocks_.push_back(std::move(values));
  }
}

void Space::follow_parameters(const SignatureOf& signature_of) {
  const bool is_shown =
      std::ranges::any_of(needs_.most, [](std::uint32_t most) { return most > 1; });
  if (!is_shown || has_one_binary_) return;
  const Values first = defaults(1).front();
  const Block own = block_in(first);
  for (const Choice& choice : listed_) {
    if (is_built_in_parameter(choice.name)) continue;
    std::vector<Block> blocks;
    blocks.reserve(choice.values.size());
    for (const Value& value : choice.values) {
      Values config = first;
      config[choice.name] = value;
      const std::optional<Signature> other = config == first ? std::nullopt : signature_of(config);
      blocks.push_back(other ? suiting_block(usual_, OpenNeeds(*other, open_axes(*definition_)))
                             : own);
      // One that makes no difference at its first try is taken to make none.
      if (other && other->block == signature_.block &&
          std::ranges::count(blocks, own) == std::ssize(blocks))
        break;
    }
    blocks.resize(choice.values.size(), own);
    for (const auto& [name, size] : Values(blocks_.front())) {
      const auto axis = static_cast<std::size_t>(name.back() - 'x');
      const auto is_own = [&](const Block& block) { return block[axis] == own[axis]; };
      if (std::ranges::all_of(blocks, is_own) || std::ranges::count(ties_, name, &Tie::axis) != 0 ||
          !std::ranges::all_of(blocks_, is_own, block_in))
        continue;
      Tie& tie = ties_.emplace_back(Tie{name, choice});
      const std::vector<Values> before = blocks_;
      tie.sizes.reserve(blocks.size());
      for (const Block& block : blocks) {
        tie.sizes.emplace_back(block[axis]);
        for (Values each : before) {
          each[name] = block[axis];
          add_once(blocks_, each);
        }
      }
      note_ = fmt::format("the block follows {}, as the kernel's source does", choice.name);
    }
  }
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
    conditions.push_back({{a, b}, [&, a, b](Points::Position position) {
                            return tie.holds(
                                {{tie.axis, parameters[a].values[position[a]]},
                                 {tie.parameter.name, parameters[b].values[position[b]]}});
                          }});
  }
}

bool Space::find_defaults(const std::vector<Choice>& choices, const std::vector<Values>& blocks,
                          std::size_t most, std::vector<Values>& found) const {
  const Problem no_size;
  bool searched_all = true;
  Watch watch(most_default_time);
  // Skipping ahead would find other defaults than those that bundles were built with, so it is the
  // last resort.
  for (std::size_t i = 0; i < 2 * blocks.size() && found.size() < most; ++i) {
    const bool is_last_resort = i >= blocks.size();
    if (i == blocks.size() && (!found.empty() || std::exchange(searched_all, true))) break;
    Points points{choices};
    for (const auto& [axis, extent] : blocks[i % blocks.size()])
      points.parameters.insert(points.parameters.begin(), {axis, {extent}});
    auto conditions = conditions_for(*definition_, points.parameters, no_size, limits_);
    add_ties(points.parameters, conditions);
    const auto add = [&](Points::Position position) {
      points.add(position.first(points.parameters.size()));
      found.push_back(points.config(points.count - 1));
      return found.size() < most;
    };
    const std::uint64_t steps = most_default_steps / blocks.size();
    Enumerator in_order(points.parameters, conditions, Enumerator::Order::listed, watch);
    if (!is_last_resort) in_order.count_every_step();
    if (in_order.walk(add, steps) || points.count > 0) continue;
    searched_all = false;
    if (watch.has_run_out()) break;
    Enumerator roaming(points.parameters, conditions, Enumerator::Order::quickest, watch);
    if (!is_last_resort) roaming.count_every_step();
    std::mt19937_64 random(0);  // NOLINT(bugprone-random-generator-seed): every run must agree.
    for (int start = 0; start < 1000 && points.count == 0; ++start)
      roaming.walk(add, std::max<std::uint64_t>(steps / 1000, 1000), &random);
  }
  return searched_all;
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
  for (const Tie& tie : ties_) {
    const auto value = std::ranges::find(tie.parameter.values, first.at(tie.parameter.name));
    first[tie.axis] = tie.sizes[value - tie.parameter.values.begin()];
  }
  const Problem no_size;
  Shape shape;
  const std::optional<Misfit> misfit = lay_out(*definition_, first, no_size, limits_, shape);
  if (!misfit && most == 1) return {first};

  std::vector<Values> found;
  const bool searched_all = find_defaults(choices, blocks, most, found);
  if (found.empty() && misfit) {
    throw InputError(
        fmt::format("{} has no valid default configuration{}: with {}, {}", definition_->label(),
                    searched_all ? "" : " that a search could find, so give one as `default`",
                    to_string(first), misfit->explain(shape)));
  }
  if (chosen.empty() || found.size() >= most) return found;
  // A size may rule out the `default`. Those that keep the most of it come next.
  std::vector<Values> others;
  choices = listed_;
  for (Choice& choice : choices) {
    const auto value = chosen.find(choice.name);
    if (value != chosen.end() && std::erase(choice.values, value->second) != 0)
      choice.values.insert(choice.values.begin(), value->second);
  }
  find_defaults(choices, blocks_, most - found.size(), others);
  const auto changes_in = [&](const Values& config) {
    return std::ranges::count_if(config, [&](const auto& each) {
      return chosen.contains(each.first) && chosen.at(each.first) != each.second;
    });
  };
  std::ranges::stable_sort(others, {}, changes_in);
  std::ranges::copy_if(others, std::back_inserter(found), changes_in);
  return found;
}

bool Space::is_fitted_block(const Values& block) const {
  if (block.size() != blocks_.front().size()) return false;
  for (const auto& [name, size] : block) {
    const auto* whole = std::get_if<std::int64_t>(&size.variant());
    if (!blocks_.front().contains(name) || whole == nullptr || *whole < 1) return false;
    const auto axis = static_cast<std::size_t>(name.back() - 'x');
    const bool may_vary = is_fitted(signature_, needs_, axis) || (needs_.is_square && axis < 2);
    const bool is_swept =
        std::ranges::any_of(blocks_, [&, &axis_name = name, &own = size](const Values& each) {
          return each.at(axis_name) == own;
        });
    if (!may_vary && !is_swept) return false;
  }
  const Block sizes = block_in(block);
  return (is_fitted(signature_, needs_, 0) || is_fitted(signature_, needs_, 1) ||
          is_fitted(signature_, needs_, 2)) &&
         sizes.total() <= limits_.max_threads && !needs_.check(sizes);
}

std::vector<Values> Space::blocks_for(const Problem& problem,
                                      const std::vector<Values>& wanted) const {
  std::vector<Values> blocks = blocks_;
  if (!detail::contains(signature_.unguarded, true) && !detail::contains(needs_.is_single, true))
    return blocks;
  const auto add = [&](const Block& block) {
    if (const Values values = as_values(block, blocks_.front()); is_fitted_block(values))
      add_once(blocks, values);
  };
  for (const Values& config : wanted) add(block_in(config));
  const Values first = defaults(1).front();
  Shape shape;
  if (signature_.cooperates || lay_out(*definition_, first, problem, limits_, shape) ||
      !check_source(shape, signature_))
    return blocks;
  for (std::uint64_t threads = 32; threads <= most_threads_; threads *= 2) {
    if (const auto block =
            fitted_block(shape, signature_, definition_->rules, {*definition_, first, problem},
                         limits_, most_threads_, threads))
      add(*block);
  }
  return blocks;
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
  is_swept.holds = [&, axes = parameters.size()](Points::Position position) {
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
