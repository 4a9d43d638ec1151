#include "plugins/common/variable_symbols.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/system/elf.hpp"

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

/// Without blanks, which no two printers of template arguments agree on, and without what a source
/// cannot write: unnamed namespaces, NVIDIA's for static variables, and functions' parameters.
std::string plain_name(std::string_view name) {
  std::string plain;
  int depth = 0;
  for (const char letter : name) {
    if (letter == '(') ++depth;
    if (depth == 0 && letter != ' ') plain += letter;
    if (letter == ')') --depth;
  }
  if (plain.starts_with("_INTERNAL_")) plain.erase(0, plain.find("::"));
  for (std::size_t at = 0; (at = plain.find("::::")) != std::string::npos;) plain.erase(at, 2);
  return plain.starts_with("::") ? plain.substr(2) : plain;
}

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return text ? text.get() : symbol;
}

}  // namespace

std::vector<VariableSymbol> variable_symbols(std::string_view binary) {
  return Elf::has_magic(binary) ? variables_in_elf(binary) : variables_in_ptx(binary);
}

const VariableSymbol* find_variable(const std::vector<VariableSymbol>& symbols,
                                    std::string_view name) {
  const std::string wanted = plain_name(name);
  const VariableSymbol* found = nullptr;
  for (const VariableSymbol& each : symbols) {
    if (plain_name(demangled(each.symbol)) != wanted) continue;
    if (found != nullptr) return nullptr;
    found = &each;
  }
  return found;
}

}  // namespace ktune::plugin
