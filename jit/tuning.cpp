#include "jit/tuning.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cache/store/catalog.hpp"
#include "core/base/text.hpp"
#include "tuner/search.hpp"

namespace ktune::detail {
namespace {

const DeviceInfo& device_of(const Program& program) {
  const std::optional<DeviceInfo>& device = program.destination().device;
  if (!device) throw InputError("tuning needs a device, not only a target");
  return *device;
}

void add_note(TuneResult& result, const std::string& note) {
  result.note += result.note.empty() ? note : "; " + note;
}

/// Whether the name stands as a word in a source, the entry, a macro's value or a formula.
bool is_used(const Definition& definition, const std::string& name) {
  const auto has_word = [&](std::string_view text) {
    for (std::size_t at = 0; (at = text.find(name, at)) != std::string_view::npos; ++at) {
      const std::size_t end = at + name.size();
      if ((at == 0 || !is_word_character(text[at - 1])) &&
          (end == text.size() || !is_word_character(text[end])))
        return true;
    }
    return false;
  };
  const KernelOptions& options = definition.options;
  std::string written =
      definition.entry + ' ' + to_string(options.defines) + ' ' + options.shared.text;
  for (const auto* formulas : {&options.block, &options.grid, &options.per_thread}) {
    for (const Formula& formula : *formulas) written += ' ' + formula.text;
  }
  for (const ArgumentOptions& argument : options.args)
    written += ' ' + argument.value.text + ' ' + argument.local.text;
  return is_built_in_parameter(name) || definition.mentions.computed_include || has_word(written) ||
         std::ranges::any_of(definition.sources->files, has_word, &SourceFile::text);
}

}  // namespace

void tune_program(Program& program, const Problem& problem, const JobMaker& make_job,
                  const TuneOptions& options, TuneResult& result, std::uint64_t shared_bytes) {
  const Definition& definition = *program.definition();
  const DeviceInfo& device = device_of(program);
  const Space& space = program.space(dimensions_of(definition, problem));
  result = {definition.file, definition.name, definition.variant, problem.to_size(definition.rules),
            device.id};
  result.note = space.note();
  for (const Choice& choice : definition.options.tune) {
    if (!is_used(definition, choice.name))
      add_note(result, fmt::format("nothing uses the parameter {}; is it misspelt?", choice.name));
  }

  const Pick preferred = program.pick_default(problem);
  if (preferred.shape.grid.total() == 0) {
    throw InputError(fmt::format("{} cannot be tuned for an empty range", definition.label()));
  }
  Agenda agenda = make_agenda(definition, space, problem, program.limits(),
                              {*preferred.config, preferred.shape}, options);
  for (Candidate& candidate : agenda.candidates) {
    candidate.shape.shared_bytes = std::max(candidate.shape.shared_bytes, shared_bytes);
  }
  std::atomic<std::size_t> compiled{0};
  const Settings& settings = program.resolver().settings();
  const auto obtain = [&](const Values& macros) {
    Obtained obtained = program.obtain(macros, Purpose::trial);
    if (obtained.layer == nullptr) ++compiled;
    return obtained;
  };
  const bool finished = search(make_job(agenda.candidates), device, agenda.candidates,
                               {obtain, settings.jobs, settings.compile_timeout}, options, result);
  result.compiled = compiled;

  const Candidate& winner =
      *std::ranges::find(agenda.candidates, result.best.config, &Candidate::config);
  const Obtained kept =
      program.obtain(tuned_macros(definition, winner.config, winner.shape), Purpose::build);
  Store& store = program.resolver().store();
  Record record{.job = program.job(),
                .source = definition.sources->main().name,
                .source_digest = definition.sources->digest.hex(),
                .kernel = definition.name,
                .variant = definition.variant,
                .device = device.name,
                .target = kept.target->id,
                .size = result.size,
                .config = winner.config,
                .time_ms = result.best.time_ms.value_or(0),
                .default_ms = result.default_trial.time_ms.value_or(0),
                .trials = static_cast<std::uint64_t>(
                    std::ranges::count(result.trials, Trial::Status::ok, &Trial::status)),
                .samples = result.best.samples.size(),
                .space = finished && agenda.whole_space ? space.digest().hex() : ""};
  const bool outranked =
      record.space.empty() && std::ranges::any_of(program.records(), [&](const Record& old) {
        return slot_of(old) == slot_of(record) && old.trials > record.trials &&
               space.contains(old.config);
      });
  if (outranked) {
    add_note(result,
             "an earlier record rests on more trials than this partial search, so it stays");
  } else {
    store.put(record);
  }
  catalog_if_new(store, definition);
  program.warm();
  store.flush(Layer::usual_patience);
}

bool is_tuned(Program& program, const Problem& problem) {
  const Definition& definition = *program.definition();
  const std::string size = to_string(problem.to_size(definition.rules));
  const std::string space = program.space(dimensions_of(definition, problem)).digest().hex();
  return std::ranges::any_of(program.records(), [&](const Record& record) {
    return record.device == device_of(program).name && to_string(record.size) == size &&
           record.space == space;
  });
}

}  // namespace ktune::detail
