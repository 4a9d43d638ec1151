#include "plugins/common/fingerprint.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "plugins/common/descriptor.hpp"

namespace ktune::plugin {
namespace {

template <class T>
bool read_at(int file, std::size_t offset, std::span<T> items) {
  return pread(file, items.data(), items.size_bytes(), static_cast<off_t>(offset)) ==
         static_cast<ssize_t>(items.size_bytes());
}

std::string build_id_in(std::span<const unsigned char> notes, std::size_t alignment) {
  const auto aligned = [&](std::size_t at) { return (at + alignment - 1) / alignment * alignment; };
  for (std::size_t at = 0; at + sizeof(Elf64_Nhdr) <= notes.size();) {
    Elf64_Nhdr note;
    std::memcpy(&note, &notes[at], sizeof note);
    const std::size_t name = at + sizeof note;
    const std::size_t value = aligned(name + note.n_namesz);
    if (value + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
        std::memcmp(&notes[name], "GNU", 4) == 0) {
      return fmt::format("{:02x}", fmt::join(notes.subspan(value, note.n_descsz), ""));
    }
    at = aligned(value + note.n_descsz);
  }
  return {};
}

std::string build_id(int file) {
  constexpr std::size_t largest_notes = 1 << 16;
  Elf64_Ehdr header;
  if (!read_at(file, 0, std::span(&header, 1)) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) {
    return {};
  }
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  if (!read_at(file, header.e_phoff, std::span(segments))) return {};
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_NOTE || segment.p_filesz > largest_notes) continue;
    std::vector<unsigned char> notes(segment.p_filesz);
    if (!read_at(file, segment.p_offset, std::span(notes))) continue;
    std::string id = build_id_in(notes, segment.p_align == 8 ? 8 : 4);
    if (!id.empty()) return id;
  }
  return {};
}

std::string content_hash(int file) {
  std::vector<char> chunk(1 << 18);
  XXH3_state_t state;
  XXH3_128bits_reset(&state);
  ssize_t size = 0;
  while ((size = read(file, chunk.data(), chunk.size())) > 0) {
    XXH3_128bits_update(&state, chunk.data(), static_cast<std::size_t>(size));
  }
  if (size < 0) return {};
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

std::string fingerprint(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::string id = build_id(file);
  if (id.empty()) id = content_hash(file);
  close(file);
  return id;
}

std::string fingerprint_of_ends(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t size = lseek(file.number(), 0, SEEK_END);
  if (size < 0) return {};
  const auto end = static_cast<std::size_t>(std::min<off_t>(size, 1 << 15));
  std::vector<char> bytes(2 * end);
  read_at(file.number(), 0, std::span(bytes).first(end));
  read_at(file.number(), size - end, std::span(bytes).last(end));
  return fmt::format("{:016x}", XXH3_64bits_withSeed(bytes.data(), bytes.size(), size));
}

}  // namespace ktune::plugin
