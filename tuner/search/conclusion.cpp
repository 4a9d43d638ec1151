#include "tuner/search/conclusion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "base/values.hpp"
#include "tuner/search/finals.hpp"
#include "tuner/search/votes.hpp"

namespace ktune::detail {
namespace {

bool was_timed(const Entrant& entrant) { return entrant.trial().time_ms.has_value(); }

std::vector<std::string> whole_scope(const Reach& reach) {
  std::vector<std::string> scope = reach.scope;
  scope.insert(scope.end(), reach.untried.begin(), reach.untried.end());
  return scope;
}

}  // namespace

Runnable Conclusion::get(const Entrant& entrant) {
  examiner_.rest();
  const Candidate& candidate = entrant.candidate;
  return runnable(
      job_,
      {.candidate = candidate,
       .order = compiles_.get(tuned_macros(*job_.definition, candidate.config, candidate.shape))});
}

ReferenceAt Conclusion::reference_for_probes() {
  if (quest_.oracle || was_timed(entrants_.front())) return quest_.reference_at;
  // The first in the listed order, which an untuned launch will take from now on.
  const Entrant& first = *std::ranges::min_element(entrants_, {}, [](const Entrant& entrant) {
    return std::pair(!was_timed(entrant), entrant.point);
  });
  return [this, stand_in = get(first)](const Problem& problem) {
    return laid_out_for(*job_.definition, stand_in, problem, rig_.device().limits);
  };
}

Prober::Setup Conclusion::probe_setup() {
  constexpr double slowdown = 20;
  const Entrant& first = entrants_.front();
  const double usual_ms =
      first.trial().time_ms.value_or(examiner_.best_time()) * job_.work(first.candidate);
  const Seconds limit = quest_.oracle ? options_.timeout : Seconds(2 + slowdown * usual_ms / 1000);
  return {job_,
          default_.kernel->signature,
          rig_.device().limits,
          reference_for_probes(),
          limit,
          options_.check != nullptr,
          quest_.shared_bytes,
          quest_.oracle && was_timed(first) ? std::optional(default_) : std::nullopt,
          !backend_named(rig_.device().backend).has(KTUNE_PLUGIN_OPAQUE_MEMORY),
          default_.obtained.key};
}

Runner& Conclusion::probe_runner() {
  return worker_runner_ ? *worker_runner_ : examiner_.first_lane().runner();
}

Reach Conclusion::examine(const Runnable& candidate, bool wants_scope) {
  Lane& lane = examiner_.first_lane();
  Reach reach;
  if (!lane.runner().compares_anything() && !options_.check) return reach;
  if (!prober_) {
    // A probe may well crash, which the application's own context would not survive.
    if (!lane.runner().runs_in_worker()) {
      worker_options_ = options_;
      worker_options_.mode = TuneOptions::Mode::worker;
      worker_runner_.emplace(job_, rig_, worker_options_, default_, quest_.oracle);
    }
    prober_.emplace(probe_setup(), probe_runner());
  }
  const DeviceLock::Held held = lane.take_device();
  try {
    reach = prober_->examine(candidate, wants_scope);
  } catch (const TuningError& error) {
    if (!worker_runner_) throw;
    log(Level::info, fmt::format("sizes are not probed, since {}", error.what()));
    prober_.emplace(probe_setup(), lane.runner());
    worker_runner_.reset();
    reach = prober_->examine(candidate, wants_scope);
  }
  if (reach.wrong.empty() && (!reach.failed_at || wants_scope)) recall_faults(candidate, reach);
  return reach;
}

std::string Conclusion::hold_to_unpinned(const std::vector<const Entrant*>& winners,
                                         TuneResult& result) {
  const std::optional<Runnable> reference = quest_.unpinned_at(job_.problem);
  if (!reference) return "it cannot run at this size";
  if (!prober_) return {};  // Nothing is compared.
  Prober::Setup setup = probe_setup();
  setup.reference_at = quest_.unpinned_at;
  setup.limit = options_.timeout;
  setup.has_callback = false;
  setup.untuned.reset();
  setup.is_unchecked = true;
  Prober prober(std::move(setup), probe_runner());
  std::vector<std::vector<std::string>> scopes;
  for (const Entrant* winner : winners) {
    const Runnable candidate = get(*winner);
    const DeviceLock::Held held = examiner_.first_lane().take_device();
    const Reach reach = prober.examine(candidate, true);
    if (!reach.wrong.empty()) return reach.wrong;
    scopes.push_back(whole_scope(reach));
  }
  for (std::size_t i = 0; i < scopes.size(); ++i) {
    for (const std::string& clause : scopes[i])
      add_once(i == 0 ? result.scope : result.otherwise[i - 1].scope, clause);
  }
  return {};
}

void Conclusion::recall_faults(const Runnable& candidate, Reach& reach) const {
  for (const WrongConfig& wrong : quest_.known_wrong) {
    if (has_all_of(candidate.config, wrong.config) &&
        !excludes(whole_scope(reach), quantities_, wrong.at))
      reach.wrong = fmt::format("an earlier search found it wrong, at {}", to_string(wrong.at));
  }
}

std::vector<WrongConfig> Conclusion::list_wrong() const {
  const bool is_certain = !default_is_reference(quest_, options_);
  const bool any_right = std::ranges::any_of(entrants_, was_timed);
  // If none passes the probes, it may as well be the reference that is wrong there.
  const bool any_general = std::ranges::any_of(entrants_, [](const Entrant& entrant) {
    return was_timed(entrant) && entrant.reach && !entrant.is_set_aside;
  });
  const Values here =
      values_at(point_of(job_, entrants_.front().candidate, quantities_), quantities_);
  const auto shares_code = [](const Entrant& a, const Entrant& b) {
    return own_parameters(a.candidate.config) == own_parameters(b.candidate.config);
  };
  const auto built_ins = [](Values config) {
    for (const auto& [name, value] : own_parameters(config)) config.erase(name);
    return config;
  };
  std::vector<WrongConfig> wrong;
  for (const Entrant& entrant : entrants_) {
    const Trial& trial = entrant.trial();
    const bool strayed =
        trial.status == Trial::Status::crashed || trial.reason.starts_with("it wrote ");
    const bool failed_probe = any_general && entrant.reach && entrant.reach->failed_at;
    // If all of them stray, the buffers are too short.
    if (!entrant.decided ||
        (strayed ? !any_right : trial.status != Trial::Status::wrong_result && !failed_probe))
      continue;
    WrongConfig found{
        trial.config,
        was_timed(entrant) ? entrant.reach.value_or(Reach()).failed_at.value_or(here) : here,
        is_certain};
    // A launch's own block is then unlikely to mend it either.
    const bool fails_with_any_block =
        is_certain && built_ins(trial.config) == built_ins(entrants_.front().candidate.config) &&
        std::ranges::none_of(entrants_, [&](const Entrant& other) {
          return was_timed(other) && !other.is_set_aside && shares_code(other, entrant);
        });
    if (fails_with_any_block) found.config = own_parameters(found.config);
    const bool is_covered = std::ranges::any_of(wrong, [&](const WrongConfig& known) {
      return known.at == found.at && has_all_of(found.config, known.config);
    });
    if (!is_covered) wrong.push_back(std::move(found));
  }
  return wrong;
}

void Conclusion::draw(const std::string& subject, TuneResult& result, SearchOutcome& outcome) {
  const Definition& definition = *job_.definition;
  const bool votes = default_is_reference(quest_, options_);
  default_ = get(entrants_.front());
  quantities_ = quantities_of(default_.kernel->signature);
  const auto check_reference = [&] {
    // A caller's check that refuses everything has no place in a manifest to be corrected in.
    if (!votes && (!options_.check || std::ranges::any_of(entrants_, was_timed)))
      outcome.wrong = list_wrong();
    check_that_reference_is_credible(entrants_, definition, votes, subject);
  };
  check_reference();
  const std::vector<const Entrant*> winners =
      Finals(entrants_, job_, examiner_, compiles_,
             [this](const Runnable& candidate, bool wants_scope) {
               return examine(candidate, wants_scope);
             })
          .hold();
  check_reference();  // Stored trials are checked only in the finals.
  if (winners.empty()) {
    throw TuningError(fmt::format("{}: no configuration could be timed: {}", subject,
                                  entrants_.front().trial().reason));
  }
  outcome.wrong = list_wrong();
  const Reach reach = winners.front()->reach.value_or(Reach());
  result.best = winners.front()->trial();
  result.scope = whole_scope(reach);
  for (const Entrant* other : std::span(winners).subspan(1)) {
    result.otherwise.push_back(
        {other->candidate.config, whole_scope(other->reach.value_or(Reach()))});
  }
  if (quest_.unpinned_at) outcome.differs_from_unpinned = hold_to_unpinned(winners, result);
  if (const std::string blame = votes ? blame_parameter(entrants_, definition) : ""; !blame.empty())
    add_note(result, blame);
  if (!reach.failed_at && reach.is_narrowed) {
    add_note(result, fmt::format("the winner serves only launches with {}, since no probe could "
                                 "tell whether it suits others",
                                 join(result.scope, " and ")));
  }
  if (!reach.failed_at) return;
  add_note(result,
           fmt::format("the winner serves only launches with {}, since at {}, {}{}",
                       join(result.scope, " and "), to_string(*reach.failed_at), reach.failure,
                       result.otherwise.empty()
                           ? ""
                           : ". Others get " + to_string(result.otherwise.front().config)));
}

}  // namespace ktune::detail
