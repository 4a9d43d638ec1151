#pragma once

#include "cache/upkeep/upkeep.hpp"
#include "compile/header_use.hpp"

namespace ktune::detail {

/// Takes out of a bundle's binaries and kernels the paths of this machine, the headers that no
/// build reads, and if so asked all source text.
class BundlePacker : public Packer {
 public:
  BundlePacker(Toolchain& toolchain, bool with_sources)
      : toolchain_(toolchain), with_sources_(with_sources) {}

  bool pack(BinaryRow& row, const std::function<const Sources&()>& sources) override;
  void pack(Draft& kernel) override;

 private:
  Toolchain& toolchain_;
  bool with_sources_;
  std::map<Digest, HeaderUse> uses_;  ///< By the digest of the sources.
};

/// A bundle has only the names of the files that a binary embeds. This gives them the paths that
/// the sources or macros spell, so that an edit is still noticed, and forgets the others.
void find_embedded_files(const Sources& sources, const Recipe& recipe, Binary& binary);

}  // namespace ktune::detail
