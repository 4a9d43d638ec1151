#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <optional>
#include <set>
#include <span>

#include "cache/store/store.hpp"
#include "compile/compilation.hpp"
#include "core/runtime/workers/sites.hpp"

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

/// What one piece of work has found in the store, so that a binary with many kernels is unpacked
/// and checked once. Thread-safe.
class FoundBinaries {
 public:
  std::optional<Obtained> find(const Digest& key);
  void add(const Obtained& obtained);

 private:
  std::mutex mutex_;
  std::map<Digest, Obtained> found_;
};

/// Get-or-compile: a session's store and toolchain together. Thread-safe.
class Resolver {
 public:
  explicit Resolver(Settings settings);

  /// The binary with these tuned macros, for one of `targets`, which come best first.
  Obtained get(const Definition& definition, const Values& tuned,
               std::span<const std::string> targets, Purpose purpose,
               FoundBinaries* found = nullptr);
  /// The source's own values of the definition's `set_by_source`, with these tuned macros. They are
  /// stored as a binary is. Empty if they are not, and cannot be read.
  std::map<std::string, OwnValue> own_values(const Definition& definition, Values tuned,
                                             std::span<const std::string> targets, Purpose purpose);
  /// The kernels as the front end reads them with these tuned macros. They are stored as a binary
  /// is, and count as no compile. Empty if they are not stored, and cannot be read.
  std::vector<Signature> signatures(const Definition& definition, const Values& tuned,
                                    const Target& target, Purpose purpose);
  /// The target itself, or its specific form if the source needs that or could tell the difference.
  const Target* target_for(const Definition& definition, const Target& target);
  /// Whether the files that it embeds are unchanged. A kernel's identity cannot cover those.
  bool is_current(const Binary& binary) {
    return binary.embedded_files.empty() ||
           system_files_.first_change(binary.embedded_files, true).empty();
  }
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

  /// One call of get.
  struct Lookup {
    const Definition& definition;
    std::function<Recipe(const Target&)> recipe_for;
    Purpose purpose;
    FoundBinaries* found = nullptr;
  };

  Obtained get(const Lookup& lookup, std::span<const std::string> targets);
  /// For a binary that ktune 0.1 stored, whose signatures say nothing of what the kernels do.
  void add_facts(const Definition& definition, const Values& tuned, Purpose purpose,
                 Obtained& obtained);
  /// Also in the binary of the whole file, which has the instances that the source itself uses.
  std::optional<Obtained> find(const Lookup& lookup, const Target& target);
  std::optional<Obtained> find(const Definition& definition, const Recipe& recipe,
                               const Target& target, Purpose purpose, BinaryRow* found = nullptr);
  /// Why nothing can be compiled for the target, or empty.
  std::string obstacle_to(const Definition& definition, const Target& target, Purpose purpose);
  Obtained compile_for_any(const Lookup& lookup, std::span<const std::string> targets);
  /// Why the entry cannot be used, or empty.
  std::string objection(const Definition& definition, const Recipe& recipe, const Target& target,
                        const BinaryRow& row, const Binary& binary, const Layer& layer);
  const std::string& compiler_of(const Binary& binary, const Target& target);
  Obtained compile_once(const Definition& definition, const Recipe& recipe, const Target& target,
                        Purpose purpose, bool needs_specific_target = false);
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
  CompilerChoices choices_;
  std::atomic<std::size_t> compiled_{0};
  std::mutex mutex_;
  std::condition_variable finished_;
  std::set<std::pair<std::uint32_t, Digest>> compiling_;  ///< With the fork generation.
  std::set<Digest> warned_;
  std::pair<Digest, bool> last_told_;  ///< A source, and whether it could tell targets apart.
};

}  // namespace ktune::detail
