#pragma once

#include <elf.h>

#include <string_view>
#include <vector>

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
  template <class T>
  std::vector<T> table(std::size_t offset, std::size_t size) const;
  std::string_view text(std::size_t section, std::size_t offset) const;
  std::string_view name(const Elf64_Sym& symbol) const;
  const Elf64_Sym* find(std::string_view symbol_name) const;
  std::vector<bool> sections_reached_from(std::size_t section) const;
  bool is_static_shared(const Elf64_Sym& symbol) const;

  std::string_view bytes_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<Elf64_Sym> symbols_;
  std::size_t section_names_ = 0, symbol_names_ = 0;
};

}  // namespace ktune::plugin::host
