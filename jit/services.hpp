#pragma once

#include "compile/resolver.hpp"

namespace ktune::detail {

/// The parts that a session owns, and that its functions keep alive. Only code that puts objects
/// together takes this whole. Every other class is handed the parts that it uses.
struct Services {
  explicit Services(Settings given)
      : settings(std::move(given)),
        store(settings.store),
        ranks(settings.compile_timeout, settings.jobs),
        toolchain(ranks.own().toolchain),
        resolver(settings, store, ranks) {}

  const Settings settings;
  Store store;
  Ranks ranks;
  Toolchain& toolchain;  ///< This process's own.
  Resolver resolver;
};

/// Ends a build or a tuning: writes what is still batched. Returns why something could not be
/// stored since the store had that many failures, or empty.
std::string finish_storing(Services& services, std::size_t failures_before);

}  // namespace ktune::detail
