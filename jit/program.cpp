#include "jit/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/base/log.hpp"
#include "core/base/text.hpp"
#include "core/source/language.hpp"
#include "tuner/job/job.hpp"

namespace ktune::detail {
namespace {

double distance_between(const Problem& a, const Problem& b) {
  double distance = 0;
  for (std::size_t axis = 0; a.range && b.range && axis < 3; ++axis) {
    distance +=
        log_ratio(static_cast<double>((*a.range)[axis]), static_cast<double>((*b.range)[axis]));
  }
  for (std::size_t i = 0; i < max_named_sizes; ++i) {
    if (a.sizes[i] == Problem::unknown || b.sizes[i] == Problem::unknown) continue;
    distance += log_ratio(static_cast<double>(a.sizes[i]), static_cast<double>(b.sizes[i]));
  }
  return distance;
}

/// Whether the size decides nothing but how many blocks cover the range.
bool ignores_size(const Definition& definition) {
  const Rules& rules = definition.rules;
  const auto needs_size = [&](const Expression& expression) {
    return std::ranges::any_of(expression.names(), [&](const std::string& name) {
      return contains(rules.sizes, name) || contains(range_names, name) ||
             contains(grid_names, name);
    });
  };
  for (const auto* expressions : {&rules.where, &rules.per_thread, &rules.block}) {
    if (std::ranges::any_of(*expressions, needs_size)) return false;
  }
  return rules.grid.empty() && !(rules.shared && needs_size(*rules.shared)) &&
         !definition.options.exact && !contains(definition.mentions.grid, true) &&
         !is_plain(definition.language);
}

/// Whether the definition says all that decides a launch's shape.
bool has_own_sizes(const Definition& definition) {
  const Rules& rules = definition.rules;
  return !rules.range.empty() && (!definition.options.sizes.empty() || rules.sizes.empty());
}

/// Some drivers without double precision take the type for float, and say nothing.
void check_doubles(const Definition& definition, const Signature& signature,
                   const Destination& destination, const Target& target) {
  if (!destination.device || destination.device->has(Precision::double_)) return;
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.type.scalar != Scalar::float64) continue;
    throw CompileError(failure_summary(definition, target),
                       fmt::format("error: {} lacks double precision, which the parameter {} needs",
                                   destination.device->id, parameter.name));
  }
}

}  // namespace

double log_ratio(double a, double b) {
  return std::abs(std::log(std::max(a, 1.0) / std::max(b, 1.0)));
}

Values first_macros(const DefinitionPtr& definition, const Limits& limits) {
  const Values config =
      Space(definition, dimensions_of(*definition, {}), limits).defaults(1).front();
  // A `block` that depends on a size has a value only with one.
  Problem problem;
  if (!definition->options.sizes.empty())
    problem.name(*definition, definition->options.sizes.front());
  if (contains(definition->mentions.grid, true) && has_own_sizes(*definition))
    problem = problem_for(*definition, sizes_of(*definition).front());
  Shape shape;
  lay_out(*definition, config, problem, limits, shape);
  return tuned_macros(*definition, config, shape);
}

Program::Program(Resolver& resolver, DefinitionPtr definition, Destination destination,
                 Purpose purpose, Hooks hooks)
    : resolver_(resolver),
      definition_(std::move(definition)),
      destination_(std::move(destination)),
      limits_(destination_.limits()),
      ignores_size_(ignores_size(*definition_)),
      purpose_(purpose),
      hooks_(std::move(hooks)) {
  const Target& target = resolver_.toolchain().target(destination_.targets.front());
  if (const std::string reason = reason_to_skip(*definition_, *target.backend, destination_);
      !reason.empty()) {
    throw InputError(fmt::format("{} cannot be built for {}: {}{}", definition_->label(), target.id,
                                 reason, where_else(*definition_, target.backend)));
  }
  definition_ = hooks_.parcel ? with_own_values(definition_, hooks_.parcel->own_values)
                              : with_own_values(resolver_, definition_, destination_, purpose_);
  build_first();
  match_arguments(*definition_, signature());
  check_doubles(*definition_, signature(), destination_, target);
}

std::string Program::job() const {
  return job_of(*definition_, *first_->obtained.target->backend, first_->obtained.binary->resolved);
}

std::vector<Record> Program::records() const {
  if (hooks_.parcel) return hooks_.parcel->records;
  std::vector<Record> records = resolver_.store().records(job());
  if (records.empty()) return records;
  const Target& plain = resolver_.toolchain().target(destination_.targets.front());
  // What was tuned for the plain target serves only until the specific one has been tuned.
  std::set<std::pair<std::string, std::string>> retuned;
  for (const Record& record : records) {
    if (record.target == plain.specific && first_->obtained.target->id == plain.specific)
      retuned.emplace(record.model, to_string(record.size));
  }
  std::erase_if(records, [&](const Record& record) {
    if (record.target == plain.id) return retuned.contains({record.model, to_string(record.size)});
    return !contains(destination_.targets, record.target) &&
           record.target != first_->obtained.target->id;
  });
  return records;
}

Obtained Program::obtain(const Values& macros, Purpose purpose) const {
  if (hooks_.parcel) {
    const auto packed = hooks_.parcel->binaries.find(encode(macros));
    if (packed != hooks_.parcel->binaries.end()) return packed->second;
  }
  Obtained obtained =
      resolver_.get(*definition_, macros, destination_.targets, purpose, hooks_.found);
  if (hooks_.obtained) hooks_.obtained(obtained);
  return obtained;
}

const Build& Program::build(const Values& macros) {
  const std::string key = encode(macros);
  if (const auto known = builds_.find(key); known != builds_.end()) return known->second;
  Build build{macros, obtain(macros, purpose_)};
  build.kernel = &build.obtained.binary->kernel(*definition_, entry_with(*definition_, macros));
  build.resources = build.kernel->resources;
  if (hooks_.load) hooks_.load(build);
  return builds_.emplace(key, std::move(build)).first->second;
}

void Program::refresh_records(Options& options, std::uint32_t dimensions) {
  const std::uint64_t version = resolver_.store().records_version();
  if (std::exchange(options.records_version, version) == version) return;
  options.records.clear();
  for (Record& record : records()) {
    Problem problem(definition_->rules, record.size.range);
    std::erase_if(record.size.named, [&](const auto& size) {
      return !contains(definition_->rules.sizes, size.first);
    });
    problem.name(*definition_, record.size.named);
    // With only a target there is no device to say whether it has a cache configuration.
    const bool listed = options.space.contains(record.config) ||
                        (!destination_.device &&
                         Space(definition_, dimensions,
                               {.has_cache_config = true, .has_carveout = true}, signature())
                             .contains(record.config));
    if (!listed || dimensions_of(*definition_, problem) != dimensions) continue;
    const bool same_model = destination_.device && record.model == destination_.device->name;
    const auto known = std::ranges::find_if(recorded_, [&](const Option& old) {
      return old.config == record.config && old.same_model == same_model &&
             old.problem.range == problem.range && old.problem.sizes == problem.sizes;
    });
    options.records.push_back(
        known != recorded_.end()
            ? &*known
            : &recorded_.emplace_back(Option{std::move(record.config), {}, problem, same_model}));
  }
}

bool Program::admit_record(Option& option, const Problem& problem, Pick& pick) {
  try {
    pick.tuned = true;
    return !option.broken && !admit(option, problem, nullptr, pick);
  } catch (const Error& error) {
    if (purpose_ == Purpose::check) throw;
    option.broken = true;
    log(Level::warning, fmt::format("{}: the tuned configuration ({}) gives way to the default: {}",
                                    definition_->label(), to_string(option.config), error.what()));
    return false;
  }
}

Pick Program::pick(const Problem& problem) {
  const std::uint32_t dimensions = dimensions_of(*definition_, problem);
  Options& options = options_for(dimensions);
  if (resolver_.settings().use_records || follows_parcel()) refresh_records(options, dimensions);
  for (Option* option : options.records)
    option->distance = distance_between(option->problem, problem);
  // Of two that are equally near, the larger problem was timed more exactly.
  std::ranges::sort(options.records, [](const Option* a, const Option* b) {
    if (a->same_model != b->same_model) return a->same_model;
    return a->distance != b->distance ? a->distance < b->distance
                                      : a->problem.range->total() > b->problem.range->total();
  });
  for (Option* option : options.records) {
    Pick tuned{.for_any_range = ignores_size_ && options.records.size() == 1};
    if (admit_record(*option, problem, tuned)) return tuned;
    if (option->broken) break;
  }
  Pick fallback = pick_default(options, problem, nullptr);
  fallback.for_any_range = fallback.for_any_range && options.records.empty();
  return fallback;
}

void Program::warm() {
  const Rules& rules = definition_->rules;
  std::map<const Build*, std::vector<BlockSize>> blocks;
  const auto note = [&](const Pick& pick) {
    add_once(blocks[pick.build], std::to_array(to_launch(pick.shape).block));
  };

  const bool has_sizes = has_own_sizes(*definition_);
  if (has_sizes) {
    for (const Values& size : sizes_of(*definition_))
      note(pick_default(problem_for(*definition_, size)));
  }
  if (!has_sizes || (rules.block.empty() && !contains(definition_->mentions.grid, true))) {
    const bool guessed = rules.range.empty() && rules.block.empty() && rules.grid.empty();
    note(pick_default(
        options_for(guessed ? signature().dimensions : dimensions_of(*definition_, {})), {},
        nullptr));
  }
  std::vector<std::uint32_t> recorded;
  for (const Record& record : records())
    add_once(recorded, dimensions_of(*definition_, Problem(rules, record.size.range)));
  for (const std::uint32_t dimensions : recorded) {
    Options& options = options_for(dimensions);
    refresh_records(options, dimensions);
    for (Option* option : options.records) {
      if (Pick tuned; admit_record(*option, option->problem, tuned)) note(tuned);
    }
  }
  if (purpose_ == Purpose::check || !destination_.device ||
      !destination_.device->compiles_for_each_block)
    return;
  for (const auto& [build, sizes] : blocks) {
    try {
      resolver_.specialize(*definition_, build->macros, *build->obtained.target, sizes);
    } catch (const Error& error) {
      log(Level::warning, fmt::format("{}: the driver will compile at its first launch: {}",
                                      definition_->label(), error.what()));
    }
  }
}

}  // namespace ktune::detail
