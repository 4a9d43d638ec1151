#pragma once

#include <functional>

#include "cache/entries.hpp"
#include "compile/header_use.hpp"

namespace ktune::detail {

/// Takes out of a bundle's binaries and kernels the paths of this machine, the headers that no
/// build reads, and if so asked all source text.
class BundlePacker {
 public:
  BundlePacker(Toolchain& toolchain, bool with_sources)
      : toolchain_(toolchain), with_sources_(with_sources) {}

  /// Changes the payload. Returns false if the binary must be left out.
  bool pack(StoredBinary& row, const std::function<const Sources&()>& sources);
  /// Before any kernel is packed. One without its text must still be what it was within this step.
  void note_step(const Definition& step);
  /// Only after all the binaries, which tell what the kernel's builds read.
  void pack(KernelSpec& kernel);

 private:
  struct WithinSteps {
    std::vector<std::string> tuned;
    std::vector<std::string> set_by_source;
    std::vector<std::string> unnamed_by_source;
  };

  std::map<Digest, WithinSteps> within_steps_;  ///< By the digest of the sources.
  Toolchain& toolchain_;
  bool with_sources_;
  std::map<Digest, HeaderUse> uses_;  ///< By the digest of the sources.
};

/// A bundle has only the names of the files that a binary embeds. This gives them the paths that
/// the sources or macros spell, so that an edit is still noticed, and forgets the others.
void find_embedded_files(const Sources& sources, const CompileInputs& inputs, Binary& binary);

}  // namespace ktune::detail
