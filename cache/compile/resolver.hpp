#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <optional>
#include <set>
#include <span>

#include "cache/compile/binary.hpp"
#include "cache/compile/system_files.hpp"
#include "cache/store/store.hpp"
#include "core/pool/sites.hpp"

namespace ktune::detail {

/// Why a binary is wanted, which decides where it may come from.
enum class Purpose : std::uint8_t {
  launch,  ///< Any of the targets will do, if it is stored.
  build,   ///< Only the best target that the compiler knows.
  trial,   ///< As for a build, but bundles will leave it out.
  check,   ///< As for a launch, and nothing is compiled.
};

/// A binary, and how it was come by.
struct Obtained {
  std::shared_ptr<const Binary> binary;
  Digest key;
  const Target* target = nullptr;
  const Layer* layer = nullptr;  ///< Null if it was compiled just now.
};

/// A binary is not stored, and may not or cannot be compiled.
class Miss : public CacheError {
 public:
  using CacheError::CacheError;
};

/// The compiler knows none of the targets.
class UnknownTarget : public InputError {
 public:
  using InputError::InputError;
};

/// Get-or-compile: a session's store and toolchain together. Thread-safe.
class Resolver {
 public:
  explicit Resolver(Settings settings);

  /// The binary with these tuned macros, for one of `targets`, which come best first.
  Obtained get(const Definition& definition, const Values& tuned,
               std::span<const std::string> targets, Purpose purpose);
  /// Makes the stored binary launch with these blocks without the driver compiling anything.
  void specialize(const Definition& definition, const Values& tuned, const Target& target,
                  const std::vector<BlockSize>& blocks);

  const Settings& settings() const { return settings_; }
  Store& store() { return store_; }
  Toolchain& toolchain() { return toolchain_; }
  Sites& sites() { return sites_; }
  Stats stats() const { return {compiled_, store_.hits()}; }

 private:
  class Turn;

  std::optional<Obtained> find(const Definition& definition, const Recipe& recipe,
                               const Target& target, Purpose purpose, BinaryRow* found = nullptr);
  /// Why the entry cannot be used, or empty.
  std::string objection(const Definition& definition, const Target& target, const BinaryRow& row,
                        const Binary& binary, bool shipped);
  Obtained compile_once(const Definition& definition, const Recipe& recipe, const Target& target,
                        Purpose purpose);
  /// On any site whose compiler and system headers are those here.
  Binary compile_somewhere(const Definition& definition, const Recipe& recipe, const Target& target,
                           const Turn& turn);
  void keep(const Definition& definition, const Recipe& recipe, const Target& target,
            Binary& binary, Seconds took, Purpose purpose);
  /// An entry for any of `accepted` would have served, so its target is no difference.
  std::string explain(const Definition& definition, const Recipe& recipe, const Target& target,
                      std::span<const std::string> accepted);

  const Settings settings_;
  Store store_;
  Sites sites_;
  Toolchain& toolchain_;  ///< This process's own.
  SystemFiles system_files_;
  std::atomic<std::size_t> compiled_{0};
  std::mutex mutex_;
  std::condition_variable finished_;
  std::set<std::pair<std::uint32_t, Digest>> compiling_;  ///< With the fork generation.
  std::set<Digest> warned_;
};

}  // namespace ktune::detail
