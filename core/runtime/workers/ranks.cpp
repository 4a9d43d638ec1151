#include "core/runtime/workers/ranks.hpp"

#include <fmt/core.h>

#include <ktune/stop.hpp>

#include "base/log.hpp"
#include "base/process.hpp"

namespace ktune::detail {

Ranks::Reservation::Reservation(Ranks& ranks, const Target& target, bool needs_files)
    : ranks_(ranks), target_(target) {
  if (!ranks.is_cluster()) return;
  for (;; leave()) {
    take(needs_files);
    try {
      const std::string reason = objection();
      if (reason.empty()) return;
      if (stop_requested()) throw Stopped();
      bar(reason);
    } catch (...) {
      leave();
      throw;
    }
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
Ranks::Reservation::~Reservation() {
  if (ranks_.is_cluster()) leave();
}

void Ranks::Reservation::take(bool needs_files) {
  std::unique_lock lock(ranks_.mutex_);
  const std::size_t count = needs_files ? 1 : ranks_.all_.size();
  for (;; ranks_.freed_.wait(lock)) {
    std::optional<std::size_t> idlest;
    bool any = false;
    // From the last, since the first rank has other work too.
    for (std::size_t i = count; i-- > 0;) {
      if (ranks_.barred_.contains({i, target_.id})) continue;
      any = true;
      const std::size_t busy = ranks_.busy_[i];
      if (busy < ranks_.all_[i].jobs && (!idlest || busy < ranks_.busy_[*idlest])) idlest = i;
    }
    if (!any) throw InputError(fmt::format("no rank can compile this source for {}", target_.id));
    if (!idlest) continue;
    index_ = *idlest;
    ++ranks_.busy_[index_];
    return;
  }
}

void Ranks::Reservation::leave() const {
  const std::scoped_lock lock(ranks_.mutex_);
  --ranks_.busy_[index_];
  ranks_.freed_.notify_all();
}

std::string Ranks::Reservation::objection() const {
  try {
    const Target& theirs = toolchain().target(target_.id);
    if (theirs.compiler.empty()) return "it has no compiler";
    if (theirs.compiler == target_.compiler && theirs.predefines == target_.predefines) return {};
    return fmt::format(R"(its compiler is "{}", not "{}")", theirs.compiler, target_.compiler);
  } catch (const Error& error) {
    return error.what();
  }
}

void Ranks::Reservation::bar(const std::string& reason) const {
  std::unique_lock lock(ranks_.mutex_);
  const bool is_new = ranks_.barred_.emplace(index_, target_.id).second;
  lock.unlock();
  // Where the target is one device's, it is usual that other machines lack it.
  const bool expected = target_.backend->has(KTUNE_PLUGIN_COMPILES_IN_DRIVER);
  if (is_new) {
    log(expected ? Level::info : Level::warning,
        fmt::format("{} compiles nothing for {}: {}", ranks_.all_[index_].name, target_.id,
                    reason));
  }
}

void Ranks::learn_targets(const RankDevice& reached) {
  for (const std::string& id : reached.device.targets) {
    try {
      own().toolchain.target(id);
    } catch (const InputError&) {
      own().toolchain.adopt(reached.rank->toolchain.target(id));
      const std::scoped_lock lock(mutex_);
      barred_.emplace(0, id);
    }
  }
}

}  // namespace ktune::detail
