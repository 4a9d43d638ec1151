#include "jit/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "core/work/source/language.hpp"
#include "tuner/job/job.hpp"

namespace ktune::detail {
namespace {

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

void Program::warm() {
  // It can be launched only with a block of the caller's, which the first binary serves.
  if (OpenNeeds(signature(), open_axes(*definition_)).is_doubtful) return;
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
