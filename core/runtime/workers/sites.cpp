#include "core/runtime/workers/sites.hpp"

#include <fmt/core.h>

#include <ktune/stop.hpp>

#include "base/log.hpp"
#include "base/process.hpp"

namespace ktune::detail {

Sites::Seat::Seat(Sites& sites, const Target& target, bool needs_files)
    : sites_(sites), target_(target) {
  if (!sites.is_cluster()) return;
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
Sites::Seat::~Seat() {
  if (sites_.is_cluster()) leave();
}

void Sites::Seat::take(bool needs_files) {
  std::unique_lock lock(sites_.mutex_);
  const std::size_t count = needs_files ? 1 : sites_.sites_.size();
  for (;; sites_.freed_.wait(lock)) {
    std::optional<std::size_t> idlest;
    bool any = false;
    // From the last, since the first site has other work too.
    for (std::size_t i = count; i-- > 0;) {
      if (sites_.barred_.contains({i, target_.id})) continue;
      any = true;
      const std::size_t busy = sites_.busy_[i];
      if (busy < sites_.sites_[i].jobs && (!idlest || busy < sites_.busy_[*idlest])) idlest = i;
    }
    if (!any) throw InputError(fmt::format("no rank can compile this source for {}", target_.id));
    if (!idlest) continue;
    index_ = *idlest;
    ++sites_.busy_[index_];
    return;
  }
}

void Sites::Seat::leave() const {
  const std::scoped_lock lock(sites_.mutex_);
  --sites_.busy_[index_];
  sites_.freed_.notify_all();
}

std::string Sites::Seat::objection() const {
  try {
    const Target& theirs = toolchain().target(target_.id);
    if (theirs.compiler.empty()) return "it has no compiler";
    if (theirs.compiler == target_.compiler && theirs.predefines == target_.predefines) return {};
    return fmt::format(R"(its compiler is "{}", not "{}")", theirs.compiler, target_.compiler);
  } catch (const Error& error) {
    return error.what();
  }
}

void Sites::Seat::bar(const std::string& reason) const {
  std::unique_lock lock(sites_.mutex_);
  const bool is_new = sites_.barred_.emplace(index_, target_.id).second;
  lock.unlock();
  // Where the target is one device's, it is usual that other machines lack it.
  const bool expected = target_.backend->has(KTUNE_PLUGIN_COMPILES_IN_DRIVER);
  if (is_new) {
    log(expected ? Level::info : Level::warning,
        fmt::format("{} compiles nothing for {}: {}", sites_.sites_[index_].name, target_.id,
                    reason));
  }
}

void Sites::learn_targets(const Station& station) {
  for (const std::string& id : station.device.targets) {
    try {
      home().toolchain.target(id);
    } catch (const InputError&) {
      home().toolchain.adopt(station.site->toolchain.target(id));
      const std::scoped_lock lock(mutex_);
      barred_.emplace(0, id);
    }
  }
}

}  // namespace ktune::detail
