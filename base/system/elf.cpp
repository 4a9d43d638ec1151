#include "base/system/elf.hpp"

#include <unistd.h>

#include "base/system/failure.hpp"

namespace ktune::plugin {
namespace {

[[noreturn]] void fail() {
  throw Failure(KTUNE_ERROR_INVALID, "the binary is a damaged or truncated ELF file");
}

bool is_64_bit_elf(std::string_view bytes) {
  return bytes.size() >= sizeof(Elf64_Ehdr) && Elf::has_magic(bytes) &&
         bytes[EI_CLASS] == ELFCLASS64;
}

}  // namespace

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) fail();
  return bytes.substr(offset, size);
}

std::optional<std::string_view> find_note(std::string_view notes, std::string_view owner,
                                          uint32_t type, std::size_t alignment) {
  const auto aligned = [&](std::size_t at) { return (at + alignment - 1) / alignment * alignment; };
  for (std::size_t at = 0; at + sizeof(Elf64_Nhdr) <= notes.size();) {
    const auto note = read_as<Elf64_Nhdr>(notes, at);
    const std::size_t value = aligned(at + sizeof note + note.n_namesz);
    if (value + note.n_descsz > notes.size()) break;
    const std::string_view name = notes.substr(at + sizeof note, note.n_namesz);
    if (note.n_type == type && name.substr(0, name.find('\0')) == owner)
      return notes.substr(value, note.n_descsz);
    at = aligned(value + note.n_descsz);
  }
  return std::nullopt;
}

std::string read_build_id(int file) {
  const auto part = [&](uint64_t offset, uint64_t size) {
    constexpr uint64_t largest = 1 << 16;
    std::string bytes(size <= largest ? size : 0, '\0');
    const ssize_t count = pread(file, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    bytes.resize(count > 0 ? count : 0);
    return bytes;
  };
  const std::string start = part(0, sizeof(Elf64_Ehdr));
  if (!is_64_bit_elf(start)) return {};
  const auto header = read_as<Elf64_Ehdr>(start, 0);
  const std::string table = part(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
  for (std::size_t i = 0; i < table.size() / sizeof(Elf64_Phdr); ++i) {
    const auto segment = read_as<Elf64_Phdr>(table, i * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_NOTE) continue;
    const std::string notes = part(segment.p_offset, segment.p_filesz);
    if (const auto id = find_note(notes, "GNU", NT_GNU_BUILD_ID, segment.p_align == 8 ? 8 : 4))
      return std::string(*id);
  }
  return {};
}

Elf::Elf(std::string_view bytes) : bytes_(bytes), header_(read_as<Elf64_Ehdr>(bytes, 0)) {
  if (!is_64_bit_elf(bytes)) fail();
  const std::string_view table =
      slice(bytes, header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr));
  sections_.resize(header_.e_shnum);
  for (std::size_t i = 0; i < sections_.size(); ++i)
    sections_[i].header = read_as<Elf64_Shdr>(table, i * sizeof(Elf64_Shdr));
  for (Section& section : sections_) {
    section.name = string_at(header_.e_shstrndx, section.header.sh_name);
  }
}

void Elf::check_whole() const {
  for (const auto& [name, header] : sections_) {
    // Some of NVIDIA's own section types have a size and no contents.
    if (header.sh_type != SHT_NOBITS && header.sh_type < SHT_LOPROC) {
      slice(bytes_, header.sh_offset, header.sh_size);
    }
  }
  for (std::size_t i = 0; i < header_.e_phnum; ++i) {
    const auto segment = read_as<Elf64_Phdr>(bytes_, header_.e_phoff + i * sizeof(Elf64_Phdr));
    if (segment.p_filesz != 0) slice(bytes_, segment.p_offset, segment.p_filesz);
  }
}

std::optional<Elf64_Shdr> Elf::section(std::string_view name) const {
  for (const Section& candidate : sections_) {
    if (candidate.name == name) return candidate.header;
  }
  return std::nullopt;
}

std::string_view Elf::contents(std::string_view name) const {
  const auto header = section(name);
  return header ? contents(*header) : std::string_view();
}

std::vector<Elf::Symbol> Elf::symbols(std::string_view table) const {
  std::vector<Symbol> result;
  if (const auto header = section(table)) {
    for (const Elf64_Sym& entry : items<Elf64_Sym>(table)) {
      result.push_back({string_at(header->sh_link, entry.st_name), entry});
    }
  }
  return result;
}

std::vector<std::string_view> Elf::needed() const {
  std::vector<std::string_view> result;
  if (const auto header = section(".dynamic")) {
    for (const Elf64_Dyn& entry : items<Elf64_Dyn>(".dynamic")) {
      if (entry.d_tag == DT_NEEDED) result.push_back(string_at(header->sh_link, entry.d_un.d_val));
    }
  }
  return result;
}

std::string_view Elf::string_at(uint32_t table, uint64_t offset) const {
  if (table >= sections_.size()) fail();
  const std::string_view strings = contents(sections_[table].header);
  const std::size_t end = strings.find('\0', offset);
  if (end == std::string_view::npos) fail();
  return strings.substr(offset, end - offset);
}

}  // namespace ktune::plugin
