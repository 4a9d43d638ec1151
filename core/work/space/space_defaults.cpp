// Finding a Space's default configurations without listing all of it.

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <utility>

#include "base/text.hpp"
#include "core/work/space/space.hpp"

namespace ktune::detail {
namespace {

constexpr std::uint64_t most_default_steps = 4'000'000;
constexpr Seconds most_default_time{20};

}  // namespace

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
    ConfigList configs{choices};
    for (const auto& [axis, extent] : blocks[i % blocks.size()])
      configs.parameters.insert(configs.parameters.begin(), {axis, {extent}});
    auto conditions = conditions_for(*definition_, configs.parameters, no_size, limits_);
    add_ties(configs.parameters, conditions);
    const auto add = [&](ConfigList::Position position) {
      configs.add(position.first(configs.parameters.size()));
      found.push_back(configs.config(configs.count - 1));
      return found.size() < most;
    };
    const std::uint64_t steps = most_default_steps / blocks.size();
    Enumerator in_order(configs.parameters, conditions, Enumerator::Order::listed, watch);
    if (!is_last_resort) in_order.count_every_step();
    if (in_order.walk(add, steps) || configs.count > 0) continue;
    searched_all = false;
    if (watch.has_run_out()) break;
    Enumerator roaming(configs.parameters, conditions, Enumerator::Order::quickest, watch);
    if (!is_last_resort) roaming.count_every_step();
    std::mt19937_64 random(0);  // NOLINT(bugprone-random-generator-seed): every run must agree.
    for (int start = 0; start < 1000 && configs.count == 0; ++start)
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

}  // namespace ktune::detail
