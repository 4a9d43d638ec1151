#pragma once

#include <atomic>
#include <ktune/kernel.hpp>
#include <string>

#include "base/files.hpp"

namespace ktune::detail {

/// How long another process's lock on a cache is waited for.
inline constexpr Seconds usual_patience{10};

/// Names one layer of a store: a bundle, a cache, or the stand-in for a cache in memory.
class LayerInfo {
 public:
  enum class Kind : std::uint8_t { bundle, cache, memory };

  LayerInfo(Kind kind, fs::path path) : kind_(kind), path_(std::move(path)) {}

  Kind kind() const { return kind_; }
  const fs::path& path() const { return path_; }
  /// For messages: "the cache /home/me/.cache/ktune/cache.db".
  std::string title() const;
  /// Gives the warning, unless this layer has given one.
  void warn_once(const std::string& message) const;

 private:
  const Kind kind_;
  const fs::path path_;
  mutable std::atomic_flag warned_;
};

}  // namespace ktune::detail
