#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace ktune::plugin {

/// A part of `bytes`. Fails as KTUNE_ERROR_INVALID if it reaches past their end.
std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size);

template <class T>
T read_as(std::string_view bytes, uint64_t offset) {
  T value;
  slice(bytes, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

/// A view of a 64-bit ELF file. Whatever points outside it fails as KTUNE_ERROR_INVALID.
class Elf {
 public:
  struct Section {
    std::string_view name;
    Elf64_Shdr header;
  };
  struct Symbol {
    std::string_view name;
    Elf64_Sym entry;
  };

  static bool has_magic(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

  explicit Elf(std::string_view bytes);

  /// Fails unless every section and segment is there.
  void check_whole() const;
  std::optional<Elf64_Shdr> section(std::string_view name) const;
  /// Empty if there is no such section.
  std::string_view contents(std::string_view name) const;
  /// The symbols of ".symtab" or ".dynsym", by index.
  std::vector<Symbol> symbols(std::string_view table) const;
  /// The sonames that a shared library depends on.
  std::vector<std::string_view> needed() const;

  /// A section that is an array.
  template <class T>
  std::vector<T> items(std::string_view name) const {
    const std::string_view bytes = contents(name);
    std::vector<T> result(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(result.data()), result.size() * sizeof(T));
    return result;
  }

 private:
  std::string_view string_at(uint32_t table, uint64_t offset) const;

  std::string_view bytes_;
  Elf64_Ehdr header_;
  std::vector<Section> sections_;
};

}  // namespace ktune::plugin
