#include "project/program/screening.hpp"

#include <fmt/core.h>

#include <bit>

#include "base/process.hpp"
#include "base/text.hpp"

namespace ktune::detail {
namespace {

using GridAxes = std::vector<std::size_t>;

constexpr std::int64_t widest_block = 1024;

/// Beside a power of two those are its half and its double, and else also the nearest powers.
std::vector<std::int64_t> values_near(std::int64_t value, std::int64_t factor) {
  std::vector<std::int64_t> values{value};
  for (std::int64_t step = 2; step <= factor; step *= 2) {
    if (value % step == 0) values.push_back(value / step);
    values.push_back(value * step);
  }
  const auto below = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(value)));
  if (below != value && (factor > 2 || value % 2 != 0)) add_once(values, below);
  if (below != value && factor > 2) add_once(values, 2 * below);
  std::ranges::sort(values);
  return values;
}

/// How some parameters that change together fared with one way for the grid to follow.
struct Screening {
  GridAxes axes;
  std::map<std::int64_t, Replay::Verdict> verdicts;  ///< By value, of those that can be launched.

  std::ptrdiff_t passes() const {
    return std::ranges::count(verdicts, Trial::Status::ok,
                              [](const auto& each) { return each.second.status; });
  }
  /// The first value that gave other results, or null.
  const std::pair<const std::int64_t, Replay::Verdict>* fault(std::int64_t least = 0,
                                                              std::int64_t most = INT64_MAX) const {
    const auto found = std::ranges::find_if(verdicts, [&](const auto& each) {
      using enum Trial::Status;
      return each.first >= least && each.first <= most &&
             contains(std::array{wrong_result, crashed, timeout}, each.second.status);
    });
    return found == verdicts.end() ? nullptr : &*found;
  }
};

class Screen {
 public:
  Screen(LaunchModel& model, Replay& replay, const DefineModel& define_model, std::size_t jobs)
      : model_(model), replay_(replay), define_model_(define_model), jobs_(jobs) {}

  void run() {
    std::vector<Group> singles;
    singles.reserve(model_.parameters.size());
    for (std::size_t i = 0; i < model_.parameters.size(); ++i) singles.push_back({i});
    screen(singles);
    // A tile and a block may be one number that is written twice.
    std::map<std::int64_t, Group> by_value;
    for (const auto& [index, reason] : dropped_)
      by_value[model_.parameters[index].value].push_back(index);
    std::vector<Group> twins;
    for (const auto& [value, group] : by_value) {
      const auto changes_code = [&](std::size_t index) {
        return model_.parameters[index].changes_code();
      };
      if (std::ranges::any_of(group, changes_code) && !std::ranges::all_of(group, changes_code))
        twins.push_back(group);
    }
    screen(twins);
    for (const auto& [group, outcome] : kept_) keep(group, outcome);
    std::vector<std::string> names;
    for (const auto& [index, reason] : dropped_) {
      names.push_back(model_.parameters[index].name);
      model_.notes.push_back(reason);
    }
    for (const std::string& name : names) model_.drop(name);
  }

 private:
  using Group = std::vector<std::size_t>;  ///< Of parameters.

  /// The likeliest first.
  std::vector<GridAxes> ways_to_follow(const Group& group) const {
    GridAxes of_block;
    GridAxes open;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const auto is_in = [&](const Term& term) {
        return std::ranges::any_of(group, [&](std::size_t index) {
          return has_name(term, model_.parameters[index].name);
        });
      };
      const LaunchModel::Axis& own = model_.axes[axis];
      if (is_in(own.block) && !is_in(own.grid)) of_block.push_back(axis);
      if (own.is_open) open.push_back(axis);
    }
    std::vector<GridAxes> ways{{}};
    if (!of_block.empty())
      ways.insert(std::ranges::includes(open, of_block) ? ways.begin() : ways.end(), of_block);
    for (const std::size_t axis : of_block.empty() ? open : of_block) add_once(ways, {axis});
    if (of_block.empty()) add_once(ways, open);
    return ways;
  }

  void join_group(LaunchModel& model, const Group& group, const GridAxes& axes) const {
    model.parameters[group.front()].grid_axes = axes;
    for (std::size_t i = 0; group.size() > 1 && i < group.size(); ++i)
      model.parameters[group[i]].twin = model_.parameters[group.front()].name;
  }

  std::map<std::int64_t, ShapedConfig> neighbours(const Group& group, const GridAxes& axes) const {
    LaunchModel tried = model_;
    join_group(tried, group, axes);
    const DefinitionPtr definition = define_model_(tried);
    const InferredParameter& first = model_.parameters[group.front()];
    std::map<std::int64_t, ShapedConfig> configs;
    for (const std::int64_t value : first.values) {
      Values config = model_.present_values();
      for (const std::size_t index : group) config[model_.parameters[index].name] = value;
      if (auto shaped = value == first.value ? std::nullopt : replay_.shaped(*definition, config))
        configs.emplace(value, std::move(*shaped));
    }
    return configs;
  }

  void screen(const std::vector<Group>& groups) {
    std::vector<ShapedConfig> all;
    for (const Group& group : groups) {
      for (auto& [value, config] : neighbours(group, {})) all.push_back(std::move(config));
    }
    parallel_for(all.size(), jobs_, [&](std::size_t i) { replay_.prepare(all[i]); });
    for (const Group& group : groups) {
      std::optional<Screening> best;
      for (const GridAxes& axes : ways_to_follow(group)) {
        Screening outcome{axes};
        for (const auto& [value, config] : neighbours(group, axes))
          outcome.verdicts[value] = replay_.check(config);
        if (!best || outcome.passes() > best->passes()) best = outcome;
        if (outcome.fault() == nullptr) break;
      }
      if (best && best->passes() > 0) {
        kept_.emplace_back(group, *best);
        for (const std::size_t index : group) dropped_.erase(index);
      } else if (best && group.size() == 1) {
        dropped_[group.front()] = reason_to_drop(model_.parameters[group.front()], *best);
      }
    }
  }

  static std::string reason_to_drop(const InferredParameter& parameter, const Screening& outcome) {
    if (const auto* fault = outcome.fault()) {
      const bool may_pad = fault->first > parameter.value && !parameter.host_conditions.empty();
      return fmt::format(
          "{} changes the results, and stays {} (at {}, {}){}", parameter.title(), parameter.value,
          fault->first, fault->second.reason.substr(0, fault->second.reason.find('\n')),
          may_pad ? ". If the program pads its data by it, capture a size that larger values divide"
                  : "");
    }
    const bool builds = outcome.verdicts.empty() ||
                        outcome.verdicts.begin()->second.status != Trial::Status::compile_error;
    return fmt::format("{} stays {}, since the kernel cannot be {} with half or twice that",
                       parameter.title(), parameter.value, builds ? "launched" : "built");
  }

  void keep(const Group& group, const Screening& outcome) {
    join_group(model_, group, outcome.axes);
    const InferredParameter& first = model_.parameters[group.front()];
    const bool is_whole_block =
        model_.axes[0].block == Term::name(first.name) && model_.axes[1].block == Term::number(1);
    std::vector<std::int64_t> values = values_near(first.value, is_whole_block         ? 32
                                                                : first.changes_code() ? 4
                                                                                       : 8);
    const bool sets_block = std::ranges::any_of(model_.axes, [&](const LaunchModel::Axis& axis) {
      return has_name(axis.block, first.name);
    });
    std::erase_if(values, [&](std::int64_t value) {
      return outcome.fault(std::min(value, first.value), std::max(value, first.value)) != nullptr ||
             (sets_block && value > widest_block) ||
             (is_whole_block && value < std::min<std::int64_t>(first.value, 32));
    });
    for (const std::size_t index : group) model_.parameters[index].values = values;
  }

  LaunchModel& model_;
  Replay& replay_;
  const DefineModel& define_model_;
  std::size_t jobs_;
  std::vector<std::pair<Group, Screening>> kept_;
  std::map<std::size_t, std::string> dropped_;  ///< With the reason.
};

}  // namespace

void list_neighbours(LaunchModel& model) {
  for (InferredParameter& parameter : model.parameters)
    parameter.values = values_near(parameter.value, 2);
}

void screen_parameters(LaunchModel& model, Replay& replay, const DefineModel& define_model,
                       std::size_t jobs) {
  Screen(model, replay, define_model, jobs).run();
}

}  // namespace ktune::detail
