#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::plugin {

struct VariableSymbol {
  std::string symbol;
  std::uint64_t address = 0;  ///< These two are known only in an ELF file.
  std::uint64_t size = 0;
};

/// The variables that an ELF file or a PTX text defines.
std::vector<VariableSymbol> variable_symbols(std::string_view binary);

/// The one that the source calls `name`, with its named namespaces, classes and functions. Null if
/// there is none, or more than one.
const VariableSymbol* find_variable(const std::vector<VariableSymbol>& symbols,
                                    std::string_view name);

}  // namespace ktune::plugin
