#include "plugins/host/compile/object_file.hpp"

#include <algorithm>

#include "plugins/common/failure.hpp"

namespace ktune::plugin::host {
namespace {

[[noreturn]] void reject_object() {
  throw Failure(KTUNE_ERROR_INTERNAL, "the compiler did not write a readable ELF object file");
}

Elf read_object(std::string_view bytes) {
  try {
    Elf elf(bytes);
    elf.check_whole();
    return elf;
  } catch (const Failure&) {
    reject_object();
  }
}

}  // namespace

ObjectFile::ObjectFile(std::string_view bytes)
    : elf_(read_object(bytes)), symbols_(elf_.symbols(".symtab")) {}

const Elf::Symbol* ObjectFile::find(std::string_view name) const {
  const auto found = std::ranges::find(symbols_, name, &Elf::Symbol::name);
  return found == symbols_.end() ? nullptr : &*found;
}

std::vector<bool> ObjectFile::sections_reached_from(std::size_t section) const {
  std::vector<bool> reached(elf_.sections().size());
  for (std::vector<std::size_t> pending = {section}; !pending.empty();) {
    const std::size_t current = pending.back();
    pending.pop_back();
    if (current == SHN_UNDEF || current >= reached.size() || reached[current]) continue;
    reached[current] = true;
    for (const auto& [name, links] : elf_.sections()) {
      if (links.sh_type != SHT_RELA || links.sh_info != current) continue;
      for (const Elf64_Rela& link : elf_.items<Elf64_Rela>(links)) {
        pending.push_back(symbols_.at(ELF64_R_SYM(link.r_info)).entry.st_shndx);
      }
    }
  }
  return reached;
}

/// All thread-local variables are, except the prelude's, the references that stand for dynamic
/// shared memory, and the guards of those references.
bool ObjectFile::is_static_shared(const Elf::Symbol& symbol) const {
  const std::string_view section = elf_.sections()[symbol.entry.st_shndx].name;
  const std::string_view mangled = symbol.name;
  for (const std::string_view own : {"_ZL9threadIdx", "_ZL8blockIdx", "_ZL8blockDim", "_ZL7gridDim",
                                     "_ZN7__ktune", "_ZGV", "__tls_guard"}) {
    if (mangled.starts_with(own)) return false;
  }
  const bool is_reference = symbol.entry.st_size == sizeof(void*) && mangled.starts_with("_Z") &&
                            find("_ZGV" + std::string(mangled.substr(2))) != nullptr;
  return !is_reference && section != ".tbss.__ktune";
}

bool ObjectFile::stands_alone() const {
  return std::ranges::all_of(symbols_, [&](const Elf::Symbol& symbol) {
    const std::string_view wanted = symbol.name;
    // The linker defines the last two.
    return symbol.entry.st_shndx != SHN_UNDEF || wanted.empty() ||
           wanted == "_GLOBAL_OFFSET_TABLE_" || wanted == "_TLS_MODULE_BASE_";
  });
}

KernelFacts ObjectFile::facts(std::string_view entry_symbol) const {
  const Elf::Symbol* kernel = find(entry_symbol);
  if (kernel == nullptr) reject_object();
  const std::vector<bool> reached = sections_reached_from(kernel->entry.st_shndx);

  KernelFacts facts;
  for (const Elf::Symbol& symbol : symbols_) {
    if (ELF64_ST_TYPE(symbol.entry.st_info) != STT_TLS || symbol.entry.st_shndx >= reached.size() ||
        !reached[symbol.entry.st_shndx]) {
      continue;
    }
    if (is_static_shared(symbol))
      facts.shared_bytes += static_cast<std::int64_t>(symbol.entry.st_size);
  }
  return facts;
}

}  // namespace ktune::plugin::host
