#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string>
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

/// The value of the first note of this owner and type in a section or segment of notes.
std::optional<std::string_view> find_note(std::string_view notes, std::string_view owner,
                                          uint32_t type, std::size_t alignment = 4);

/// The bytes of an open file's GNU build id, or none. It reads only the headers and the notes,
/// because every cache hit asks it of a compiler that may have a hundred megabytes.
std::string read_build_id(int file);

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
  const std::vector<Section>& sections() const { return sections_; }
  std::optional<Elf64_Shdr> section(std::string_view name) const;
  /// Empty if there is no such section.
  std::string_view contents(std::string_view name) const;
  std::string_view contents(const Elf64_Shdr& header) const {
    return slice(bytes_, header.sh_offset, header.sh_size);
  }
  /// The symbols of ".symtab" or ".dynsym", by index.
  std::vector<Symbol> symbols(std::string_view table) const;
  /// The sonames that a shared library depends on.
  std::vector<std::string_view> needed() const;

  /// A section that is an array, given by its name or its header.
  template <class T>
  std::vector<T> items(const auto& which) const {
    const std::string_view bytes = contents(which);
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
