#pragma once

// Upkeep of a session's cache, and bundles. Each function throws CacheError if it cannot do its
// job.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <ktune/export.hpp>
#include <ktune/project.hpp>
#include <ktune/session.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ktune {

/// How many of each thing an operation found, wrote or removed.
struct CacheCounts {
  std::uint64_t binaries = 0;
  std::uint64_t records = 0;
  std::uint64_t kernels = 0;
  std::uint64_t bytes = 0;
};

struct CacheStats {
  std::string path;
  CacheCounts contents;
  std::uint64_t max_bytes = 0;
  /// These three are written only when no other process is writing, so they may run low.
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  double saved_seconds = 0;  ///< What the hits once took to compile.
};

/// One binary.
struct CacheEntry {
  std::string layer;  ///< The file that holds it.
  std::string key;
  std::string source;
  std::string target;
  std::string compiler;
  std::vector<std::string> kernels;
  Values macros;
  std::uint64_t bytes = 0;
  std::uint64_t hits = 0;
  std::int64_t last_used = 0;  ///< In seconds since 1970. 0 in a bundle.
};

struct VerifyReport {
  CacheCounts checked;
  std::vector<std::string> problems;
};

struct ExportOptions {
  /// Only kernels built from these files and folders. With none, those under the current folder.
  std::vector<std::filesystem::path> paths;
  std::vector<std::string> kernels;
  std::vector<std::string> targets;  ///< "cuda:sm_90", or "cuda" for all of a back end's.
  /// Only records from these devices, and binaries for them. An id, or part of a model's name.
  std::vector<std::string> devices;
  bool sources = true;
  bool all = false;  ///< The whole cache, with every project in it, in place of `paths`.
};

/// What an export wrote. `records` includes those that were kept from the file that it replaced.
struct ExportReport : CacheCounts {
  std::vector<std::string> taken;  ///< The kernels, as "kernels/blur.cu:blur".
};

/// Why one binary that a build needs is there or not.
struct Explanation {
  std::string source;
  std::string kernel;
  std::string target;
  bool hit = false;
  std::string reason;  ///< Where it was found, or what differs from the nearest entry.
};

KTUNE_API CacheStats cache_stats(const Session& session);
/// Visits the binaries of the bundles and the cache.
KTUNE_API void list_cache(const Session& session,
                          const std::function<void(const CacheEntry&)>& visit);
/// Checks the structure and every checksum of the bundles and the cache. Changes nothing.
KTUNE_API VerifyReport verify_cache(const Session& session);
/// Removes damaged binaries, those unused for `max_age`, and then the least recently used beyond
/// `max_bytes` or the cache's cap. Records stay. Returns what went.
KTUNE_API CacheCounts collect_cache(const Session& session,
                                    std::optional<std::uint64_t> max_bytes = {},
                                    std::optional<Seconds> max_age = {});
/// Removes all binaries, and the records only if told to. A kernel stays while it has records.
/// Returns what went.
KTUNE_API CacheCounts clear_cache(const Session& session, bool records = false);

/// Writes a bundle, or only the tuning records as text if the name ends in ".json". The file is
/// replaced by rename, and the records that it had are kept: see docs/deployment.md.
KTUNE_API ExportReport export_cache(const Session& session, const std::filesystem::path& file,
                                    const ExportOptions& options = {});
/// Merges either kind of file into the cache. Of two records for one size, the one founded on
/// more trials stays. Returns what was added or replaced.
KTUNE_API CacheCounts import_cache(const Session& session, const std::filesystem::path& file);

/// Looks up all that build() would need, and compiles nothing.
KTUNE_API std::vector<Explanation> explain(const Session& session, const Project& project,
                                           const Destinations& destinations);

}  // namespace ktune
