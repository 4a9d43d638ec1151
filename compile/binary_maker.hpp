#pragma once

#include <atomic>
#include <condition_variable>
#include <set>

#include "compile/binary_finder.hpp"
#include "compile/compilation.hpp"
#include "core/runtime/workers/ranks.hpp"

namespace ktune::detail {

/// Has binaries compiled, each only once however many threads and processes want it, and stores
/// them. Thread-safe.
class BinaryMaker {
 public:
  BinaryMaker(const Settings& settings, Store& store, Ranks& ranks, SystemFiles& system_files,
              BinaryFinder& finder)
      : settings_(settings),
        store_(store),
        ranks_(ranks),
        toolchain_(ranks.own().toolchain),
        system_files_(system_files),
        finder_(finder) {}

  /// Why nothing can be compiled for the target, or empty.
  std::string obstacle_to(const Definition& definition, const Target& target, Purpose purpose);
  /// Compiles the binary, unless someone else has stored it meanwhile.
  ObtainedBinary compile_once(const Definition& definition, const CompileInputs& inputs,
                              const Target& target, Purpose purpose,
                              bool needs_specific_target = false);
  /// Makes the stored binary launch with these blocks without the driver compiling anything.
  void specialize(const Definition& definition, const Values& tuned, const Target& target,
                  const std::vector<BlockSize>& blocks);
  /// How many it has compiled.
  std::size_t compiled() const { return compiled_; }

 private:
  class Turn;

  /// On any rank whose compiler and system headers are the same as this process's.
  Binary compile_somewhere(const Definition& definition, const CompileInputs& inputs,
                           const Target& target, const Turn& turn);
  void keep(const Definition& definition, const CompileInputs& inputs, const Target& target,
            Binary& binary, Seconds took, Purpose purpose);

  const Settings& settings_;
  Store& store_;
  Ranks& ranks_;
  Toolchain& toolchain_;  ///< This process's own.
  SystemFiles& system_files_;
  BinaryFinder& finder_;
  CompilerChoices choices_;
  std::atomic<std::size_t> compiled_{0};
  std::mutex mutex_;
  std::condition_variable finished_;
  std::set<std::pair<std::uint32_t, Digest>> compiling_;  ///< With the fork generation.
  std::set<Digest> warned_;  ///< The sources of which it has said that they are not cached.
};

}  // namespace ktune::detail
