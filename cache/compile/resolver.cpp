#include "cache/compile/resolver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cache/store/catalog.hpp"
#include "cache/store/claim.hpp"
#include "core/base/log.hpp"
#include "core/base/process.hpp"
#include "core/base/text.hpp"
#include "core/source/unit.hpp"

namespace ktune::detail {
namespace {

bool is_shipped(const BinaryRow& row, const Layer& layer) {
  return row.imported || layer.kind() == Layer::Kind::bundle;
}

}  // namespace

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
      sites_(settings_.compile_timeout),
      toolchain_(sites_.home().toolchain) {}

Obtained Resolver::get(const Definition& definition, const Values& tuned,
                       std::span<const std::string> targets, Purpose purpose) {
  const Target& best = toolchain_.target(targets.front());
  const bool any_target =
      purpose == Purpose::launch || purpose == Purpose::check || !settings_.compile;
  const std::span<const std::string> accepted = any_target ? targets : targets.first(1);
  for (const std::string& id : accepted) {
    const Target& target = toolchain_.target(id);
    if (auto found = find(definition, make_recipe(definition, tuned, target), target, purpose)) {
      if (found->binary->refused)
        throw CompileError(failure_summary(definition, target), found->binary->log);
      return std::move(*found);
    }
  }

  const Recipe recipe = make_recipe(definition, tuned, best);
  const std::string_view obstacle = !settings_.compile
                                        ? "compiling is forbidden (KTUNE_COMPILE=never)"
                                    : purpose == Purpose::check       ? ""
                                    : !definition.sources->has_text() ? "its bundle has no sources"
                                    : best.compiler.empty() ? "no compiler for it is installed"
                                                            : "";
  const bool compiles = obstacle.empty() && purpose != Purpose::check;
  if (!compiles || logs(Level::debug)) {
    const std::string why = explain(definition, recipe, best, accepted);
    const std::string message =
        fmt::format("{} has no binary for {}{}{}: {}", definition.label(), best.id,
                    obstacle.empty() ? "" : ", and ", obstacle, why);
    if (!compiles) throw Miss(message);
    log(Level::debug, message);
  }
  for (const std::string& id : targets) {
    const Target& target = toolchain_.target(id);
    try {
      return compile_once(definition, make_recipe(definition, tuned, target), target, purpose);
    } catch (const PluginFailure& failure) {
      // A device may be newer than its compiler, and still run what that makes for an older one.
      if (failure.code() != KTUNE_ERROR_UNKNOWN_TARGET) throw;
      if (&id == &targets.back()) throw UnknownTarget(failure.what());
    }
  }
  throw Error("a device has no target");
}

std::optional<Obtained> Resolver::find(const Definition& definition, const Recipe& recipe,
                                       const Target& target, Purpose purpose, BinaryRow* found) {
  Obtained obtained{nullptr, recipe.key(), &target};
  std::optional<BinaryRow> unsaved;
  const auto accept = [&](const BinaryRow& row, const Layer& layer) {
    if (obtained.binary) return false;
    try {
      auto binary = std::make_shared<const Binary>(decode<Binary>(decompress(row.payload)));
      // A refusal may have had a passing cause, so it stands only where nothing can be compiled.
      if (binary->refused && purpose != Purpose::check && settings_.compile) return false;
      if (!objection(definition, target, row, *binary, is_shipped(row, layer)).empty())
        return false;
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

std::string Resolver::objection(const Definition& definition, const Target& target,
                                const BinaryRow& row, const Binary& binary, bool shipped) {
  if (row.compiler != target.compiler) {
    if (!shipped && !target.compiler.empty()) {
      return fmt::format(R"(the compiler is "{}", and was "{}")", target.compiler, row.compiler);
    }
  } else if (!binary.system_files.empty() && SystemFiles::stamp(binary.system_files) != row.stamp) {
    if (std::string change = system_files_.first_change(binary.system_files, shipped);
        !change.empty()) {
      return change;
    }
  }
  if (!binary.aliases.empty() && definition.sources->on_disk() &&
      follow_aliases(*definition.sources, binary.aliases).digest != binary.resolved) {
    std::vector<std::string> names;
    for (const Alias& alias : binary.aliases) add_once(names, alias.spelling);
    return fmt::format("a header reached by #include MACRO has changed ({})", join(names));
  }
  return {};
}

Obtained Resolver::compile_once(const Definition& definition, const Recipe& recipe,
                                const Target& target, Purpose purpose) {
  const Turn turn(*this, recipe.key());
  if (auto found = find(definition, recipe, target, purpose)) return std::move(*found);
  store_.count_miss();
  const Clock::time_point start = Clock::now();
  auto binary = std::make_shared<Binary>();
  try {
    *binary = compile_somewhere(definition, recipe, target, turn);
  } catch (const CompilerLost&) {
    throw;
  } catch (const CompileError& error) {
    // So that a check can tell a source that is skipped from one that was never built.
    if (purpose == Purpose::build && !is_native(definition, *target.backend)) {
      Binary refusal{.log = std::string(trim(error.log().substr(0, 2000))), .refused = true};
      for (const SourceFile& file : definition.sources->files) {
        refusal.log = replace_all(refusal.log, definition.sources->display(file.name), file.name);
      }
      keep(definition, recipe, target, refusal, {}, purpose);
    }
    throw;
  }
  const Seconds took = Clock::now() - start;
  ++compiled_;
  if (logs(Level::info)) {
    log(Level::info, fmt::format("compiled {} for {} in {:.2f} s{}{}", definition.label(),
                                 target.id, took.count(), binary->log.empty() ? "" : ":\n",
                                 translate_log(*definition.sources, binary->log)));
  }
  keep(definition, recipe, target, *binary, took, purpose);
  return {std::move(binary), recipe.key(), &target};
}

Binary Resolver::compile_somewhere(const Definition& definition, const Recipe& recipe,
                                   const Target& target, const Turn& turn) {
  for (;;) {
    const Sites::Seat seat(sites_, target, definition.sources->on_disk());
    Binary binary =
        compile(seat.toolchain(), definition, recipe, target, [&] { turn.show_life(); });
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
              .compiler = target.compiler,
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
  for (const BlockSize& block : blocks) add_once(binary.specialized, block);
  std::ranges::sort(binary.specialized);
  const Sites::Seat seat(sites_, target, false);
  binary.code = seat.toolchain().call(target.backend,
                                      Specialize{target.name, binary.code, binary.specialized},
                                      [&] { turn.show_life(); });
  row.payload = compress(encode(binary));
  store_.put(row, false);
}

std::string Resolver::explain(const Definition& definition, const Recipe& recipe,
                              const Target& target, std::span<const std::string> accepted) {
  std::vector<std::string> nearest;
  std::string place;
  const auto consider = [&](std::vector<std::string> found, const Layer& layer) {
    if (found.empty() || (!nearest.empty() && found.size() >= nearest.size())) return;
    nearest = std::move(found);
    place = layer.title();
  };
  const auto rows_of_accepted_keys = [&](Database& database) {
    std::vector<BinaryRow> rows;
    Recipe other = recipe;
    for (const std::string& id : accepted) {
      other.target = id;
      std::ranges::move(find_binaries(database, other.key()), std::back_inserter(rows));
    }
    return rows;
  };
  store_.read_each([&](Database& database, Layer& layer) {
    try {
      for (const BinaryRow& row : rows_of_accepted_keys(database)) {
        const bool shipped = is_shipped(row, layer);
        const std::string why = !row.intact()
                                    ? "it is damaged"
                                    : objection(definition, target, row,
                                                decode<Binary>(decompress(row.payload)), shipped);
        if (!why.empty()) consider({why}, layer);
      }
      for (const BinaryRow& row : binaries_of_source(database, definition.sources->main().name)) {
        auto stored = decode<Recipe>(row.recipe);
        if (contains(accepted, stored.target)) stored.target = recipe.target;
        consider(differences(recipe, stored), layer);
      }
    } catch (const SqlError&) {
      throw;
    } catch (const Error& error) {
      consider({error.what()}, layer);
    }
  });
  if (nearest.empty()) {
    return fmt::format("nothing built from a file called {} is in a bundle or the cache",
                       definition.sources->main().name);
  }
  return fmt::format("compared with the nearest entry, in {}, {}", place, join(nearest, "; "));
}

}  // namespace ktune::detail
