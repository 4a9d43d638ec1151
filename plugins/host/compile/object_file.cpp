#include "plugins/host/compile/object_file.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "plugins/common/failure.hpp"

namespace ktune::plugin::host {
namespace {

[[noreturn]] void reject_object() {
  throw Failure(KTUNE_ERROR_INTERNAL, "the compiler did not write a readable ELF object file");
}

}  // namespace

template <class T>
std::vector<T> ObjectFile::table(std::size_t offset, std::size_t size) const {
  if (offset > bytes_.size() || size > bytes_.size() - offset) reject_object();
  std::vector<T> items(size / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), &bytes_[offset], items.size() * sizeof(T));
  return items;
}

ObjectFile::ObjectFile(std::string_view bytes) : bytes_(bytes) {
  if (!bytes.starts_with(ELFMAG)) reject_object();
  const Elf64_Ehdr header = table<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr)).front();
  sections_ = table<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  section_names_ = header.e_shstrndx;
  for (const Elf64_Shdr& section : sections_) {
    if (section.sh_type != SHT_SYMTAB) continue;
    symbols_ = table<Elf64_Sym>(section.sh_offset, section.sh_size);
    symbol_names_ = section.sh_link;
  }
}

std::string_view ObjectFile::text(std::size_t section, std::size_t offset) const {
  const std::string_view rest = bytes_.substr(sections_.at(section).sh_offset + offset);
  return rest.substr(0, rest.find('\0'));
}

std::string_view ObjectFile::name(const Elf64_Sym& symbol) const {
  return text(symbol_names_, symbol.st_name);
}

const Elf64_Sym* ObjectFile::find(std::string_view symbol_name) const {
  const auto found = std::ranges::find_if(
      symbols_, [&](const Elf64_Sym& symbol) { return name(symbol) == symbol_name; });
  return found == symbols_.end() ? nullptr : &*found;
}

std::vector<bool> ObjectFile::sections_reached_from(std::size_t section) const {
  std::vector<bool> reached(sections_.size());
  for (std::vector<std::size_t> pending = {section}; !pending.empty();) {
    const std::size_t current = pending.back();
    pending.pop_back();
    if (current == SHN_UNDEF || current >= reached.size() || reached[current]) continue;
    reached[current] = true;
    for (const Elf64_Shdr& links : sections_) {
      if (links.sh_type != SHT_RELA || links.sh_info != current) continue;
      for (const Elf64_Rela& link : table<Elf64_Rela>(links.sh_offset, links.sh_size)) {
        pending.push_back(symbols_.at(ELF64_R_SYM(link.r_info)).st_shndx);
      }
    }
  }
  return reached;
}

/// All thread-local variables are, except the prelude's, the references that stand for dynamic
/// shared memory, and the guards of those references.
bool ObjectFile::is_static_shared(const Elf64_Sym& symbol) const {
  const std::string_view section = text(section_names_, sections_[symbol.st_shndx].sh_name);
  const std::string_view mangled = name(symbol);
  for (const std::string_view own : {"_ZL9threadIdx", "_ZL8blockIdx", "_ZL8blockDim", "_ZL7gridDim",
                                     "_ZN7__ktune", "_ZGV", "__tls_guard"}) {
    if (mangled.starts_with(own)) return false;
  }
  const bool is_reference = symbol.st_size == sizeof(void*) && mangled.starts_with("_Z") &&
                            find("_ZGV" + std::string(mangled.substr(2))) != nullptr;
  return !is_reference && section != ".tbss.__ktune";
}

bool ObjectFile::stands_alone() const {
  return std::ranges::all_of(symbols_, [&](const Elf64_Sym& symbol) {
    const std::string_view wanted = name(symbol);
    // The linker defines the last two.
    return symbol.st_shndx != SHN_UNDEF || wanted.empty() || wanted == "_GLOBAL_OFFSET_TABLE_" ||
           wanted == "_TLS_MODULE_BASE_";
  });
}

KernelFacts ObjectFile::facts(std::string_view entry_symbol) const {
  const Elf64_Sym* entry = find(entry_symbol);
  if (entry == nullptr) reject_object();
  const std::vector<bool> reached = sections_reached_from(entry->st_shndx);

  KernelFacts facts;
  for (const Elf64_Sym& symbol : symbols_) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_TLS || symbol.st_shndx >= reached.size() ||
        !reached[symbol.st_shndx]) {
      continue;
    }
    if (is_static_shared(symbol)) facts.shared_bytes += static_cast<std::int64_t>(symbol.st_size);

    constexpr std::string_view marker = "12launch_boundILl";
    const std::string_view mangled = name(symbol);
    if (const std::size_t at = mangled.find(marker); at != std::string_view::npos) {
      std::int64_t bound = 0;
      std::from_chars(mangled.data() + at + marker.size(), mangled.data() + mangled.size(), bound);
      if (bound > 0) facts.max_threads = std::min(facts.max_threads, bound);
    }
  }
  return facts;
}

}  // namespace ktune::plugin::host
