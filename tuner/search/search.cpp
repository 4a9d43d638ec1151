#include "tuner/search/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/values.hpp"
#include "tuner/search/shortcuts.hpp"
#include "tuner/search/trial_order.hpp"
#include "tuner/search/votes.hpp"
#include "tuner/search/winner_selection.hpp"
#include "tuner/strategy/priors.hpp"

namespace ktune {

std::string_view to_string(Trial::Status status) {
  constexpr std::string_view names[] = {"ok",           "pruned",  "invalid", "compile_error",
                                        "launch_error", "crashed", "timeout", "wrong_result"};
  return names[static_cast<std::size_t>(status)];
}

namespace detail {
namespace {

/// The pipeline: the configurations are compiled ahead, and each is examined as it gets ready.
class Search {
 public:
  Search(const SearchSetup& setup, TuningDevice& tuning_device, CompileQueue& compiles,
         TrialLog& trial_log, const TuneOptions& options)
      : setup_(setup),
        job_(setup.job),
        definition_(*job_.definition),
        device_(tuning_device),
        compiles_(compiles),
        trial_log_(trial_log),
        options_(options),
        subject_(fmt::format("{} on {}", definition_.label(), tuning_device.info().id)),
        deadline_(options.time > Seconds(0)
                      ? setup.start + std::chrono::duration_cast<Clock::duration>(
                                          std::min(options.time, Seconds(1e9)))
                      : Clock::time_point::max()),
        default_(default_trial()),
        reference_(digest_reference()),
        order_(make_order()),
        scheduler_(job_, tuning_device, options, trial_log, default_, setup.reference_kernel,
                   [&compiles] { compiles.wake(); }) {}

  void run(TuneResult& result, SearchOutcome& outcome) {
    WinnerSelection selection(setup_, device_, options_, states_, scheduler_, compiles_);
    try {
      try_configs();
      outcome.finished = finished_;
      outcome.leaves_record = leaves_record();
      if (!outcome.leaves_record) {
        note_economies(result);
        selection.draw(subject_, result, outcome);
      }
    } catch (...) {
      list_trials(result);
      throw;
    }
    list_trials(result);
  }

  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search() {
    scheduler_.rest();
    compiles_.cancel();
  }

 private:
  TrialState default_trial() const {
    TrialState state =
        trial_of(job_, setup_.first.front(), setup_.space.config_at(setup_.first.front()));
    if (!state.obstacle.empty()) throw InputError(state.obstacle);
    state.get_from(compiles_);
    for (const auto& order : state.orders) {
      if (order->failure) std::rethrow_exception(order->failure);
    }
    return state;
  }

  Digest digest_reference() const {
    if (options_.check) return {};
    if (setup_.reference_kernel)
      return hash_values(setup_.reference_kernel->key(), setup_.reference_kernel->shape,
                         job_.is_bold);
    return hash_values(default_.shaped.config, job_.is_bold);
  }

  /// What is known of a trial before it is run.
  TrialState describe(std::size_t index) const {
    TrialState state = trial_of(job_, index, setup_.space.config_at(index));
    state.row.space = setup_.space.digest;
    state.row.reference = reference_;
    state.row.limits = {options_.timeout.count(), device_.time_limit().count()};
    return state;
  }

  const StoredTrial* recall(const StoredTrial& wanted) const {
    return trial_log_.recall(wanted, setup_.reference_kernel.has_value());
  }

  Tried outcome_of(std::size_t index, const Trial& trial) const {
    return as_tried(index, trial, compiles_.threads());
  }

  bool ends_by_itself() const { return options_.budget == 0 && options_.time <= Seconds(0); }

  TrialOrder make_order() {
    const std::size_t count = setup_.space.count;
    const std::string& compiler = default_.orders.front()->obtained.target->compiler;
    // An application's data differs from run to run, and its searches must go on all the same.
    const bool takes_any_data = device_.shared() != nullptr;
    if (takes_any_data) trial_log_.ignore_arguments();
    trial_log_.begin(takes_any_data
                         ? hash_values(job_.cache_config, compiler, device_.info().driver)
                         : hash_values(job_.data, job_.variables, job_.cache_config,
                                       options_.flush_l2, compiler, device_.info().driver),
                     setup_.space.is_whole ? count : 0, default_.shaped.config);
    if (!options_.config.empty() || setup_.revisit != nullptr)
      return {setup_.space.strategy(count), setup_.first.size(), setup_.first, {}};
    std::vector<EarlierTrial> recalled;
    for (const StoredTrial& row : trial_log_.earlier()) {
      const std::optional<std::size_t> index = setup_.space.find(row.trial.config);
      if (index && recall(describe(*index).row) == &row)
        recalled.push_back({outcome_of(*index, row.trial), row.space == setup_.space.digest});
    }
    const std::size_t budget = trials_planned(options_, count);
    constexpr std::size_t always_whole = 128;
    const bool is_open = ends_by_itself()
                             ? budget < count || (setup_.follows_others && count > always_whole)
                             : options_.time > Seconds(0) && budget == count;
    return {setup_.space.strategy(is_open ? 0 : budget), budget, setup_.first, std::move(recalled)};
  }

  /// How many configurations may be under way.
  std::size_t lookahead() const {
    const std::size_t devices = scheduler_.devices();
    const std::size_t threads = std::max(compiles_.threads(), devices);
    if (!order_.learns())
      return (options_.time > Seconds(0) && device_.is_processor() ? 1 : 4) * threads;
    // What a model proposes before it has heard of the last ones is worth less, so it runs ahead
    // only as far as keeps the compilers and devices busy, and not through much of its budget.
    const std::size_t share = std::max<std::size_t>(order_.budget() / 5, 2);
    if (!many_binaries_) return states_.size() < 2 ? 2 : std::min(devices, share);
    return std::min(device_.is_processor() ? threads : threads + devices, share);
  }

  void take_up(std::size_t index) {
    TrialState& state = states_.emplace_back(describe(index));
    state.was_wrong_before = std::ranges::any_of(setup_.known_wrong, [&](const WrongConfig& wrong) {
      return wrong.is_certain && has_all_of(state.shaped.config, wrong.config);
    });
    many_binaries_ = many_binaries_ || state.binaries != default_.binaries;
    // The default is always run, which shows that the job itself is sound.
    const StoredTrial* stored = states_.size() == 1 ? nullptr : recall(state.row);
    if (stored == nullptr) {
      state.order_from(compiles_);
      return pending_.push_back(&state);
    }
    state.row = *stored;
    state.row.trial.reused = state.decided = true;
    if (stored->trial.time_ms) scheduler_.note_time(*stored->trial.time_ms);
    order_.tell(outcome_of(index, stored->trial));
  }

  /// Returns whether there is anything left to do.
  bool top_up() {
    // While the device is what holds the search up, the model had better choose several at once.
    if (order_.learns() && 3 * pending_.size() > 2 * lookahead() && next_ready() != nullptr)
      return true;
    is_settled_ = ends_by_itself() && order_.is_settled();
    if (is_settled_) return false;
    std::erase_if(pending_, [&, all = pending_](TrialState* state) {
      return shortcuts_.ends_compile(*state, all);
    });
    // A CPU takes turns at compiling a batch and timing it.
    if (device_.is_processor() && !pending_.empty()) return true;
    while (pending_.size() < lookahead()) {
      const std::vector<std::size_t> indices = order_.next(lookahead() - pending_.size());
      if (indices.empty()) break;
      for (const std::size_t index : indices) take_up(index);
    }
    return !pending_.empty();
  }

  /// One that a device could start on now, or null.
  TrialState* next_ready() const {
    const auto is_compiled = [](const TrialState* state) { return state->is_compiled(); };
    if (!scheduler_.has_room() ||
        (device_.is_processor() && !std::ranges::all_of(pending_, is_compiled)))
      return nullptr;
    const auto found = std::ranges::find_if(
        pending_, [&](const TrialState* state) { return !state->entered && is_compiled(state); });
    return found == pending_.end() ? nullptr : *found;
  }

  /// Waits a while for there to be something to do.
  void await(const std::function<bool()>& ready, Clock::time_point deadline) {
    if (ready()) return;
    if (scheduler_.is_idle()) scheduler_.rest();
    compiles_.wait(ready, std::min(deadline, Clock::now() + std::chrono::seconds(1)));
  }

  void take_outcomes() {
    for (TrialState* state : scheduler_.collect()) {
      std::erase(pending_, state);
      shortcuts_.learn_from(*state);
      state->orders.clear();
      order_.tell(outcome_of(state->index, state->trial()));
      ++examined_;
    }
    if (default_is_reference(setup_, options_))
      check_that_default_repeats(states_, definition_, subject_);
  }

  void finish_trials() {
    while (!scheduler_.is_idle()) {
      await([&] { return scheduler_.has_news(); }, Clock::time_point::max());
      take_outcomes();
    }
  }

  void try_configs() {
    while (top_up() && Clock::now() < deadline_) {
      report();
      await([&] { return scheduler_.has_news() || next_ready() != nullptr; }, deadline_);
      if (TrialState* state = next_ready(); state != nullptr && shortcuts_.passes_over(*state)) {
        std::erase(pending_, state);
      } else if (state != nullptr) {
        scheduler_.enter(*state);
      }
      take_outcomes();
    }
    finished_ = is_settled_ || pending_.empty();
    finish_trials();
    scheduler_.rest();  // A compile that awaits its turn could not be ended otherwise.
    compiles_.cancel();
    if (!states_.front().entered) scheduler_.enter(states_.front());
    finish_trials();
    pending_.clear();
    report();
  }

  /// Whether it is a revisit in which no rival was faster than the winner, and none was wrong.
  bool leaves_record() const {
    if (setup_.revisit == nullptr || setup_.revisit->records != Revisit::Records::news)
      return false;
    const double mark = (1 - least_gain) * setup_.revisit->earlier.best.time_ms.value_or(INFINITY);
    return std::ranges::none_of(states_, [&](const TrialState& state) {
      const Trial& trial = state.trial();
      return contains(setup_.revisit->rivals, trial.config) &&
             (trial.time_ms ? *trial.time_ms < mark
                            : trial.status == Trial::Status::wrong_result ||
                                  trial.status == Trial::Status::crashed);
    });
  }

  void note_economies(TuneResult& result) const {
    const auto tried =
        static_cast<std::size_t>(std::ranges::count(states_, true, &TrialState::decided));
    const std::string all = count_to_string(result.space_size, result.space_accuracy);
    if (is_settled_ && tried < setup_.space.count) {
      add_note(result, settled_note(tried, all));
    } else if (ends_by_itself() && options_.config.empty() && setup_.revisit == nullptr &&
               order_.budget() < setup_.space.count) {
      add_note(
          result,
          fmt::format("{} of {} configurations were tried; a budget or a time sets another limit",
                      tried, all));
    }
    shortcuts_.add_notes(result);
  }

  void list_trials(TuneResult& result) const {
    for (const TrialState& state : states_) {
      if (state.decided) result.trials.push_back(state.trial());
    }
    if (!result.trials.empty()) result.default_trial = result.trials.front();
  }

  void report() const {
    if (!options_.progress) return;
    const std::size_t done = states_.size() - pending_.size() - shortcuts_.count();
    Progress progress{done, order_.budget(),
                      fmt::format("{} on {}", definition_.name, device_.info().id)};
    if (std::isfinite(scheduler_.best_time()))
      progress.label += fmt::format(", best {:.4g} ms", scheduler_.best_time());
    const Seconds spent = Clock::now() - setup_.start;
    if (examined_ > 1)
      progress.left =
          spent * static_cast<double>(progress.total - done) / static_cast<double>(examined_);
    if (options_.time > Seconds(0))
      progress.left =
          std::clamp(options_.time - spent, Seconds(0), progress.left.value_or(options_.time));
    options_.progress(progress);
  }

  const SearchSetup& setup_;
  const Job& job_;
  const Definition& definition_;
  TuningDevice& device_;
  CompileQueue& compiles_;
  TrialLog& trial_log_;
  const TuneOptions& options_;
  const std::string subject_;
  const Clock::time_point deadline_;
  const TrialState default_;
  const Digest reference_;
  TrialOrder order_;
  TrialScheduler scheduler_;
  std::deque<TrialState> states_;     ///< In the order taken up.
  std::vector<TrialState*> pending_;  ///< Being compiled or examined.
  std::size_t examined_ = 0;
  bool many_binaries_ = false;
  Shortcuts shortcuts_{job_, device_.info(), order_, compiles_};
  bool is_settled_ = false;
  bool finished_ = false;
};

}  // namespace

void search(const SearchSetup& setup, TuningDevice& tuning_device, CompileQueue& compiles,
            TrialLog& trial_log, const TuneOptions& options, TuneResult& result,
            SearchOutcome& outcome) {
  Search(setup, tuning_device, compiles, trial_log, options).run(result, outcome);
}

void add_note(TuneResult& result, const std::string& note) {
  result.note +=
      result.note.empty() ? note : (result.note.ends_with('?') ? " Also, " : "; ") + note;
}

}  // namespace detail
}  // namespace ktune
