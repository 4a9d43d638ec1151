#include "tuner/step/step_space.hpp"

#include <algorithm>

#include "base/archive.hpp"
#include "base/text.hpp"
#include "core/work/kernel/step.hpp"

namespace ktune::detail {
namespace {

bool is_listed_in(const ConfigList& list, const Values& config) {
  const std::optional<std::vector<std::uint32_t>> position = list.position_of(config);
  for (std::size_t i = 0; position && i < list.count; ++i) {
    if (std::ranges::equal(list[i], *position)) return true;
  }
  return false;
}

bool has_value(const ConfigList& list, const std::string& name, const Value& value) {
  const auto choice = std::ranges::find(list.parameters, name, &Choice::name);
  return choice != list.parameters.end() && contains(choice->values, value);
}

}  // namespace

ConfigList list_of(const std::vector<Values>& configs) {
  ConfigList list;
  for (const auto& [name, value] : configs.front()) list.parameters.push_back({name});
  for (const Values& config : configs) {
    std::vector<std::uint32_t> position;
    for (Choice& choice : list.parameters) {
      add_once(choice.values, config.at(choice.name));
      position.push_back(static_cast<std::uint32_t>(
          std::ranges::find(choice.values, config.at(choice.name)) - choice.values.begin()));
    }
    list.add(position);
  }
  return list;
}

std::size_t StepSpace::Combination::own_trials() const {
  std::size_t trials = 0;
  for (const auto& list : own) trials += list->count - 1;
  return trials;
}

StepSpace::StepSpace(std::vector<Combination> combinations)
    : combinations_(std::move(combinations)) {
  std::vector<Values> shared;
  shared.reserve(combinations_.size());
  for (const Combination& each : combinations_) shared.push_back(each.shared);
  shared_ = list_of(shared);
}

std::size_t StepSpace::trials() const {
  std::size_t trials = 0;
  for (const Combination& each : combinations_) trials += 1 + each.own_trials();
  return trials;
}

bool StepSpace::contains(const Values& config) const {
  const auto combination =
      std::ranges::find(combinations_, shared_config(config), &Combination::shared);
  if (combination == combinations_.end()) return false;
  Values rest = config;
  for (const auto& list : combination->own) {
    Values own;
    for (const Choice& choice : list->parameters) {
      if (!rest.contains(choice.name)) return false;
      own[choice.name] = std::exchange(rest[choice.name], combination->base.at(choice.name));
    }
    if (!is_listed_in(*list, own)) return false;
  }
  return rest == combination->base;
}

bool StepSpace::offers(const std::string& name, const Value& value) const {
  return has_value(shared_, name, value) ||
         std::ranges::any_of(combinations_.front().own,
                             [&](const auto& list) { return has_value(*list, name, value); });
}

std::size_t StepSpace::index_of(const Values& config) {
  const auto [known, is_new] = indices_.try_emplace(encode(config), configs_.size());
  if (is_new) configs_.push_back(config);
  return known->second;
}

}  // namespace ktune::detail
