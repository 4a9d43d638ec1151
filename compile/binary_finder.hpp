#pragma once

#include <optional>
#include <span>

#include "cache/store.hpp"
#include "compile/obtained_binary.hpp"
#include "compile/settings.hpp"
#include "compile/system_files.hpp"

namespace ktune::detail {

/// Looks for a stored binary that is still right, and says why there is none. Thread-safe.
class BinaryFinder {
 public:
  BinaryFinder(const Settings& settings, Store& store, Toolchain& toolchain,
               SystemFiles& system_files)
      : settings_(settings), store_(store), toolchain_(toolchain), system_files_(system_files) {}

  /// If `found` is not null, it is given the entry as it is stored.
  std::optional<ObtainedBinary> find(const Definition& definition, const CompileInputs& inputs,
                                     const Target& target, Purpose purpose,
                                     StoredBinary* found = nullptr);
  /// How the wanted binary differs from the nearest stored one. One for any of the `accepted`
  /// targets would have served, so such a target is not given as a difference.
  std::string explain(const Definition& definition, const CompileInputs& inputs,
                      const Target& target, std::span<const std::string> accepted);

 private:
  /// Why the entry cannot be used, or empty.
  std::string objection(const Definition& definition, const CompileInputs& inputs,
                        const Target& target, const StoredBinary& row, const Binary& binary,
                        const LayerInfo& layer);

  const Settings& settings_;
  Store& store_;
  Toolchain& toolchain_;
  SystemFiles& system_files_;
};

/// The identity of the compiler that would make this binary today.
inline const std::string& compiler_of(Toolchain& toolchain, const Binary& binary,
                                      const Target& target) {
  return binary.by_second_compiler ? toolchain.second_compiler(target).identity : target.compiler;
}

}  // namespace ktune::detail
