#pragma once

// Finding and reporting faults, for work that must not pass over one as a look-up does.

#include <fmt/core.h>

#include <ktune/cache.hpp>

#include "cache/sql/layer.hpp"

namespace ktune::detail {

/// Runs `action`, and names the layer in any CacheError.
template <class Action>
void naming(const Layer& layer, const Action& action) {
  try {
    action();
  } catch (const CacheError& error) {
    throw CacheError(fmt::format("cannot use {}: {}", layer.title(), error.what()));
  }
}

inline void read_or_fail(Layer& layer, const Layer::Body& body) {
  naming(layer, [&] { layer.read(body); });
}

inline void write_or_fail(Layer& layer, const Layer::Body& body) {
  naming(layer, [&] { layer.write(body); });
}

/// Empty if SQLite finds its structure sound.
std::string structural_damage(Database& database);
/// Checks every entry of one database, and adds to the report.
void verify(Database& database, const std::string& title, VerifyReport& report);

}  // namespace ktune::detail
