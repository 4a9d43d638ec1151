#include "tuner/search/votes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace ktune::detail {
namespace {

/// If at least this many others all disagree with the default, it is the likelier to be wrong.
constexpr std::size_t doubting_witnesses = 3;

bool is_wrong(const Entrant& entrant) {
  return entrant.trial().status == Trial::Status::wrong_result;
}
bool is_right(const Entrant& entrant) { return entrant.trial().time_ms.has_value(); }

const char* tolerances_of(const Definition& definition) {
  return definition.is_from_t1() ? "ValidationThreshold" : "`compare`, `rtol` or `atol`";
}

/// Two entrants of different binaries that agree with each other, where neither binary has agreed
/// with the default.
std::optional<std::pair<const Entrant*, const Entrant*>> find_opposition(
    const std::deque<Entrant>& entrants, const Definition& definition) {
  const auto binary_of = [&](const Entrant& entrant) {
    return encode(tuned_macros(definition, entrant.candidate.config, entrant.candidate.shape));
  };
  std::set<std::string> loyal;
  for (const Entrant& entrant : entrants) {
    if (is_right(entrant)) loyal.insert(binary_of(entrant));
  }
  std::multimap<std::string_view, std::pair<std::string, const Entrant*>> by_place;
  for (const Entrant& entrant : entrants) {
    const Dissent& dissent = entrant.row.dissent;
    if (!is_wrong(entrant) || dissent.place.empty() || entrant.was_wrong_before) continue;
    const std::string binary = binary_of(entrant);
    if (loyal.contains(binary)) continue;
    for (auto [each, end] = by_place.equal_range(dissent.place); each != end; ++each) {
      const auto& [other_binary, other] = each->second;
      if (other_binary != binary && agree(other->row.dissent, dissent)) return {{other, &entrant}};
    }
    by_place.emplace(dissent.place, std::pair(binary, &entrant));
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

std::string blame_parameter(const std::deque<Entrant>& entrants, const Definition& definition) {
  if (std::ranges::none_of(entrants, is_wrong)) return {};
  for (const auto& [name, value] : entrants.front().candidate.config) {
    const auto is_explained = [&, &name = name, &value = value](const Entrant& entrant) {
      const bool is_same = entrant.candidate.config.at(name) == value;
      return is_same ? !is_wrong(entrant) : !is_right(entrant);
    };
    if (is_built_in_parameter(name) || !std::ranges::all_of(entrants, is_explained)) continue;
    return fmt::format(
        "{0} changes the result. If it is meant to, {1}", name,
        definition.is_from_t1()
            ? fmt::format("tune each of its values with `--vary {}`", name)
            : fmt::format("list it under `variants`, or tune with `--vary {}`", name));
  }
  return {};
}

void check_that_default_repeats(const std::deque<Entrant>& entrants, const Definition& definition,
                                const std::string& subject) {
  if (!is_wrong(entrants.front())) return;
  throw UnsuitableData(
      fmt::format("{}: the default configuration does not repeat its own results ({}), so the "
                  "reference may be wrong. Look for a race, or set {}",
                  subject, entrants.front().trial().reason, tolerances_of(definition)));
}

void check_that_reference_is_credible(const std::deque<Entrant>& entrants,
                                      const Definition& definition, bool default_is_reference,
                                      const std::string& subject) {
  const auto first_wrong = std::ranges::find_if(entrants, is_wrong);
  if (first_wrong == entrants.end()) return;
  const auto overrun = std::ranges::find_if(entrants, [](const Entrant& entrant) {
    return is_wrong(entrant) && entrant.trial().reason.starts_with("it wrote past the end");
  });
  const std::string all_disagree =
      overrun != entrants.end()
          ? fmt::format("{}: every candidate disagrees with the reference (with {}, {}). {}",
                        subject, to_string(overrun->candidate.config), overrun->trial().reason,
                        advice_on_overrun(definition))
          : fmt::format(
                "{}: every candidate disagrees with the reference ({}), so the reference "
                "may be wrong, or {} too strict",
                subject, first_wrong->trial().reason, tolerances_of(definition));
  if (!default_is_reference) {
    if (std::ranges::none_of(entrants, is_right)) throw UnsuitableData(all_disagree);
    return;
  }
  check_that_default_repeats(entrants, definition, subject);
  const std::string blame = blame_parameter(entrants, definition);
  const std::string advice = blame.empty() ? "" : ". " + blame;
  const auto witnesses =
      static_cast<std::size_t>(std::ranges::count_if(entrants, [](const Entrant& entrant) {
        return is_wrong(entrant) && !entrant.was_wrong_before;
      }));
  if (witnesses >= doubting_witnesses &&
      std::cmp_equal(witnesses + 1, std::ranges::count_if(entrants, &Entrant::decided)))
    throw Deadlock(all_disagree + advice);
  if (const auto opposition = find_opposition(entrants, definition)) {
    throw Deadlock(fmt::format(
        "{}: the configurations ({}) and ({}) agree with each other and not with the default ({}): "
        "{}. So the default may be the wrong one. Say what is right with {}, or widen {}{}",
        subject, to_string(opposition->first->candidate.config),
        to_string(opposition->second->candidate.config),
        to_string(entrants.front().candidate.config), opposition->first->trial().reason,
        definition.is_from_t1() ? "ReferenceArguments" : "`reference` or `expect`",
        definition.is_from_t1() ? "ValidationThreshold" : "`rtol` or `atol`", advice));
  }
}

}  // namespace ktune::detail
