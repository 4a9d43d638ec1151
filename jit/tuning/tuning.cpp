#include "jit/tuning/tuning.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cache/store/catalog.hpp"
#include "core/base/access.hpp"
#include "core/base/text.hpp"
#include "jit/tuning/hints.hpp"
#include "jit/tuning/reference.hpp"

namespace ktune::detail {
namespace {

void add_note(TuneResult& result, const std::string& note) {
  result.note +=
      result.note.empty() ? note : (result.note.ends_with('?') ? " Also, " : "; ") + note;
}

Candidate laid_out(const Definition& definition, Values config, const Problem& problem,
                   const Limits& limits) {
  Candidate candidate{std::move(config)};
  lay_out(definition, candidate.config, problem, limits, candidate.shape);
  return candidate;
}

}  // namespace

Tuning::Tuning(Rig& rig, const DefinitionPtr& definition, const TuneOptions& options,
               Purpose purpose, const std::optional<Problem>& first_problem)
    : rig_(rig),
      resolver_(rig.resolver()),
      definition_(with_own_values(resolver_, definition, Destination(rig.device()), purpose)),
      options_(options_for(*definition, options)),
      compiles_(resolver_,
                [this](const Values& macros) {
                  return counted(
                      resolver_.get(*definition_, macros, rig_.device().targets, Purpose::trial));
                }),
      program_(first_program(purpose, first_problem)) {}

Obtained Tuning::counted(Obtained obtained) {
  if (obtained.layer == nullptr) ++compiled_;
  return obtained;
}

Program::Hooks Tuning::hooks() {
  return {{}, [this](const Obtained& obtained) { counted(obtained); }};
}

Program Tuning::first_program(Purpose purpose, const std::optional<Problem>& first_problem) {
  const Processors::Turn turn(resolver_.toolchain().processors(), SIZE_MAX);
  if (first_problem && resolver_.settings().compile) {
    try {
      resolver_.get(*definition_, first_macros(definition_, rig_.device().limits),
                    rig_.device().targets, Purpose::check);
    } catch (const Miss&) {
      rig_.warm_up();
      compile_ahead(*first_problem);
    } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): the program tries again.
    }
  }
  return {resolver_, definition_, Destination(rig_.device()), purpose, hooks()};
}

void Tuning::compile_ahead(const Problem& problem) {
  const Limits& limits = rig_.device().limits;
  const Space space(definition_, dimensions_of(*definition_, problem), limits);
  if (!space.decides_binaries_alone() || options_.time > Seconds(0)) return;
  // A large space is seldom searched whole, and listing it twice would cost more than this gains.
  constexpr double most_combinations = 50000;
  if (space.combinations() > most_combinations) return;
  const Listing listing = space.list(problem);
  if (trials_planned(options_, listing.count) < listing.count) return;
  const Values first = first_macros(definition_, limits);
  for (std::size_t point = 0; point < listing.count && ahead_.size() < 2 * compiles_.threads();
       ++point) {
    const Candidate candidate = laid_out(*definition_, listing.config(point), problem, limits);
    const Values macros = tuned_macros(*definition_, candidate.config, candidate.shape);
    if (macros != first) add_once(ahead_, compiles_.order(macros));
  }
}

std::optional<Runnable> Tuning::oracle_for(const Problem& problem, const Values& default_config) {
  // A capture holds no other kernel's source.
  if (!options_.reference && (definition_->options.reference.empty() || definition_->capture))
    return std::nullopt;
  const DefinitionPtr reference = options_.reference ? Access::state(*options_.reference)
                                                     : reference_of(*definition_, default_config);
  Size size = problem.to_size(definition_->rules);
  std::erase_if(size.named,
                [&](const auto& named) { return !contains(reference->rules.sizes, named.first); });
  Problem same(reference->rules, size.range);
  same.name(*reference, size.named);
  Program program(resolver_, reference, program_.destination(), Purpose::trial, hooks());
  const Pick pick = program.pick_default(same);
  return Runnable{{*pick.config, pick.shape}, pick.build->obtained, pick.build->kernel};
}

Record Tuning::blank_record(const Size& size) const {
  return {.job = program_.job(),
          .source = definition_->sources->main().name,
          .source_digest = definition_->sources->digest.hex(),
          .kernel = definition_->name,
          .variant = definition_->variant,
          .model = rig_.device().name,
          .target = program_.first().obtained.target->id,
          .size = size};
}

void Tuning::tune(const Problem& problem, const JobMaker& make_job, TuneResult& result,
                  std::uint64_t shared_bytes) {
  const Clock::time_point start = Clock::now();
  const Definition& definition = *definition_;
  const DeviceInfo& device = rig_.device();
  if (options_.mode == TuneOptions::Mode::worker) rig_.warm_up();
  const Space& space = program_.space(dimensions_of(definition, problem));
  result = {definition.file, definition.name, definition.variant, problem.to_size(definition.rules),
            device.id};
  result.model = device.name;
  result.note = space.note();
  for (const std::string& remark : idle_parameters(definition, device)) add_note(result, remark);

  if (!rig_.partners().empty())
    add_note(result, fmt::format("{} devices shared the trials", rig_.partners().size() + 1));

  // Preparing takes a core too, and may compile.
  std::optional<Processors::Turn> turn(std::in_place, resolver_.toolchain().processors(), SIZE_MAX);
  const Pick preferred = program_.pick_default(problem);
  if (preferred.shape.grid.total() == 0)
    throw InputError(fmt::format("{} cannot be tuned for an empty range", definition.label()));
  Record record = blank_record(result.size);
  // A launch makes do with a binary for an older target, and a search does not.
  record.target = program_.obtain(preferred.build->macros, Purpose::trial).target->id;
  Journal journal(resolver_.store(), {record, device.id}, options_.fresh);

  std::vector<Values> wanted =
      first_guesses(resolver_.store(), record, journal.earlier().empty() && !options_.fresh, space,
                    *preferred.config);
  wanted.insert(wanted.begin(), *preferred.config);
  const std::size_t first_count = wanted.size();
  for (const TrialRow& row : journal.earlier()) wanted.push_back(row.trial.config);
  const Listing listing = space.list(problem, options_.seed, wanted);
  result.space_size = listing.count;
  std::vector<std::size_t> first;
  for (std::size_t i = 0; i < first_count; ++i) {
    if (const auto point = listing.find(wanted[i])) first.push_back(*point);
    if (first.empty()) throw Error(definition.label() + ": its default is not in its space");
  }
  const auto candidate = [&](std::size_t point) {
    Candidate made = laid_out(definition, listing.config(point), problem, device.limits);
    made.shape.shared_bytes = std::max(made.shape.shared_bytes, shared_bytes);
    return made;
  };
  const Job job = make_job({listing.count, candidate});
  const Quest quest{job,       listing, space.digest(),
                    candidate, first,   oracle_for(problem, *preferred.config),
                    start};
  turn.reset();

  const std::size_t planned = trials_planned(options_, listing.count);
  if (listing.sampled)
    add_note(result,
             fmt::format(
                 "the space is too large to list, so {} of its configurations were drawn at random",
                 listing.count));
  if (options_.budget == 0 && planned < listing.count)
    add_note(
        result,
        fmt::format("{} of {} configurations were tried; a budget or a time sets another limit",
                    planned, listing.count));
  try {
    const bool finished = search(quest, rig_, compiles_, journal, options_, result);
    if (finished && planned >= trials_planned(options_for(definition, {}), listing.count))
      record.space_digest = space.digest().hex();
  } catch (const TuningError& error) {
    journal.end(result, error.what());
    throw;
  }
  ahead_.clear();
  turn.emplace(resolver_.toolchain().processors(), SIZE_MAX);
  keep(std::move(record), laid_out(definition, result.best.config, problem, device.limits), space,
       journal, result);
  journal.end(result, {});
}

void Tuning::keep(Record record, const Candidate& winner, const Space& space,
                  const Journal& journal, TuneResult& result) {
  program_.obtain(tuned_macros(*definition_, winner.config, winner.shape), Purpose::build);
  record.config = winner.config;
  record.time_ms = result.best.time_ms.value_or(0);
  record.default_ms = result.default_trial.time_ms.value_or(0);
  record.trials = std::ranges::count_if(
      result.trials, [](const Trial& trial) { return trial.time_ms.has_value(); });
  record.samples = result.best.samples.size();

  Store& store = resolver_.store();
  const std::vector<Record> records = program_.records();
  const auto old = std::ranges::find(records, slot_of(record), slot_of);
  const bool untried =
      old != records.end() && space.contains(old->config) && !journal.is_outdated(old->config) &&
      std::ranges::find(result.trials, old->config, &Trial::config) == result.trials.end();
  if (untried && old->time_ms < record.time_ms && !options_.fresh) {
    add_note(result,
             "an earlier record is faster than all that this partial search tried, so it stays");
    if (!record.space_digest.empty()) {
      Record kept = *old;
      kept.space_digest = record.space_digest;
      store.put(kept);
    }
  } else {
    if (old != records.end() && !space.contains(old->config) && old->time_ms < record.time_ms) {
      add_note(result,
               fmt::format("this replaces a faster record that lies outside this space ({})",
                           to_string(old->config)));
    }
    // A search that confirms a record leaves it as well founded as it was.
    if (old != records.end() && old->config == record.config && record.space_digest.empty()) {
      record.trials = std::max(record.trials, old->trials);
      record.space_digest = old->space_digest;
    }
    store.put(record);
  }
  catalog_if_new(store, *definition_);
  program_.warm();
  store.flush(Layer::usual_patience);
}

bool Tuning::is_tuned(const Problem& problem) {
  const std::string size = to_string(problem.to_size(definition_->rules));
  const std::string space = program_.space(dimensions_of(*definition_, problem)).digest().hex();
  return std::ranges::any_of(program_.records(), [&](const Record& record) {
    return record.model == rig_.device().name && to_string(record.size) == size &&
           record.space_digest == space;
  });
}

}  // namespace ktune::detail
