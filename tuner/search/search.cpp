#include "tuner/search/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/values.hpp"
#include "tuner/search/agenda.hpp"
#include "tuner/search/conclusion.hpp"
#include "tuner/search/votes.hpp"

namespace ktune {

std::string_view to_string(Trial::Status status) {
  constexpr std::string_view names[] = {"ok",           "pruned",  "invalid", "compile_error",
                                        "launch_error", "crashed", "timeout", "wrong_result"};
  return names[static_cast<std::size_t>(status)];
}

namespace detail {
namespace {

/// The pipeline: the agenda's points are compiled ahead, and each is examined as it gets ready.
class Search {
 public:
  Search(const Quest& quest, Rig& rig, CompileQueue& compiles, Journal& journal,
         const TuneOptions& options)
      : quest_(quest),
        job_(quest.job),
        definition_(*job_.definition),
        rig_(rig),
        compiles_(compiles),
        journal_(journal),
        options_(options),
        subject_(fmt::format("{} on {}", definition_.label(), rig.device().id)),
        deadline_(options.time > Seconds(0)
                      ? quest.start + std::chrono::duration_cast<Clock::duration>(
                                          std::min(options.time, Seconds(1e9)))
                      : Clock::time_point::max()),
        default_(quest.candidate(quest.first.front())),
        default_order_(compiles.get(tuned_macros(definition_, default_.config, default_.shape))),
        reference_(digest_reference()),
        agenda_(open_agenda()),
        examiner_(job_, rig, options, journal, {.candidate = default_, .order = default_order_},
                  quest.oracle, [&compiles] { compiles.wake(); }) {}

  void run(TuneResult& result, SearchOutcome& outcome) {
    Conclusion conclusion(quest_, rig_, options_, entrants_, examiner_, compiles_);
    try {
      try_candidates();
      outcome.finished = finished_;
      conclusion.draw(subject_, result, outcome);
    } catch (...) {
      list_trials(result);
      throw;
    }
    list_trials(result);
  }

  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search() {
    examiner_.rest();
    compiles_.cancel();
  }

 private:
  Digest digest_launch(const Candidate& candidate) const {
    return hash_values(candidate.shape, job_.bind(candidate), job_.work(candidate));
  }

  Digest digest_reference() const {
    if (options_.check) return {};
    if (quest_.oracle)
      return hash_values(quest_.oracle->obtained.key, quest_.oracle->kernel->symbol,
                         quest_.oracle->shape, job_.is_bold);
    return hash_values(default_.config, job_.is_bold);
  }

  /// What is known of a trial before it is run.
  TrialRow describe(const Candidate& candidate) const {
    TrialRow row{
        .space = quest_.space_digest,
        .launch = digest_launch(candidate),
        .reference = reference_,
        .limits = {options_.timeout.count(), rig_.resolver().settings().compile_timeout.count()}};
    row.trial.config = candidate.config;
    return row;
  }

  const TrialRow* recall(const TrialRow& wanted) const {
    return journal_.recall(wanted, quest_.oracle.has_value());
  }

  Agenda open_agenda() {
    if (default_order_->failure) std::rethrow_exception(default_order_->failure);
    const std::size_t points = quest_.space.count;
    journal_.begin(hash_values(job_.data, job_.variables, job_.cache_config, options_.flush_l2,
                               default_order_->obtained.target->compiler, rig_.device().driver),
                   quest_.space.sampled() ? 0 : points, default_.config);
    std::vector<Recalled> recalled;
    for (const TrialRow& row : journal_.earlier()) {
      const std::optional<std::size_t> point = quest_.space.find(row.trial.config);
      if (point && recall(describe(quest_.candidate(*point))) == &row)
        recalled.push_back({*point, row.trial.time_ms, row.space == quest_.space_digest});
    }
    const std::size_t budget = trials_planned(options_, points);
    const bool time_decides = options_.time > Seconds(0) && budget == points;
    return {
        make_strategy(options_.strategy, quest_.space, time_decides ? 0 : budget, options_.seed),
        budget, quest_.first, std::move(recalled)};
  }

  /// How many candidates may be under way.
  std::size_t lookahead() const {
    const std::size_t devices = examiner_.devices();
    const std::size_t threads = std::max(compiles_.threads(), devices);
    if (!agenda_.learns())
      return (options_.time > Seconds(0) && rig_.is_processor() ? 1 : 4) * threads;
    // What a model proposes before it has heard of the last ones is worth less, so it runs ahead
    // only as far as keeps the compilers and devices busy, and not through much of its budget.
    const std::size_t share = std::max<std::size_t>(agenda_.budget() / 5, 2);
    if (!many_binaries_) return entrants_.size() < 2 ? 2 : std::min(devices, share);
    return std::min(rig_.is_processor() ? threads : threads + devices, share);
  }

  void take_up(std::size_t point) {
    Entrant& entrant = entrants_.emplace_back(Entrant{point, quest_.candidate(point)});
    entrant.row = describe(entrant.candidate);
    entrant.was_wrong_before =
        std::ranges::any_of(quest_.known_wrong, [&](const WrongConfig& wrong) {
          return wrong.is_certain && has_all_of(entrant.candidate.config, wrong.config);
        });
    const Values macros =
        tuned_macros(definition_, entrant.candidate.config, entrant.candidate.shape);
    many_binaries_ = many_binaries_ || macros != default_order_->macros;
    // The default is always run, which shows that the job itself is sound.
    const TrialRow* stored = entrants_.size() == 1 ? nullptr : recall(entrant.row);
    if (stored == nullptr) {
      entrant.order = compiles_.order(macros);
      return pending_.push_back(&entrant);
    }
    entrant.row = *stored;
    entrant.row.trial.reused = entrant.decided = true;
    if (stored->trial.time_ms) examiner_.note_time(*stored->trial.time_ms);
    agenda_.tell(point, stored->trial.time_ms);
  }

  /// Returns whether there is anything left to do.
  bool top_up() {
    // A CPU takes turns at compiling a batch and timing it.
    if (rig_.is_processor() && !pending_.empty()) return true;
    while (pending_.size() < lookahead()) {
      const std::vector<std::size_t> points = agenda_.next(lookahead() - pending_.size());
      if (points.empty()) break;
      for (const std::size_t point : points) take_up(point);
    }
    return !pending_.empty();
  }

  /// One that a device could start on now, or null.
  Entrant* next_ready() const {
    const auto is_compiled = [](const Entrant* entrant) { return entrant->order->done.load(); };
    if (!examiner_.has_room() ||
        (rig_.is_processor() && !std::ranges::all_of(pending_, is_compiled)))
      return nullptr;
    const auto found = std::ranges::find_if(pending_, [&](const Entrant* entrant) {
      return !entrant->entered && is_compiled(entrant);
    });
    return found == pending_.end() ? nullptr : *found;
  }

  /// Waits a while for there to be something to do.
  void await(const std::function<bool()>& ready, Clock::time_point deadline) {
    if (ready()) return;
    if (examiner_.is_idle()) examiner_.rest();
    compiles_.wait(ready, std::min(deadline, Clock::now() + std::chrono::seconds(1)));
  }

  void take_outcomes() {
    for (Entrant* entrant : examiner_.collect()) {
      std::erase(pending_, entrant);
      entrant->order.reset();
      agenda_.tell(entrant->point, entrant->trial().time_ms);
      ++examined_;
    }
    if (default_is_reference(quest_, options_))
      check_that_default_repeats(entrants_, definition_, subject_);
  }

  void finish_trials() {
    while (!examiner_.is_idle()) {
      await([&] { return examiner_.has_news(); }, Clock::time_point::max());
      take_outcomes();
    }
  }

  void try_candidates() {
    while (top_up() && Clock::now() < deadline_) {
      report();
      await([&] { return examiner_.has_news() || next_ready() != nullptr; }, deadline_);
      if (Entrant* entrant = next_ready()) examiner_.enter(*entrant);
      take_outcomes();
    }
    finished_ = pending_.empty();
    finish_trials();
    examiner_.rest();  // A compile that awaits its turn could not be ended otherwise.
    compiles_.cancel();
    if (!entrants_.front().entered) examiner_.enter(entrants_.front());
    finish_trials();
    pending_.clear();
    report();
  }

  void list_trials(TuneResult& result) const {
    for (const Entrant& entrant : entrants_) {
      if (entrant.decided) result.trials.push_back(entrant.trial());
    }
    if (!result.trials.empty()) result.default_trial = result.trials.front();
  }

  void report() const {
    if (!options_.progress) return;
    const std::size_t done = entrants_.size() - pending_.size();
    Progress progress{done, agenda_.budget(),
                      fmt::format("{} on {}", definition_.name, rig_.device().id)};
    if (std::isfinite(examiner_.best_time()))
      progress.label += fmt::format(", best {:.4g} ms", examiner_.best_time());
    const Seconds spent = Clock::now() - quest_.start;
    if (examined_ > 1)
      progress.left =
          spent * static_cast<double>(progress.total - done) / static_cast<double>(examined_);
    if (options_.time > Seconds(0))
      progress.left =
          std::clamp(options_.time - spent, Seconds(0), progress.left.value_or(options_.time));
    options_.progress(progress);
  }

  const Quest& quest_;
  const Job& job_;
  const Definition& definition_;
  Rig& rig_;
  CompileQueue& compiles_;
  Journal& journal_;
  const TuneOptions& options_;
  const std::string subject_;
  const Clock::time_point deadline_;
  const Candidate default_;
  const std::shared_ptr<CompileQueue::Order> default_order_;
  const Digest reference_;
  Agenda agenda_;
  Examiner examiner_;
  std::deque<Entrant> entrants_;   ///< In the order taken up.
  std::vector<Entrant*> pending_;  ///< Being compiled or examined.
  std::size_t examined_ = 0;
  bool many_binaries_ = false;
  bool finished_ = false;
};

}  // namespace

void check_options(const TuneOptions& options) {
  check_strategy(options.strategy);
  if (!(options.timeout > Seconds(0))) throw InputError("the timeout of a launch must be above 0");
}

TuneOptions options_for(const Definition& definition, TuneOptions options) {
  const KernelOptions& own = definition.options;
  if (options.strategy == "auto" && !own.strategy.empty()) {
    try {
      check_strategy(options.strategy = own.strategy);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", definition.place_of("strategy"), error.what()));
    }
  }
  if (options.budget == 0) options.budget = own.budget;
  if (options.time <= Seconds(0)) options.time = own.time;
  check_options(options);
  return options;
}

std::size_t trials_planned(const TuneOptions& options, std::size_t points) {
  if (options.budget != 0) return std::min(options.budget, points);
  return options.time > Seconds(0) ? points : usual_budget(options.strategy, points);
}

void search(const Quest& quest, Rig& rig, CompileQueue& compiles, Journal& journal,
            const TuneOptions& options, TuneResult& result, SearchOutcome& outcome) {
  Search(quest, rig, compiles, journal, options).run(result, outcome);
}

void add_note(TuneResult& result, const std::string& note) {
  result.note +=
      result.note.empty() ? note : (result.note.ends_with('?') ? " Also, " : "; ") + note;
}

}  // namespace detail
}  // namespace ktune
