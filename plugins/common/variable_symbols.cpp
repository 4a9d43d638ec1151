#include "plugins/common/variable_symbols.hpp"

#include <algorithm>

#include "base/system/elf.hpp"
#include "plugins/common/symbol_names.hpp"

namespace ktune::plugin {
namespace {

std::vector<VariableSymbol> variables_in_elf(std::string_view binary) {
  const Elf elf(binary);
  std::vector<VariableSymbol> found;
  for (const auto& [name, entry] : elf.symbols(".symtab")) {
    // Some releases of NVIDIA's assembler have a type of their own for variables.
    const int type = ELF64_ST_TYPE(entry.st_info);
    if ((type == STT_OBJECT || type >= STT_LOPROC) && entry.st_shndx != SHN_UNDEF)
      found.push_back({std::string(name), entry.st_value, entry.st_size});
  }
  return found;
}

/// From lines such as ".global .align 4 .u32 _ZN2ns5totalE = 3;".
std::vector<VariableSymbol> variables_in_ptx(std::string_view text) {
  std::vector<VariableSymbol> found;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = std::min(text.find('\n', at), text.size());
    std::string_view line = text.substr(at, end - at);
    line = line.substr(0, line.find_first_of("[=;"));
    if (!line.starts_with('.') || (line.find(".global ") == std::string_view::npos &&
                                   line.find(".const ") == std::string_view::npos)) {
      continue;
    }
    line = line.substr(0, line.find_last_not_of(' ') + 1);
    found.push_back({std::string(line.substr(line.rfind(' ') + 1))});
  }
  return found;
}

}  // namespace

std::vector<VariableSymbol> variable_symbols(std::string_view binary) {
  return Elf::has_magic(binary) ? variables_in_elf(binary) : variables_in_ptx(binary);
}

const VariableSymbol* find_variable(const std::vector<VariableSymbol>& symbols,
                                    std::string_view name) {
  const std::string wanted = variable_name(std::string(name));
  const VariableSymbol* found = nullptr;
  for (const VariableSymbol& each : symbols) {
    if (variable_name(each.symbol) != wanted) continue;
    if (found != nullptr) return nullptr;
    found = &each;
  }
  return found;
}

}  // namespace ktune::plugin
