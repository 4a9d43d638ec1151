#include "compile/resolver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "compile/diagnosis.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t many_kernels = 8;

}  // namespace

std::optional<ObtainedBinary> FoundBinaries::find(const Digest& key) {
  const std::scoped_lock lock(mutex_);
  const auto known = found_.find(key);
  return known == found_.end() ? std::nullopt : std::optional(known->second);
}

void FoundBinaries::add(const ObtainedBinary& obtained) {
  // The others are soon unpacked again, and a large folder's would not fit into memory.
  if (obtained.binary->kernels.size() < many_kernels && obtained.binary->uncacheable.empty())
    return;
  const std::scoped_lock lock(mutex_);
  found_.emplace(obtained.key, obtained);
}

Resolver::Resolver(const Settings& settings, Store& store, Ranks& ranks)
    : settings_(settings),
      toolchain_(ranks.own().toolchain),
      finder_(settings, store, toolchain_, system_files_),
      maker_(settings, store, ranks, system_files_, finder_) {}

const Target* Resolver::target_for(const Definition& definition, const Target& target) {
  if (target.specific.empty()) return &target;
  const Digest source = hash_values(definition.sources->digest, definition.sources->has_text(),
                                    target.specific_words);
  std::unique_lock lock(mutex_);
  std::pair<Digest, bool> told = last_told_;
  lock.unlock();
  if (told.first != source) {
    told = {source, definition.sources->has_any(target.specific_words)};
    const std::scoped_lock again(mutex_);
    last_told_ = told;
  }
  return told.second ? &toolchain_.target(target.specific) : &target;
}

ObtainedBinary Resolver::get(const Definition& definition, const Values& tuned,
                             std::span<const std::string> targets, Purpose purpose,
                             FoundBinaries* found) {
  ObtainedBinary obtained = get(
      {definition, [&](const Target& target) { return compile_inputs(definition, tuned, target); },
       purpose, found},
      targets);
  if (!obtained.binary->is_read_in_full) add_facts(definition, tuned, purpose, obtained);
  if (found != nullptr) found->add(obtained);
  return obtained;
}

std::vector<Signature> Resolver::signatures(const Definition& definition, const Values& tuned,
                                            const Target& target, Purpose purpose) {
  CompileInputs inputs = compile_inputs(definition, tuned, target);
  inputs.asks_signatures = true;
  // A search needs them as a launch does, so bundles must not leave them out.
  if (purpose == Purpose::trial) purpose = Purpose::build;
  std::optional<ObtainedBinary> entry = finder_.find(definition, inputs, target, purpose);
  try {
    if (!entry && purpose != Purpose::check &&
        maker_.obstacle_to(definition, target, purpose).empty())
      entry = maker_.compile_once(definition, inputs, target, purpose);
  } catch (const Error& error) {
    log(Level::debug, fmt::format("{} cannot be read: {}", definition.label(), error.what()));
  }
  std::vector<Signature> found;
  if (!entry) return found;
  found.reserve(entry->binary->kernels.size());
  for (const CompiledKernel& kernel : entry->binary->kernels) found.push_back(kernel.signature);
  return found;
}

void Resolver::add_facts(const Definition& definition, const Values& tuned, Purpose purpose,
                         ObtainedBinary& obtained) {
  const auto is_analysed = [](const CompiledKernel& kernel) {
    return kernel.signature.is_analysed;
  };
  if (std::ranges::any_of(obtained.binary->kernels, is_analysed)) return;
  std::vector<Signature> read = signatures(definition, tuned, *obtained.target, purpose);
  if (read.empty()) return;
  auto binary = std::make_shared<Binary>(*obtained.binary);
  for (CompiledKernel& kernel : binary->kernels) {
    const auto same = std::ranges::find(read, kernel.signature.name, &Signature::name);
    // The stored code is what runs, so the facts must be of a kernel that takes the same.
    if (same != read.end() && std::ranges::equal(same->parameters, kernel.signature.parameters,
                                                 [](const Parameter& a, const Parameter& b) {
                                                   return a.kind == b.kind &&
                                                          (a.type.size == b.type.size ||
                                                           b.type.size == 0);
                                                 }))
      kernel.signature = *same;
  }
  obtained.binary = std::move(binary);
}

std::map<std::string, OwnValue> Resolver::own_values(const Definition& definition, Values tuned,
                                                     std::span<const std::string> targets,
                                                     Purpose purpose) {
  for (const std::string& name : definition.asked_of_source) tuned.erase(name);
  const auto inputs_for = [&](const Target& target) {
    CompileInputs inputs = compile_inputs(definition, tuned, target);
    inputs.asked = definition.asked_of_source;
    inputs.instances.clear();
    return inputs;
  };
  try {
    // A search needs them as a launch does, so bundles must not leave them out.
    return get({definition, inputs_for, purpose == Purpose::trial ? Purpose::build : purpose},
               targets)
        .binary->own_values;
  } catch (const Miss&) {
    return {};
  }
}

ObtainedBinary Resolver::get(const Lookup& lookup, std::span<const std::string> targets) {
  const auto& [definition, inputs_for, purpose, found] = lookup;
  const Target& plain = toolchain_.target(targets.front());
  const Target& best = *target_for(definition, plain);
  if (auto stored = find(lookup, best)) return std::move(*stored);

  // A source that can tell targets apart gets a lesser one only where its own cannot be compiled,
  // and never one that merely lacks the features of its chip.
  const bool can_tell = &best != &plain;
  std::vector<std::string> usable{best.id};
  for (const std::string& id : targets.subspan(1)) {
    if (id != best.id && (!can_tell || toolchain_.target(id).specific.empty()))
      usable.push_back(id);
  }
  const bool takes_any = purpose == Purpose::check || !settings_.compile ||
                         (purpose == Purpose::launch &&
                          (!can_tell || !maker_.obstacle_to(definition, best, purpose).empty()));
  const auto accepted = std::span<const std::string>(usable).first(takes_any ? usable.size() : 1);
  for (const std::string& id : accepted.subspan(1)) {
    if (auto stored = find(lookup, toolchain_.target(id))) return std::move(*stored);
  }
  if (!best.specific.empty() && !contains(accepted, best.specific)) {
    auto stored = find(lookup, toolchain_.target(best.specific));
    if (stored && stored->binary->needs_specific_target) return std::move(*stored);
  }

  std::string obstacle = maker_.obstacle_to(definition, best, purpose);
  if (!obstacle.empty() && best.compiler.empty() && settings_.compile &&
      definition.sources->has_text()) {
    const std::string cause = toolchain_.why_no_compiler(best);
    if (!cause.empty()) obstacle += fmt::format(" ({})", cause);
  }
  const bool compiles = obstacle.empty() && purpose != Purpose::check;
  if (!compiles || logs(Level::debug)) {
    const std::string why = finder_.explain(definition, inputs_for(best), best, accepted);
    const std::string message =
        fmt::format("{} has no binary for {}{}{}: {}", definition.label(), best.id,
                    obstacle.empty() ? "" : ", and ", obstacle, why);
    if (!compiles) throw Miss(message);
    log(Level::debug, message);
  }
  return compile_for_any(lookup, usable);
}

ObtainedBinary Resolver::compile_for_any(const Lookup& lookup,
                                         std::span<const std::string> targets) {
  for (const std::string& id : targets) {
    const Target& target = toolchain_.target(id);
    try {
      return maker_.compile_once(lookup.definition, lookup.inputs_for(target), target,
                                 lookup.purpose);
    } catch (const NeedsSpecificTarget& need) {
      // Only the best target is the device's own chip.
      if (&id != &targets.front() || target.specific.empty()) throw;
      const Target& specific = toolchain_.target(target.specific);
      try {
        return maker_.compile_once(lookup.definition, lookup.inputs_for(specific), specific,
                                   lookup.purpose, true);
      } catch (const CompileError& error) {
        // An instruction that neither target has is an error for the one that was asked for.
        if (first_error(replace_all(error.log(), specific.name, target.name)) ==
            first_error(need.log()))
          throw need;
        throw;
      }
    } catch (const PluginFailure& failure) {
      // A device may be newer than its compiler, and still run what that makes for an older one.
      if (failure.code() != KTUNE_ERROR_UNKNOWN_TARGET) throw;
      if (&id == &targets.back()) throw UnknownTarget(failure.what());
    }
  }
  throw Error("a device has no target");
}

std::optional<ObtainedBinary> Resolver::find(const Lookup& lookup, const Target& target) {
  const auto stored_under = [&](const CompileInputs& inputs) {
    std::optional<ObtainedBinary> known =
        lookup.found == nullptr ? std::nullopt : lookup.found->find(inputs.key());
    return known ? known : finder_.find(lookup.definition, inputs, target, lookup.purpose);
  };
  CompileInputs inputs = lookup.inputs_for(target);
  std::optional<ObtainedBinary> stored = stored_under(inputs);
  if (stored && stored->binary->refused)
    throw CompileError(failure_summary(lookup.definition, target), stored->binary->log);
  if (stored || inputs.instances.empty() || is_plain(inputs.language)) return stored;
  const std::string instance = std::exchange(inputs.instances, {}).front();
  stored = stored_under(inputs);
  return stored && stored->binary->find(instance) != nullptr ? stored : std::nullopt;
}

}  // namespace ktune::detail
