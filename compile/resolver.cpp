#include "compile/resolver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cache/store/catalog.hpp"
#include "cache/store/claim.hpp"
#include "compile/diagnosis.hpp"
#include "compile/shipping.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t many_kernels = 8;

}  // namespace

std::optional<Obtained> FoundBinaries::find(const Digest& key) {
  const std::scoped_lock lock(mutex_);
  const auto known = found_.find(key);
  return known == found_.end() ? std::nullopt : std::optional(known->second);
}

void FoundBinaries::add(const Obtained& obtained) {
  // The others are soon unpacked again, and a large folder's would not fit into memory.
  if (obtained.binary->kernels.size() < many_kernels && obtained.binary->uncacheable.empty())
    return;
  const std::scoped_lock lock(mutex_);
  found_.emplace(obtained.key, obtained);
}

/// The turn to compile a key, among this process's threads and then among processes.
class Resolver::Turn {
 public:
  Turn(Resolver& owner, const Digest& key) : owner_(owner), entry_(fork_generation(), key) {
    const Layer* cache = owner.store_.writable();
    {
      std::unique_lock lock(owner_.mutex_);
      owner_.finished_.wait(lock, [&] { return owner_.compiling_.insert(entry_).second; });
    }
    if (cache != nullptr) claim_.emplace(cache->path(), key, owner.settings_.compile_timeout);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    claim_.reset();
    const std::scoped_lock lock(owner_.mutex_);
    owner_.compiling_.erase(entry_);
    owner_.finished_.notify_all();
  }

  void show_life() const {
    if (claim_) claim_->show_life();
  }

 private:
  Resolver& owner_;
  std::pair<std::uint32_t, Digest> entry_;
  std::optional<Claim> claim_;
};

Resolver::Resolver(Settings settings)
    : settings_(std::move(settings)),
      store_(settings_),
      sites_(settings_.compile_timeout, settings_.jobs),
      toolchain_(sites_.home().toolchain) {}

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

Obtained Resolver::get(const Definition& definition, const Values& tuned,
                       std::span<const std::string> targets, Purpose purpose,
                       FoundBinaries* found) {
  Obtained obtained =
      get({definition, [&](const Target& target) { return make_recipe(definition, tuned, target); },
           purpose, found},
          targets);
  if (!obtained.binary->is_read_in_full) add_facts(definition, tuned, purpose, obtained);
  if (found != nullptr) found->add(obtained);
  return obtained;
}

std::vector<Signature> Resolver::signatures(const Definition& definition, const Values& tuned,
                                            const Target& target, Purpose purpose) {
  Recipe recipe = make_recipe(definition, tuned, target);
  recipe.asks_signatures = true;
  // A search needs them as a launch does, so bundles must not leave them out.
  if (purpose == Purpose::trial) purpose = Purpose::build;
  std::optional<Obtained> entry = find(definition, recipe, target, purpose);
  try {
    if (!entry && purpose != Purpose::check && obstacle_to(definition, target, purpose).empty())
      entry = compile_once(definition, recipe, target, purpose);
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
                         Obtained& obtained) {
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
  for (const std::string& name : definition.set_by_source) tuned.erase(name);
  const auto recipe_for = [&](const Target& target) {
    Recipe recipe = make_recipe(definition, tuned, target);
    recipe.asked = definition.set_by_source;
    recipe.instances.clear();
    return recipe;
  };
  try {
    // A search needs them as a launch does, so bundles must not leave them out.
    return get({definition, recipe_for, purpose == Purpose::trial ? Purpose::build : purpose},
               targets)
        .binary->own_values;
  } catch (const Miss&) {
    return {};
  }
}

std::string Resolver::obstacle_to(const Definition& definition, const Target& target,
                                  Purpose purpose) {
  if (!settings_.compile) return "compiling is forbidden (KTUNE_COMPILE=never)";
  if (purpose == Purpose::check) return {};
  if (!definition.sources->has_text()) return "its bundle has no sources";
  const std::string chosen = chosen_compiler(definition, target.backend);
  const bool wants_second = !chosen.empty() && chosen == target.backend->table().compiler_names[1];
  if (!wants_second && !target.compiler.empty()) return {};
  if (!wants_second && !chosen.empty())
    return fmt::format("its `compiler`, {}, is not installed", chosen);
  const SecondCompiler& second = toolchain_.second_compiler(target);
  if (!second.identity.empty()) return {};
  return wants_second ? fmt::format("its `compiler`, {}, was not found ({})", chosen, second.remedy)
                      : "no compiler for it is installed";
}

Obtained Resolver::get(const Lookup& lookup, std::span<const std::string> targets) {
  const auto& [definition, recipe_for, purpose, found] = lookup;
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
                          (!can_tell || !obstacle_to(definition, best, purpose).empty()));
  const auto accepted = std::span<const std::string>(usable).first(takes_any ? usable.size() : 1);
  for (const std::string& id : accepted.subspan(1)) {
    if (auto stored = find(lookup, toolchain_.target(id))) return std::move(*stored);
  }
  if (!best.specific.empty() && !contains(accepted, best.specific)) {
    auto stored = find(lookup, toolchain_.target(best.specific));
    if (stored && stored->binary->needs_specific_target) return std::move(*stored);
  }

  std::string obstacle = obstacle_to(definition, best, purpose);
  if (!obstacle.empty() && best.compiler.empty() && settings_.compile &&
      definition.sources->has_text()) {
    const std::string cause = toolchain_.why_no_compiler(best);
    if (!cause.empty()) obstacle += fmt::format(" ({})", cause);
  }
  const bool compiles = obstacle.empty() && purpose != Purpose::check;
  if (!compiles || logs(Level::debug)) {
    const std::string why = explain(definition, recipe_for(best), best, accepted);
    const std::string message =
        fmt::format("{} has no binary for {}{}{}: {}", definition.label(), best.id,
                    obstacle.empty() ? "" : ", and ", obstacle, why);
    if (!compiles) throw Miss(message);
    log(Level::debug, message);
  }
  return compile_for_any(lookup, usable);
}

Obtained Resolver::compile_for_any(const Lookup& lookup, std::span<const std::string> targets) {
  for (const std::string& id : targets) {
    const Target& target = toolchain_.target(id);
    try {
      return compile_once(lookup.definition, lookup.recipe_for(target), target, lookup.purpose);
    } catch (const NeedsSpecificTarget& need) {
      // Only the best target is the device's own chip.
      if (&id != &targets.front() || target.specific.empty()) throw;
      const Target& specific = toolchain_.target(target.specific);
      try {
        return compile_once(lookup.definition, lookup.recipe_for(specific), specific,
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

std::optional<Obtained> Resolver::find(const Lookup& lookup, const Target& target) {
  const auto stored_under = [&](const Recipe& recipe) {
    std::optional<Obtained> known =
        lookup.found == nullptr ? std::nullopt : lookup.found->find(recipe.key());
    return known ? known : find(lookup.definition, recipe, target, lookup.purpose);
  };
  Recipe recipe = lookup.recipe_for(target);
  std::optional<Obtained> stored = stored_under(recipe);
  if (stored && stored->binary->refused)
    throw CompileError(failure_summary(lookup.definition, target), stored->binary->log);
  if (stored || recipe.instances.empty() || is_plain(recipe.language)) return stored;
  const std::string instance = std::exchange(recipe.instances, {}).front();
  stored = stored_under(recipe);
  return stored && stored->binary->find(instance) != nullptr ? stored : std::nullopt;
}

std::optional<Obtained> Resolver::find(const Definition& definition, const Recipe& recipe,
                                       const Target& target, Purpose purpose, BinaryRow* found) {
  Obtained obtained{nullptr, recipe.key(), &target};
  std::optional<BinaryRow> unsaved;
  const auto accept = [&](const BinaryRow& row, const Layer& layer) {
    if (obtained.binary) return false;
    try {
      auto binary = std::make_shared<Binary>(decode<Binary>(decompress(row.payload)));
      // A refusal may have had a passing cause, so it stands only where nothing can be compiled.
      if (binary->refused && purpose != Purpose::check && settings_.compile) return false;
      find_embedded_files(*definition.sources, recipe, *binary);
      if (!objection(definition, recipe, target, row, *binary, layer).empty()) return false;
      binary->build_index();
      obtained.binary = std::move(binary);
    } catch (const Error& error) {
      log(Level::debug,
          fmt::format("an entry of {} is passed over: {}", layer.title(), error.what()));
      return false;
    }
    obtained.layer = &layer;
    if (found != nullptr) *found = row;
    if (purpose == Purpose::build && layer.kind() == Layer::Kind::memory) unsaved = row;
    // A check only looks. Taking the entry would count as a hit, and keep it from eviction.
    return purpose != Purpose::check;
  };
  store_.find(obtained.key, purpose == Purpose::trial, accept);
  if (!obtained.binary) return std::nullopt;
  // The cache could not take it earlier. A build must store it now, or fail.
  if (unsaved && !settings_.cache_is_off) store_.put(*unsaved, false);
  if (logs(Level::debug)) {
    log(Level::debug,
        fmt::format("{} for {} is in {}", definition.label(), target.id, obtained.layer->title()));
  }
  return obtained;
}

const std::string& Resolver::compiler_of(const Binary& binary, const Target& target) {
  return binary.by_second_compiler ? toolchain_.second_compiler(target).identity : target.compiler;
}

Obtained Resolver::compile_once(const Definition& definition, const Recipe& recipe,
                                const Target& target, Purpose purpose, bool needs_specific_target) {
  const Turn turn(*this, recipe.key());
  if (auto found = find(definition, recipe, target, purpose)) return std::move(*found);
  store_.count_miss();
  const Clock::time_point start = Clock::now();
  auto binary = std::make_shared<Binary>();
  try {
    *binary = compile_somewhere(definition, recipe, target, turn);
  } catch (const CompilerLost&) {
    throw;
  } catch (const NeedsSpecificTarget&) {
    throw;
  } catch (const CompileError& error) {
    // So that a check can tell a source that is skipped from one that was never built.
    if (purpose == Purpose::build && !is_native(definition, *target.backend)) {
      Binary refusal{.log = std::string(trim(error.log().substr(0, 2000))),
                     .refused = true,
                     .is_read_in_full = true};
      for (const SourceFile& file : definition.sources->files) {
        refusal.log = replace_all(refusal.log, definition.sources->display(file.name), file.name);
      }
      keep(definition, recipe, target, refusal, {}, purpose);
    }
    throw;
  }
  const Seconds took = Clock::now() - start;
  binary->needs_specific_target = needs_specific_target;
  if (recipe.compiles()) ++compiled_;
  if (recipe.compiles() && logs(Level::info)) {
    log(Level::info, fmt::format("compiled {} for {} in {:.2f} s{}{}", definition.label(),
                                 target.id, took.count(), binary->log.empty() ? "" : ":\n",
                                 translate_log(*definition.sources, binary->log)));
  }
  keep(definition, recipe, target, *binary, took, purpose);
  return {std::move(binary), recipe.key(), &target};
}

Binary Resolver::compile_somewhere(const Definition& definition, const Recipe& recipe,
                                   const Target& target, const Turn& turn) {
  for (bool at_home = definition.sources->on_disk();;) {
    const Sites::Seat seat(sites_, target, at_home);
    const CompileContext context{seat.toolchain(), toolchain_,     &choices_,
                                 &system_files_,   settings_.jobs, [&] { turn.show_life(); }};
    Binary binary;
    try {
      binary = compile(context, definition, recipe, target);
    } catch (const NeedsHome&) {
      at_home = true;
      continue;
    }
    if (!seat.toolchain().is_remote()) return binary;
    const std::string change = system_files_.first_change(
        seat.toolchain().call(nullptr, HashFiles{binary.system_files}), false);
    if (change.empty()) return binary;
    seat.bar("from there to rank 0, " + change);
  }
}

void Resolver::keep(const Definition& definition, const Recipe& recipe, const Target& target,
                    Binary& binary, Seconds took, Purpose purpose) {
  if (!binary.uncacheable.empty()) {
    const std::scoped_lock lock(mutex_);
    if (warned_.insert(definition.sources->digest).second) {
      log(Level::warning,
          fmt::format("{} is not cached, since {}", definition.file, binary.uncacheable));
    }
    return;
  }
  const Digest stamp = SystemFiles::stamp(binary.system_files);
  system_files_.record(binary.system_files);
  store_.put({.key = recipe.key(),
              .compiler = compiler_of(binary, target),
              .target = target.id,
              .source = definition.sources->main().name,
              .source_digest = definition.sources->digest,
              .stamp = stamp,
              .compile_seconds = took.count(),
              .recipe = encode(recipe),
              .payload = compress(encode(binary))},
             purpose == Purpose::trial);
  if (purpose == Purpose::launch) catalog_if_new(store_, definition);
}

void Resolver::specialize(const Definition& definition, const Values& tuned, const Target& target,
                          const std::vector<BlockSize>& blocks) {
  if (target.backend->table().specialize == nullptr || !settings_.compile) return;
  const Recipe recipe = make_recipe(definition, tuned, target);
  const auto lacks_any = [&](const std::optional<Obtained>& found) {
    return found && found->layer->kind() != Layer::Kind::bundle &&
           !std::ranges::all_of(
               blocks, [&](auto& block) { return contains(found->binary->specialized, block); });
  };
  BinaryRow row;
  if (!lacks_any(find(definition, recipe, target, Purpose::build, &row))) return;
  const Turn turn(*this, recipe.key());
  const std::optional<Obtained> found = find(definition, recipe, target, Purpose::build, &row);
  if (!found || !lacks_any(found)) return;

  Binary binary = *found->binary;
  // A bundle's binary has been stripped of what a driver needs for this.
  if (row.imported) {
    if (!obstacle_to(definition, target, Purpose::build).empty()) return;
    binary.code = compile_somewhere(definition, recipe, target, turn).code;
  }
  for (const BlockSize& block : blocks) add_once(binary.specialized, block);
  std::ranges::sort(binary.specialized);
  const Sites::Seat seat(sites_, target, false);
  binary.code = seat.toolchain().call(target.backend,
                                      Specialize{target.name, binary.code, binary.specialized},
                                      [&] { turn.show_life(); });
  row.payload = compress(encode(binary));
  store_.put(row, false);
}

}  // namespace ktune::detail
