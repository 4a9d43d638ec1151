#include "tuner/search/finals.hpp"

#include <algorithm>
#include <set>

namespace ktune::detail {
namespace {

/// Beyond these, the others of a binary, or all but the default, are taken to fail as well.
constexpr std::size_t most_failures_of_a_binary = 3;
constexpr std::size_t most_probed = 48;

double time_of(const Entrant* entrant) { return entrant->trial().time_ms.value_or(0); }

bool is_running(const Entrant& entrant) { return entrant.trial().time_ms && !entrant.is_set_aside; }

std::vector<Entrant*> fastest_first(std::deque<Entrant>& entrants) {
  std::vector<Entrant*> timed;
  for (Entrant& entrant : entrants) {
    if (is_running(entrant)) timed.push_back(&entrant);
  }
  std::ranges::stable_sort(timed, {}, time_of);
  return timed;
}

/// The fastest few unless they are far behind, and more that are close. Each code goes once.
std::vector<Entrant*> choose_finalists(std::deque<Entrant>& entrants) {
  constexpr std::size_t few = 4;
  constexpr std::size_t most = 8;
  constexpr double far = 1.5;
  constexpr double close = 1.05;
  std::vector<Entrant*> finalists;
  std::set<Digest> codes;
  const auto admit = [&](Entrant* entrant) {
    if (codes.insert(entrant->row.code).second) finalists.push_back(entrant);
  };
  if (is_running(entrants.front())) admit(&entrants.front());
  const std::vector<Entrant*> timed = fastest_first(entrants);
  for (Entrant* entrant : timed) {
    if (finalists.size() > most ||
        time_of(entrant) > (finalists.size() > few ? close : far) * time_of(timed.front()))
      break;
    admit(entrant);
  }
  return finalists;
}

}  // namespace

void Finals::get_binaries(const std::vector<Entrant*>& entrants) {
  examiner_.rest();
  for (Entrant* entrant : entrants)
    entrant->order = compiles_.order(
        tuned_macros(*job_.definition, entrant->candidate.config, entrant->candidate.shape));
  for (const Entrant* entrant : entrants) compiles_.get(entrant->order->macros);
}

void Finals::share_with_twins(const Entrant& entrant) {
  for (Entrant& twin : entrants_) {
    if (&twin == &entrant || twin.row.code != entrant.row.code) continue;
    examiner_.copy_outcome(entrant, twin);
    twin.is_set_aside = twin.is_set_aside || (entrant.is_set_aside && &twin != &entrants_.front());
  }
}

Entrant* Finals::time_the_fastest() {
  for (std::vector<Entrant*> finalists; !(finalists = choose_finalists(entrants_)).empty();) {
    get_binaries(finalists);
    const std::map<Entrant*, Samples> field = examiner_.time_in_turns(finalists);
    for (const Entrant* finalist : finalists) share_with_twins(*finalist);
    // If a finalist has failed, the next in line get their chance.
    if (field.size() < finalists.size()) continue;
    const auto fastest = std::ranges::min_element(
        field, {}, [](const auto& entry) { return entry.second.median(); });
    const auto standing = field.find(&entrants_.front());
    return standing != field.end() && !fastest->second.beats(standing->second) ? standing->first
                                                                               : fastest->first;
  }
  return nullptr;
}

bool Finals::probe(Entrant& entrant, bool wants_scope) {
  if (entrant.reach) return is_running(entrant);
  get_binaries({&entrant});
  ++probed_;
  // A stored trial's binary may no longer be had. The finals then reject it.
  if (entrant.order->failure) return true;
  const Reach& reach = entrant.reach.emplace(examine_(runnable(job_, entrant), wants_scope));
  if (reach.wrong.empty() && !reach.failed_at) return true;
  if (!reach.wrong.empty()) examiner_.reject(entrant, reach.wrong);
  entrant.is_set_aside = true;
  share_with_twins(entrant);
  ++failures_[encode(entrant.order->macros)];
  return false;
}

void Finals::set_aside_failures() {
  for (Entrant* entrant : fastest_first(entrants_)) {
    if (!is_running(*entrant)) continue;
    const Candidate& candidate = entrant->candidate;
    const bool is_default = entrant == &entrants_.front();
    const bool is_hopeless =
        probed_ >= most_probed ||
        failures_[encode(tuned_macros(*job_.definition, candidate.config, candidate.shape))] >=
            most_failures_of_a_binary;
    if (is_hopeless && !is_default && !entrant->reach) {
      entrant->is_set_aside = true;
    } else if (probe(*entrant, false)) {
      return;
    }
  }
}

std::vector<const Entrant*> Finals::hold() {
  std::vector<const Entrant*> winners;
  while (Entrant* fastest = time_the_fastest()) {
    if (probe(*fastest, winners.empty())) {
      winners.push_back(fastest);
      return winners;
    }
    if (fastest->trial().time_ms && winners.empty()) winners.push_back(fastest);
    if (!winners.empty()) {
      set_aside_failures();
      continue;
    }
    // It is wrong on other data. The next that is not may still suit only some launches.
    for (Entrant* entrant : fastest_first(entrants_)) {
      if (!is_running(*entrant) || (!probe(*entrant, true) && !entrant->trial().time_ms)) continue;
      if (entrant->is_set_aside) winners.push_back(entrant);
      break;
    }
  }
  return winners;
}

}  // namespace ktune::detail
