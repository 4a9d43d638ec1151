#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "compile/binary_maker.hpp"

namespace ktune::detail {

/// What one piece of work has found in the store, so that a binary with many kernels is unpacked
/// and checked once. Thread-safe.
class FoundBinaries {
 public:
  std::optional<ObtainedBinary> find(const Digest& key);
  void add(const ObtainedBinary& obtained);

 private:
  std::mutex mutex_;
  std::map<Digest, ObtainedBinary> found_;
};

/// Gives the binary for a kernel and its macros. It decides which of a device's targets that is
/// for, takes it from the store if it is there, and otherwise has it compiled. Thread-safe.
class Resolver {
 public:
  Resolver(const Settings& settings, Store& store, Ranks& ranks);

  /// The binary with these tuned macros, for one of `targets`, which come best first.
  ObtainedBinary get(const Definition& definition, const Values& tuned,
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
                  const std::vector<BlockSize>& blocks) {
    maker_.specialize(definition, tuned, target, blocks);
  }
  /// How many binaries it has compiled.
  std::size_t compiled() const { return maker_.compiled(); }

 private:
  /// One call of get.
  struct Lookup {
    const Definition& definition;
    std::function<CompileInputs(const Target&)> inputs_for;
    Purpose purpose;
    FoundBinaries* found = nullptr;
  };

  ObtainedBinary get(const Lookup& lookup, std::span<const std::string> targets);
  /// For a binary that ktune 0.1 stored, whose signatures say nothing of what the kernels do.
  void add_facts(const Definition& definition, const Values& tuned, Purpose purpose,
                 ObtainedBinary& obtained);
  /// Also in the binary of the whole file, which has the instances that the source itself uses.
  std::optional<ObtainedBinary> find(const Lookup& lookup, const Target& target);
  /// For the first of the targets that the compiler knows.
  ObtainedBinary compile_for_any(const Lookup& lookup, std::span<const std::string> targets);

  const Settings& settings_;
  Toolchain& toolchain_;  ///< This process's own.
  SystemFiles system_files_;
  BinaryFinder finder_;
  BinaryMaker maker_;
  std::mutex mutex_;
  std::pair<Digest, bool> last_told_;  ///< The latest answer of target_for, by its source.
};

}  // namespace ktune::detail
