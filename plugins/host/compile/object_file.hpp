#pragma once

#include <string_view>
#include <vector>

#include "base/system/elf.hpp"
#include "plugins/host/binary.hpp"

namespace ktune::plugin::host {

/// A relocatable ELF file with a section for each function and variable, so that its relocations
/// tell which of them a kernel uses.
class ObjectFile {
 public:
  /// `bytes` must outlive this.
  explicit ObjectFile(std::string_view bytes);

  /// Whether it needs nothing from any library.
  bool stands_alone() const;

  /// Adds up the __shared__ variables that the entry reaches, and finds its launch bound.
  KernelFacts facts(std::string_view entry_symbol) const;

 private:
  const Elf::Symbol* find(std::string_view name) const;
  std::vector<bool> sections_reached_from(std::size_t section) const;
  bool is_static_shared(const Elf::Symbol& symbol) const;

  Elf elf_;
  std::vector<Elf::Symbol> symbols_;
};

}  // namespace ktune::plugin::host
