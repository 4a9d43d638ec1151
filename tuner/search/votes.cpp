#include "tuner/search/votes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/values.hpp"

namespace ktune::detail {
namespace {

/// If at least this many others all disagree with the default, it is the likelier to be wrong.
constexpr std::size_t doubting_witnesses = 3;

bool is_wrong(const TrialState& state) {
  return state.trial().status == Trial::Status::wrong_result;
}
bool is_right(const TrialState& state) { return state.trial().time_ms.has_value(); }

const char* tolerances_of(const Definition& definition) {
  return definition.is_from_t1() ? "ValidationThreshold" : "`compare`, `rtol` or `atol`";
}

/// Two trials of different binaries that agree with each other, where neither binary has agreed
/// with the default.
std::optional<std::pair<const TrialState*, const TrialState*>> find_opposition(
    const std::deque<TrialState>& states) {
  const auto binary_of = [&](const TrialState& state) { return encode(state.binaries); };
  std::set<std::string> loyal;
  for (const TrialState& state : states) {
    if (is_right(state)) loyal.insert(binary_of(state));
  }
  std::multimap<std::string_view, std::pair<std::string, const TrialState*>> by_place;
  for (const TrialState& state : states) {
    const MismatchSample& mismatch = state.row.mismatch;
    if (!is_wrong(state) || mismatch.place.empty() || state.was_wrong_before) continue;
    const std::string binary = binary_of(state);
    if (loyal.contains(binary)) continue;
    for (auto [each, end] = by_place.equal_range(mismatch.place); each != end; ++each) {
      const auto& [other_binary, other] = each->second;
      if (other_binary != binary && agree(other->row.mismatch, mismatch)) return {{other, &state}};
    }
    by_place.emplace(mismatch.place, std::pair(binary, &state));
  }
  return std::nullopt;
}

std::string advice_on_overrun(const Definition& definition) {
  return definition.is_from_t1()
             ? "Is the argument's Size large enough for every configuration?"
             : "If that buffer has a result for each block, give it `count = \"grid_x\"` and a "
               "`compare` such as \"sum\"; else look for a missing bounds check";
}

}  // namespace

std::string blame_parameter(const std::deque<TrialState>& states, const Definition& definition) {
  if (std::ranges::none_of(states, is_wrong)) return {};
  for (const auto& [name, value] : states.front().shaped.config) {
    const auto is_explained = [&, &name = name, &value = value](const TrialState& state) {
      const bool is_same = has_all_of(state.shaped.config, {{name, value}});
      return is_same ? !is_wrong(state) : !is_right(state);
    };
    const std::string own_name = name.substr(name.rfind('.') + 1);
    if (is_built_in_parameter(own_name) || !std::ranges::all_of(states, is_explained)) continue;
    if (definition.step) {
      return fmt::format(
          "{} changes the result{}", name,
          own_name == name
              ? ""
              : ". If other kernels must have the same value, list it in the step's `tune`");
    }
    return fmt::format(
        "{0} changes the result. If it is meant to, {1}", name,
        definition.is_from_t1()
            ? fmt::format("tune each of its values with `--vary {}`", name)
            : fmt::format("list it under `variants`, or tune with `--vary {}`", name));
  }
  return {};
}

void check_that_default_repeats(const std::deque<TrialState>& states, const Definition& definition,
                                const std::string& subject) {
  if (!is_wrong(states.front())) return;
  throw UnsuitableData(
      fmt::format("{}: the default configuration does not repeat its own results ({}), so the "
                  "reference may be wrong. Look for a race, or set {}",
                  subject, states.front().trial().reason, tolerances_of(definition)));
}

void check_that_reference_is_credible(const std::deque<TrialState>& states,
                                      const Definition& definition, bool default_is_reference,
                                      const std::string& subject) {
  const auto first_wrong = std::ranges::find_if(states, is_wrong);
  if (first_wrong == states.end()) return;
  const auto overrun = std::ranges::find_if(states, [](const TrialState& state) {
    return is_wrong(state) && state.trial().reason.starts_with("it wrote past the end");
  });
  const std::string all_disagree =
      overrun != states.end()
          ? fmt::format("{}: every configuration disagrees with the reference (with {}, {}). {}",
                        subject, to_string(overrun->shaped.config), overrun->trial().reason,
                        advice_on_overrun(definition))
          : fmt::format(
                "{}: every configuration disagrees with the reference ({}), so the reference "
                "may be wrong, or {} too strict",
                subject, first_wrong->trial().reason, tolerances_of(definition));
  if (!default_is_reference) {
    if (std::ranges::none_of(states, is_right)) throw UnsuitableData(all_disagree);
    return;
  }
  check_that_default_repeats(states, definition, subject);
  const std::string blame = blame_parameter(states, definition);
  const std::string advice = blame.empty() ? "" : ". " + blame;
  const auto witnesses = static_cast<std::size_t>(std::ranges::count_if(
      states, [](const TrialState& state) { return is_wrong(state) && !state.was_wrong_before; }));
  if (witnesses >= doubting_witnesses &&
      std::cmp_equal(witnesses + 1, std::ranges::count_if(states, &TrialState::decided)))
    throw DisputedReference(all_disagree + advice);
  if (const auto opposition = find_opposition(states)) {
    throw DisputedReference(fmt::format(
        "{}: the configurations ({}) and ({}) agree with each other and not with the default ({}): "
        "{}. So the default may be the wrong one. Say what is right with {}, or widen {}{}",
        subject, to_string(opposition->first->shaped.config),
        to_string(opposition->second->shaped.config), to_string(states.front().shaped.config),
        opposition->first->trial().reason,
        definition.is_from_t1() ? "ReferenceArguments" : "`reference` or `expect`",
        definition.is_from_t1() ? "ValidationThreshold" : "`rtol` or `atol`", advice));
  }
}

}  // namespace ktune::detail
