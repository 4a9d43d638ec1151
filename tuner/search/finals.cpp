#include "tuner/search/finals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

namespace ktune::detail {
namespace {

using Status = Trial::Status;

/// If at least this many others all disagree with the default, it is the likelier to be wrong.
constexpr std::size_t doubting_witnesses = 3;

/// The fastest few unless they are far behind, and more that are close. Each code goes once.
std::vector<Entrant*> choose_finalists(std::deque<Entrant>& entrants) {
  constexpr std::size_t few = 4;
  constexpr std::size_t most = 8;
  constexpr double far = 1.5;
  constexpr double close = 1.05;
  std::vector<Entrant*> timed;
  for (Entrant& entrant : entrants) {
    if (entrant.trial().time_ms) timed.push_back(&entrant);
  }
  std::vector<Entrant*> finalists;
  std::set<Digest> codes;
  const auto admit = [&](Entrant* entrant) {
    if (codes.insert(entrant->row.code).second) finalists.push_back(entrant);
  };
  if (entrants.front().trial().time_ms) admit(&entrants.front());
  const auto time = [](const Entrant* entrant) { return entrant->trial().time_ms.value_or(0); };
  std::ranges::stable_sort(timed, {}, time);
  for (Entrant* entrant : timed) {
    if (finalists.size() > most ||
        time(entrant) > (finalists.size() > few ? close : far) * time(timed.front()))
      break;
    admit(entrant);
  }
  return finalists;
}

}  // namespace

void check_that_reference_is_credible(const std::deque<Entrant>& entrants,
                                      const Definition& definition, bool default_is_reference,
                                      const std::string& subject) {
  const char* const tolerances =
      definition.is_from_t1() ? "ValidationThreshold" : "`compare`, `rtol` or `atol`";
  const auto is_wrong = [](const Entrant& entrant) {
    return entrant.trial().status == Status::wrong_result;
  };
  if (default_is_reference && is_wrong(entrants.front())) {
    throw TuningError(
        fmt::format("{}: the default configuration does not repeat its own results ({}), so the "
                    "reference may be wrong. Look for a race, or set {}",
                    subject, entrants.front().trial().reason, tolerances));
  }
  const auto wrong = static_cast<std::size_t>(std::ranges::count_if(entrants, is_wrong));
  const bool any_right = std::ranges::any_of(
      entrants, [](const Entrant& entrant) { return entrant.trial().time_ms.has_value(); });
  const bool alone = default_is_reference && wrong >= doubting_witnesses &&
                     std::cmp_equal(wrong + 1, std::ranges::count_if(entrants, &Entrant::decided));
  if (alone || (wrong > 0 && !any_right)) {
    throw TuningError(fmt::format(
        "{}: every candidate disagrees with the reference ({}), so the reference may be "
        "wrong, or {} too strict",
        subject, std::ranges::find_if(entrants, is_wrong)->trial().reason, tolerances));
  }
}

const Entrant* hold_finals(std::deque<Entrant>& entrants, const Definition& definition,
                           Examiner& examiner, CompileQueue& compiles) {
  for (std::vector<Entrant*> finalists; !(finalists = choose_finalists(entrants)).empty();) {
    examiner.rest();
    for (Entrant* entrant : finalists)
      entrant->order = compiles.order(
          tuned_macros(definition, entrant->candidate.config, entrant->candidate.shape));
    for (const Entrant* entrant : finalists) compiles.get(entrant->order->macros);
    const std::map<Entrant*, Samples> field = examiner.time_in_turns(finalists);
    for (Entrant& twin : entrants) {
      const auto finalist = std::ranges::find(
          finalists, twin.row.code, [](const Entrant* entrant) { return entrant->row.code; });
      if (finalist != finalists.end() && *finalist != &twin)
        examiner.copy_outcome(**finalist, twin);
    }
    // If a finalist has failed, the next in line get their chance.
    if (field.size() < finalists.size()) continue;
    const auto fastest = std::ranges::min_element(
        field, {}, [](const auto& entry) { return entry.second.median(); });
    const auto standing = field.find(&entrants.front());
    return standing != field.end() && !fastest->second.beats(standing->second) ? standing->first
                                                                               : fastest->first;
  }
  return nullptr;
}

}  // namespace ktune::detail
