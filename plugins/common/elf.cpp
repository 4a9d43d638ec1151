#include "plugins/common/elf.hpp"

#include "plugins/common/failure.hpp"

namespace ktune::plugin {
namespace {

[[noreturn]] void fail() {
  throw Failure(KTUNE_ERROR_INVALID, "the binary is a damaged or truncated ELF file");
}

}  // namespace

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) fail();
  return bytes.substr(offset, size);
}

Elf::Elf(std::string_view bytes) : bytes_(bytes), header_(read_as<Elf64_Ehdr>(bytes, 0)) {
  if (!has_magic(bytes) || header_.e_ident[EI_CLASS] != ELFCLASS64) fail();
  sections_.resize(header_.e_shnum);
  for (std::size_t i = 0; i < sections_.size(); ++i) {
    sections_[i].header = read_as<Elf64_Shdr>(bytes, header_.e_shoff + i * sizeof(Elf64_Shdr));
  }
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
  return header ? slice(bytes_, header->sh_offset, header->sh_size) : std::string_view();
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
  const Elf64_Shdr& header = sections_[table].header;
  const std::string_view strings = slice(bytes_, header.sh_offset, header.sh_size);
  const std::size_t end = strings.find('\0', offset);
  if (end == std::string_view::npos) fail();
  return strings.substr(offset, end - offset);
}

}  // namespace ktune::plugin
