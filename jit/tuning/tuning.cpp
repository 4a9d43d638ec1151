#include "jit/tuning/tuning.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/access.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cache/store/catalog.hpp"
#include "jit/tuning/hints.hpp"
#include "tuner/job/arguments.hpp"

namespace ktune::detail {
namespace {

Runnable runnable_of(const Pick& pick) {
  return {{*pick.config, pick.shape}, pick.build->obtained, pick.build->kernel};
}

/// Gives nothing where a launch would be an error.
ReferenceAt wherever_launchable(std::function<Pick(const Problem&)> choose) {
  return [choose = std::move(choose)](const Problem& problem) -> std::optional<Runnable> {
    try {
      const Pick pick = choose(problem);
      return pick.shape.grid.total() == 0 ? std::nullopt : std::optional(runnable_of(pick));
    } catch (const InputError&) {
      return std::nullopt;
    } catch (const CompileError&) {
      return std::nullopt;
    } catch (const Miss&) {
      return std::nullopt;
    }
  };
}

/// The places in the listing of those configurations that it has.
std::vector<std::size_t> points_of(std::span<const Values> configs, const Listing& listing,
                                   const Definition& definition) {
  std::vector<std::size_t> points;
  for (const Values& config : configs) {
    if (const auto point = listing.find(config)) points.push_back(*point);
    if (points.empty()) throw Error(definition.label() + ": its default is not in its space");
  }
  return points;
}

Candidate laid_out(const Definition& definition, Values config, const Problem& problem,
                   const Limits& limits) {
  Candidate candidate{std::move(config)};
  lay_out(definition, candidate.config, problem, limits, candidate.shape);
  return candidate;
}

Listing list_for_search(const Space& space, const Problem& problem, const TuneOptions& options,
                        const std::vector<Values>& wanted) {
  // However short the time, an ordinary space is listed whole.
  constexpr Seconds least_time{0.5};
  ListingOptions listing{.seed = options.seed, .wanted = wanted, .progress = options.progress};
  if (options.time > Seconds(0)) listing.time = std::max(options.time / 2, least_time);
  return space.list(problem, listing);
}

void note_limits(const Listing& listing, const TuneOptions& options, TuneResult& result) {
  result.space_size = listing.valid;
  result.space_accuracy = listing.accuracy;
  if (listing.sampled()) add_note(result, listing.note);
  const std::size_t planned = trials_planned(options, listing.count);
  if (options.budget == 0 && planned < listing.count) {
    add_note(
        result,
        fmt::format("{} of {} configurations were tried; a budget or a time sets another limit",
                    planned, count_to_string(listing.valid, listing.accuracy)));
  }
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
  const Listing listing = space.list(problem, {.time = Seconds(0.5), .warns = false});
  if (listing.sampled() || trials_planned(options_, listing.count) < listing.count) return;
  const Values first = first_macros(definition_, limits);
  for (std::size_t point = 0; point < listing.count && ahead_.size() < 2 * compiles_.threads();
       ++point) {
    const Candidate candidate = laid_out(*definition_, listing.config(point), problem, limits);
    const Values macros = tuned_macros(*definition_, candidate.config, candidate.shape);
    if (macros != first) add_once(ahead_, compiles_.order(macros));
  }
}

std::function<Pick(const Problem&)> Tuning::default_of(const DefinitionPtr& other) {
  const auto program =
      std::make_shared<Program>(resolver_, other, program_.destination(), Purpose::trial, hooks());
  return [this, other, program](const Problem& own) {
    Size size = own.to_size(definition_->rules);
    std::erase_if(size.named,
                  [&](const auto& named) { return !contains(other->rules.sizes, named.first); });
    Problem same(other->rules, size.range);
    same.name(*other, size.named);
    return program->pick_default(same);
  };
}

ReferenceAt Tuning::oracle_for(const Problem& problem, const Values& default_config) {
  const DefinitionPtr reference = options_.reference ? Access::state(*options_.reference)
                                                     : reference_of(*definition_, default_config);
  if (!reference) return {};
  const auto pick = default_of(reference);
  pick(problem);  // At the tuned size, an error is the user's to see.
  return wherever_launchable(pick);
}

std::optional<Tuning::Unpinned> Tuning::unpinned(const Problem& problem,
                                                 const Values& default_config) {
  if (definition_->unpinned.empty()) return std::nullopt;
  Draft draft = definition_->as_listed ? *definition_->as_listed : *definition_;
  draft.unpin();
  Unpinned made;
  for (const Choice& pinned : definition_->unpinned) {
    if (!definition_->held.contains(pinned.name))
      made.pins[pinned.name] = default_config.at(pinned.name);
  }
  try {
    const DefinitionPtr usual = with_own_values(resolver_, define(std::move(draft)),
                                                program_.destination(), Purpose::trial);
    auto pick = default_of(usual);
    made.config = *pick(problem).config;
    if (has_all_of(made.config, made.pins)) return std::nullopt;
    if (const DefinitionPtr reference = reference_of(*usual, made.config))
      pick = default_of(reference);
    made.reference_at = wherever_launchable(pick);
  } catch (const Error&) {
    made.reference_at = [](const Problem&) { return std::nullopt; };
  }
  return made;
}

Record Tuning::blank_record(const Size& size) const {
  Values variant = definition_->variant;
  variant.insert(definition_->held.begin(), definition_->held.end());
  return {.job = program_.job(),
          .source = definition_->sources->main().name,
          .source_digest = definition_->sources->digest.hex(),
          .kernel = definition_->name,
          .variant = variant,
          .model = rig_.device().name,
          .target = program_.first().obtained.target->id,
          .size = size,
          .checks = checks_of(*definition_)};
}

TuneResult Tuning::blank_result(const Record& record, const Space& space) const {
  const DeviceInfo& device = rig_.device();
  TuneResult result{definition_->file, definition_->name, record.variant, record.size, device.id};
  result.model = device.name;
  result.note = space.note();
  for (const std::string& remark : idle_parameters(*definition_, device)) add_note(result, remark);
  if (!rig_.partners().empty())
    add_note(result, fmt::format("{} devices shared the trials", rig_.partners().size() + 1));
  return result;
}

void Tuning::tune(const Problem& problem, const JobMaker& make_job, TuneResult& result,
                  std::uint64_t shared_bytes) {
  const Clock::time_point start = Clock::now();
  const Definition& definition = *definition_;
  const DeviceInfo& device = rig_.device();
  if (options_.mode == TuneOptions::Mode::worker) rig_.warm_up();
  const std::uint32_t dimensions = dimensions_of(definition, problem);
  const Space& space = program_.space(dimensions);
  Record record = blank_record(problem.to_size(definition.rules));
  result = blank_result(record, space);

  // Preparing takes a core too, and may compile.
  std::optional<Processors::Turn> turn(std::in_place, resolver_.toolchain().processors(), SIZE_MAX);
  Pick preferred = program_.pick_default(problem);
  if (preferred.shape.grid.total() == 0)
    throw InputError(fmt::format("{} cannot be tuned for an empty range", definition.label()));
  // A launch makes do with a binary for an older target, and a search does not.
  record.target = program_.obtain(preferred.build->macros, Purpose::trial).target->id;
  const EarlierEvidence earlier(program_.knowledge(dimensions), record, options_);
  const ReferenceAt oracle_at = oracle_for(problem, *preferred.config);
  const bool has_judge =
      oracle_at || options_.check || (has_expect(definition) && !definition.capture);
  // A default that is known to be wrong cannot be the reference.
  const bool substitutes = !has_judge && earlier.knows_wrong();
  const auto untuned = [&](const Problem& size) {
    return substitutes ? program_.pick_untuned(size) : program_.pick_default(size);
  };
  const Pick other = untuned(problem);
  const bool is_replaced = *other.config != *preferred.config;
  if (is_replaced) {
    add_note(result, fmt::format("the default ({}) was found wrong before, so ({}) took its place; "
                                 "a fresh search forgets that",
                                 to_string(*preferred.config), to_string(*other.config)));
    preferred = other;
  }
  Journal journal(resolver_.store(), {record, device.id}, options_.fresh);

  std::vector<Values> wanted =
      first_guesses(resolver_.store(), record, journal.earlier().empty() && !options_.fresh, space,
                    *preferred.config);
  wanted.insert(wanted.begin(), *preferred.config);
  const std::size_t first_count = wanted.size();
  for (const TrialRow& row : journal.earlier()) wanted.push_back(row.trial.config);
  const Listing listing = list_for_search(space, problem, options_, wanted);
  note_limits(listing, options_, result);
  const auto candidate = [&](std::size_t point) {
    Candidate made = laid_out(definition, listing.config(point), problem, device.limits);
    made.shape.shared_bytes = std::max(made.shape.shared_bytes, shared_bytes);
    return made;
  };
  const std::optional<Unpinned> usual = unpinned(problem, *preferred.config);
  const std::optional<Runnable> extra = usual ? usual->reference_at(problem) : std::nullopt;
  // The buffers must have room for the launch without the pins too.
  const Candidates candidates{listing.count + (extra ? 1 : 0), [&](std::size_t point) {
                                return point < listing.count ? candidate(point)
                                                             : laid_out(definition, usual->config,
                                                                        problem, device.limits);
                              }};
  Job job = make_job(candidates, Filling::bold);
  const Quest quest{job,
                    listing,
                    space.digest(),
                    candidate,
                    points_of(std::span(wanted).first(first_count), listing, definition),
                    oracle_at ? oracle_at(problem) : std::nullopt,
                    start,
                    oracle_at ? oracle_at : wherever_launchable(untuned),
                    earlier.binding(),
                    shared_bytes,
                    usual ? usual->reference_at : ReferenceAt()};
  if (!quest.oracle && !options_.check && !job.has_expected_results() && !is_replaced)
    record.compared_with = {space.defaults(1).front()};
  turn.reset();
  SearchOutcome outcome;
  try {
    outcome = search_with(quest, journal, earlier, record, result);
  } catch (const UnsuitableData& error) {
    if (!job.is_bold) throw;
    log(Level::info, fmt::format("plainer data is used, since {}", error.what()));
    job = make_job(candidates, Filling::plain);
    result.trials.clear();
    outcome = search_with(quest, journal, earlier, record, result);
  }
  ahead_.clear();
  turn.emplace(resolver_.toolchain().processors(), SIZE_MAX);
  const bool is_held = usual && usual->confine(record, outcome.differs_from_unpinned, result);
  keep(std::move(record), problem, is_held ? std::nullopt : earlier.record(), journal, result);
  journal.end(result, {});
}

bool Tuning::Unpinned::confine(Record& record, const std::string& difference,
                               TuneResult& result) const {
  if (difference.empty()) {
    if (!record.compared_with.empty()) record.compared_with.push_back(config);
    return false;
  }
  record.variant.insert(pins.begin(), pins.end());
  add_note(result, fmt::format("the winner serves only launches that also set {}, since it does "
                               "not agree with those that do not: {}",
                               to_string(pins), difference));
  return true;
}

SearchOutcome Tuning::search_with(const Quest& quest, Journal& journal,
                                  const EarlierEvidence& earlier, Record& record,
                                  TuneResult& result) {
  SearchOutcome outcome;
  try {
    search(quest, rig_, compiles_, journal, options_, result, outcome);
  } catch (const TuningError& error) {
    journal.end(result, error.what());
    // If all fail on data that ktune chose boldly, they get another chance.
    if (!outcome.wrong.empty() && !quest.job.is_bold) {
      record.has_winner = false;
      earlier.pass_on(outcome, result.trials, record);
      resolver_.store().put(record);
      catalog_if_new(resolver_.store(), *definition_);
    }
    throw;
  }
  earlier.pass_on(outcome, result.trials, record);
  const std::size_t points = quest.space.count;
  if (outcome.finished && quest.space.ending != Listing::Ending::out_of_time &&
      trials_planned(options_, points) >= trials_planned(options_for(*definition_, {}), points))
    record.space_digest = quest.space_digest.hex();
  return outcome;
}

void Tuning::keep(Record record, const Problem& problem, const std::optional<Record>& earlier,
                  const Journal& journal, TuneResult& result) {
  const Space& space = program_.space(dimensions_of(*definition_, problem));
  const Candidate winner =
      laid_out(*definition_, result.best.config, problem, rig_.device().limits);
  program_.obtain(tuned_macros(*definition_, winner.config, winner.shape), Purpose::build);
  record.config = winner.config;
  record.scope = result.scope;
  record.otherwise = result.otherwise;
  record.time_ms = result.best.time_ms.value_or(0);
  record.default_ms = result.default_trial.time_ms.value_or(0);
  record.trials = std::ranges::count_if(
      result.trials, [](const Trial& trial) { return trial.time_ms.has_value(); });
  record.samples = result.best.samples.size();

  Store& store = resolver_.store();
  const Record* old = earlier && earlier->has_winner ? &*earlier : nullptr;
  const bool untried =
      old != nullptr && !old->checks.empty() && space.contains(old->config) &&
      !journal.is_outdated(old->config) &&
      std::ranges::find(result.trials, old->config, &Trial::config) == result.trials.end();
  if (untried && old->time_ms < record.time_ms && !options_.fresh) {
    add_note(result,
             "an earlier record is faster than all that this partial search tried, so it stays");
    Record kept = *old;
    kept.wrong = record.wrong;
    kept.cleared = record.cleared;
    if (!record.space_digest.empty()) kept.space_digest = record.space_digest;
    store.put(kept);
  } else {
    if (old != nullptr && !space.contains(old->config) && old->time_ms < record.time_ms) {
      add_note(result,
               fmt::format("this replaces a faster record that lies outside this space ({})",
                           to_string(old->config)));
    }
    // A search that confirms a record leaves it as well founded as it was.
    if (old != nullptr && old->config == record.config && record.space_digest.empty()) {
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
  const std::uint32_t dimensions = dimensions_of(*definition_, problem);
  const std::string size = to_string(problem.to_size(definition_->rules));
  const std::string space = program_.space(dimensions).digest().hex();
  const Knowledge knowledge = program_.knowledge(dimensions);
  const std::vector<Quantity> quantities = quantities_of(program_.signature());
  return std::ranges::any_of(knowledge.records, [&](const Record& record) {
    // A record without evidence does not tell which results it was held to.
    return record.model == rig_.device().name && to_string(record.size) == size &&
           record.space_digest == space && record.has_winner &&
           (!record.checks.empty() || !has_expect(*definition_)) &&
           knowledge.objection_to({record.config, record.scope}, quantities) == nullptr;
  });
}

}  // namespace ktune::detail
