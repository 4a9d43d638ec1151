#include "compile/binary_maker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cache/compile_lock.hpp"
#include "cache/compression.hpp"
#include "compile/catalog.hpp"

namespace ktune::detail {

/// Waits until no other thread, and then no other process, is compiling a key, and keeps them out.
class BinaryMaker::Turn {
 public:
  Turn(BinaryMaker& owner, const Digest& key) : owner_(owner), entry_(fork_generation(), key) {
    const LayerInfo* cache = owner.store_.writable();
    {
      std::unique_lock lock(owner_.mutex_);
      owner_.finished_.wait(lock, [&] { return owner_.compiling_.insert(entry_).second; });
    }
    if (cache != nullptr) lock_.emplace(cache->path(), key, owner.settings_.compile_timeout);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    lock_.reset();
    const std::scoped_lock lock(owner_.mutex_);
    owner_.compiling_.erase(entry_);
    owner_.finished_.notify_all();
  }

  void show_life() const {
    if (lock_) lock_->show_life();
  }

 private:
  BinaryMaker& owner_;
  std::pair<std::uint32_t, Digest> entry_;
  std::optional<CompileLock> lock_;
};

std::string BinaryMaker::obstacle_to(const Definition& definition, const Target& target,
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

ObtainedBinary BinaryMaker::compile_once(const Definition& definition, const CompileInputs& inputs,
                                         const Target& target, Purpose purpose,
                                         bool needs_specific_target) {
  const Turn turn(*this, inputs.key());
  if (auto found = finder_.find(definition, inputs, target, purpose)) return std::move(*found);
  store_.count_miss();
  const Clock::time_point start = Clock::now();
  auto binary = std::make_shared<Binary>();
  try {
    *binary = compile_somewhere(definition, inputs, target, turn);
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
      keep(definition, inputs, target, refusal, {}, purpose);
    }
    throw;
  }
  const Seconds took = Clock::now() - start;
  binary->needs_specific_target = needs_specific_target;
  if (inputs.compiles()) ++compiled_;
  if (inputs.compiles() && logs(Level::info)) {
    log(Level::info, fmt::format("compiled {} for {} in {:.2f} s{}{}", definition.label(),
                                 target.id, took.count(), binary->log.empty() ? "" : ":\n",
                                 translate_log(*definition.sources, binary->log)));
  }
  keep(definition, inputs, target, *binary, took, purpose);
  return {std::move(binary), inputs.key(), &target};
}

Binary BinaryMaker::compile_somewhere(const Definition& definition, const CompileInputs& inputs,
                                      const Target& target, const Turn& turn) {
  for (bool on_rank_zero = definition.sources->on_disk();;) {
    const Ranks::Reservation reservation(ranks_, target, on_rank_zero);
    const CompileContext context{
        reservation.toolchain(), toolchain_,     &choices_,
        &system_files_,          settings_.jobs, [&] { turn.show_life(); }};
    Binary binary;
    try {
      binary = compile(context, definition, inputs, target);
    } catch (const NeedsRankZero&) {
      on_rank_zero = true;
      continue;
    }
    if (!reservation.toolchain().is_remote()) return binary;
    const std::string change = system_files_.first_change(
        reservation.toolchain().call(nullptr, HashFiles{binary.system_files}), false);
    if (change.empty()) return binary;
    reservation.bar("from there to rank 0, " + change);
  }
}

void BinaryMaker::keep(const Definition& definition, const CompileInputs& inputs,
                       const Target& target, Binary& binary, Seconds took, Purpose purpose) {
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
  store_.put({.key = inputs.key(),
              .compiler = compiler_of(toolchain_, binary, target),
              .target = target.id,
              .source = definition.sources->main().name,
              .source_digest = definition.sources->digest,
              .stamp = stamp,
              .compile_seconds = took.count(),
              .inputs = encode(inputs),
              .payload = compress(encode(binary))},
             purpose == Purpose::trial);
  if (purpose == Purpose::launch) catalog_if_new(store_, definition);
}

void BinaryMaker::specialize(const Definition& definition, const Values& tuned,
                             const Target& target, const std::vector<BlockSize>& blocks) {
  if (target.backend->table().specialize == nullptr || !settings_.compile) return;
  const CompileInputs inputs = compile_inputs(definition, tuned, target);
  const auto lacks_any = [&](const std::optional<ObtainedBinary>& found) {
    return found && found->layer->kind() != LayerInfo::Kind::bundle &&
           !std::ranges::all_of(
               blocks, [&](auto& block) { return contains(found->binary->specialized, block); });
  };
  StoredBinary row;
  if (!lacks_any(finder_.find(definition, inputs, target, Purpose::build, &row))) return;
  const Turn turn(*this, inputs.key());
  const std::optional<ObtainedBinary> found =
      finder_.find(definition, inputs, target, Purpose::build, &row);
  if (!found || !lacks_any(found)) return;

  Binary binary = *found->binary;
  // A bundle's binary has been stripped of what a driver needs for this.
  if (row.imported) {
    if (!obstacle_to(definition, target, Purpose::build).empty()) return;
    binary.code = compile_somewhere(definition, inputs, target, turn).code;
  }
  for (const BlockSize& block : blocks) add_once(binary.specialized, block);
  std::ranges::sort(binary.specialized);
  const Ranks::Reservation reservation(ranks_, target, false);
  binary.code = reservation.toolchain().call(
      target.backend, Specialize{target.name, binary.code, binary.specialized},
      [&] { turn.show_life(); });
  row.payload = compress(encode(binary));
  store_.put(row, false);
}

}  // namespace ktune::detail
