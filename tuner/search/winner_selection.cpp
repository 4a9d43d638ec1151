#include "tuner/search/winner_selection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "base/values.hpp"
#include "tuner/search/final_round.hpp"
#include "tuner/search/votes.hpp"

namespace ktune::detail {
namespace {

bool was_timed(const TrialState& state) { return state.trial().time_ms.has_value(); }

std::vector<std::string> whole_scope(const ProbeFindings& findings) {
  std::vector<std::string> scope = findings.scope;
  scope.insert(scope.end(), findings.untried.begin(), findings.untried.end());
  return scope;
}

}  // namespace

RunnableConfig WinnerSelection::get(const TrialState& state) {
  scheduler_.rest();
  TrialState own{.shaped = state.shaped, .binaries = state.binaries};
  own.get_from(compiles_);
  return runnable_of(job_, own);
}

ReferenceAt WinnerSelection::reference_for_probes() {
  if (setup_.reference_kernel || was_timed(states_.front())) return setup_.reference_at;
  // The first in the listed order, which an untuned launch will take from now on.
  const TrialState& first = *std::ranges::min_element(states_, {}, [](const TrialState& state) {
    return std::pair(!was_timed(state), state.index);
  });
  return [this, stand_in = get(first)](const Problem& problem) {
    return laid_out_for(job_, stand_in, problem, device_.info().limits);
  };
}

ProbeSetup WinnerSelection::probe_setup() {
  constexpr double slowdown = 20;
  const TrialState& first = states_.front();
  const double usual_ms =
      first.trial().time_ms.value_or(scheduler_.best_time()) * job_.work(first.shaped);
  const Seconds limit =
      setup_.reference_kernel ? options_.timeout : Seconds(2 + slowdown * usual_ms / 1000);
  return {job_,
          job_.signature(),
          device_.info().limits,
          reference_for_probes(),
          limit,
          options_.check != nullptr,
          setup_.shared_bytes,
          setup_.reference_kernel && was_timed(first) ? std::optional(default_) : std::nullopt,
          !backend_named(device_.info().backend).has(KTUNE_PLUGIN_OPAQUE_MEMORY),
          default_.key()};
}

TrialRunner& WinnerSelection::probe_runner() {
  return worker_runner_ ? *worker_runner_ : scheduler_.first_measurer().runner();
}

ProbeFindings WinnerSelection::examine(const RunnableConfig& runnable, bool wants_scope) {
  Measurer& measurer = scheduler_.first_measurer();
  ProbeFindings findings;
  if (!measurer.runner().compares_anything() && !options_.check) return findings;
  if (!prober_) {
    // A probe may well crash, which the application's own context would not survive.
    if (!measurer.runner().runs_in_worker()) {
      worker_options_ = options_;
      worker_options_.mode = TuneOptions::Mode::worker;
      worker_runner_.emplace(job_, device_, worker_options_, default_, setup_.reference_kernel);
    }
    prober_.emplace(probe_setup(), probe_runner());
  }
  const DeviceLock::Held held = measurer.take_device();
  try {
    findings = prober_->examine(runnable, wants_scope);
  } catch (const TuningError& error) {
    if (!worker_runner_) throw;
    log(Level::info, fmt::format("sizes are not probed, since {}", error.what()));
    prober_.emplace(probe_setup(), measurer.runner());
    worker_runner_.reset();
    findings = prober_->examine(runnable, wants_scope);
  }
  if (findings.wrong.empty() && (!findings.failed_at || wants_scope))
    recall_faults(runnable, findings);
  return findings;
}

std::string WinnerSelection::hold_to_unpinned(const std::vector<const TrialState*>& winners,
                                              TuneResult& result) {
  const std::optional<RunnableConfig> reference = setup_.unpinned_at(job_.problem);
  if (!reference) return "it cannot run at this size";
  if (!prober_) return {};  // Nothing is compared.
  ProbeSetup setup = probe_setup();
  setup.reference_at = setup_.unpinned_at;
  setup.limit = options_.timeout;
  setup.has_callback = false;
  setup.untuned.reset();
  setup.is_unchecked = true;
  Prober prober(std::move(setup), probe_runner());
  std::vector<std::vector<std::string>> scopes;
  for (const TrialState* winner : winners) {
    const RunnableConfig runnable = get(*winner);
    const DeviceLock::Held held = scheduler_.first_measurer().take_device();
    const ProbeFindings findings = prober.examine(runnable, true);
    if (!findings.wrong.empty()) return findings.wrong;
    scopes.push_back(whole_scope(findings));
  }
  for (std::size_t i = 0; i < scopes.size(); ++i) {
    for (const std::string& clause : scopes[i])
      add_once(i == 0 ? result.scope : result.otherwise[i - 1].scope, clause);
  }
  return {};
}

void WinnerSelection::recall_faults(const RunnableConfig& runnable, ProbeFindings& findings) const {
  for (const WrongConfig& wrong : setup_.known_wrong) {
    if (has_all_of(runnable.config, wrong.config) &&
        !excludes(whole_scope(findings), quantities_, wrong.at))
      findings.wrong = fmt::format("an earlier search found it wrong, at {}", to_string(wrong.at));
  }
}

std::vector<WrongConfig> WinnerSelection::list_wrong() const {
  const bool is_certain = !default_is_reference(setup_, options_);
  const bool any_right = std::ranges::any_of(states_, was_timed);
  // If none passes the probes, it may as well be the reference that is wrong there.
  const bool any_general = std::ranges::any_of(states_, [](const TrialState& state) {
    return was_timed(state) && state.findings && !state.is_set_aside;
  });
  const Values here = values_at(point_of(job_, states_.front().shaped, quantities_), quantities_);
  const auto shares_code = [](const TrialState& a, const TrialState& b) {
    return own_parameters(a.shaped.config) == own_parameters(b.shaped.config);
  };
  const auto built_ins = [](Values config) {
    for (const auto& [name, value] : own_parameters(config)) config.erase(name);
    return config;
  };
  std::vector<WrongConfig> wrong;
  for (const TrialState& state : states_) {
    const Trial& trial = state.trial();
    const bool strayed =
        trial.status == Trial::Status::crashed || trial.reason.starts_with("it wrote ");
    const bool failed_probe = any_general && state.findings && state.findings->failed_at;
    // If all of them stray, the buffers are too short.
    if (!state.decided ||
        (strayed ? !any_right : trial.status != Trial::Status::wrong_result && !failed_probe))
      continue;
    WrongConfig found{
        trial.config,
        was_timed(state) ? state.findings.value_or(ProbeFindings()).failed_at.value_or(here) : here,
        is_certain};
    // A launch's own block is then unlikely to mend it either.
    const bool fails_with_any_block =
        is_certain && built_ins(trial.config) == built_ins(states_.front().shaped.config) &&
        std::ranges::none_of(states_, [&](const TrialState& other) {
          return was_timed(other) && !other.is_set_aside && shares_code(other, state);
        });
    if (fails_with_any_block) found.config = own_parameters(found.config);
    const bool is_covered = std::ranges::any_of(wrong, [&](const WrongConfig& known) {
      return known.at == found.at && has_all_of(found.config, known.config);
    });
    if (!is_covered) wrong.push_back(std::move(found));
  }
  return wrong;
}

void WinnerSelection::draw(const std::string& subject, TuneResult& result, SearchOutcome& outcome) {
  const Definition& definition = *job_.definition;
  const bool votes = default_is_reference(setup_, options_);
  default_ = get(states_.front());
  quantities_ = quantities_of(job_.signature());
  const auto check_reference = [&] {
    // A caller's check that refuses everything has no place in a manifest to be corrected in.
    const bool is_callers = options_.check || !options_.expect.empty();
    if (!votes && (!is_callers || std::ranges::any_of(states_, was_timed)))
      outcome.wrong = list_wrong();
    check_that_reference_is_credible(states_, definition, votes, subject);
  };
  check_reference();
  // It follows the default, unless it is that.
  const bool is_default = has_all_of(states_.front().shaped.config, options_.config);
  const std::size_t place = is_default ? 0 : 1;
  TrialState* imposed =
      options_.config.empty() || place >= states_.size() ? nullptr : &states_[place];
  const auto check_imposed = [&] {
    if (imposed == nullptr || was_timed(*imposed)) return;
    outcome.wrong = list_wrong();
    throw TuningError(fmt::format("{}: {} is not recorded: {}", subject,
                                  to_string(imposed->shaped.config), imposed->trial().reason));
  };
  check_imposed();
  const std::vector<const TrialState*> winners =
      FinalRound(states_, job_, scheduler_, compiles_, imposed,
                 [this](const RunnableConfig& runnable, bool wants_scope) {
                   return examine(runnable, wants_scope);
                 })
          .hold();
  check_imposed();
  check_reference();  // Stored trials are checked only in the final round.
  if (winners.empty()) {
    throw TuningError(fmt::format("{}: no configuration could be timed: {}", subject,
                                  states_.front().trial().reason));
  }
  outcome.wrong = list_wrong();
  const ProbeFindings findings = winners.front()->findings.value_or(ProbeFindings());
  result.best = winners.front()->trial();
  result.scope = whole_scope(findings);
  for (const TrialState* other : std::span(winners).subspan(1)) {
    result.otherwise.push_back(
        {other->shaped.config, whole_scope(other->findings.value_or(ProbeFindings()))});
  }
  if (setup_.unpinned_at) outcome.differs_from_unpinned = hold_to_unpinned(winners, result);
  if (const std::string blame = votes ? blame_parameter(states_, definition) : ""; !blame.empty())
    add_note(result, blame);
  if (!findings.failed_at && findings.is_narrowed) {
    add_note(result, fmt::format("the winner serves only launches with {}, since no probe could "
                                 "tell whether it suits others",
                                 join(result.scope, " and ")));
  }
  if (!findings.failed_at) return;
  add_note(result, fmt::format("the winner serves only launches with {}, since at {}, {}{}",
                               join(result.scope, " and "), to_string(*findings.failed_at),
                               findings.failure,
                               result.otherwise.empty()
                                   ? ""
                                   : ". Others get " + to_string(result.otherwise.front().config)));
}

}  // namespace ktune::detail
