#include "plugins/host/run/module.hpp"

#include <algorithm>

#include "base/system/elf.hpp"
#include "plugins/common/failure.hpp"
#include "plugins/host/target.hpp"

namespace ktune::plugin::host {
namespace {

/// Checked before loading, which already runs the module's constructors.
std::string_view runnable_code(const Binary& binary) {
  if (!find_target(binary.target).runs_here()) {
    throw Failure(KTUNE_ERROR_UNSUPPORTED,
                  "this processor cannot run a binary for " + binary.target);
  }
  return binary.shared_object;
}

std::vector<VariableSymbol> writable_variables(std::string_view shared_object) {
  const Elf elf(shared_object);
  const std::optional<Elf64_Shdr> sections[] = {elf.section(".data"), elf.section(".bss")};
  std::vector<VariableSymbol> symbols = variable_symbols(shared_object);
  std::erase_if(symbols, [&](const VariableSymbol& variable) {
    return std::ranges::none_of(sections, [&](const std::optional<Elf64_Shdr>& section) {
      return section && variable.address - section->sh_addr < section->sh_size;
    });
  });
  return symbols;
}

}  // namespace

Module::Module(const Binary& binary) : object_(runnable_code(binary)) {
  if (object_.find("__ktune_variables") != nullptr)
    writable_ = writable_variables(binary.shared_object);
  for (const KernelFacts& facts : binary.kernels) {
    const std::string symbol = entry_symbol(functions_.size());
    const auto* entry = static_cast<const __ktune::Entry*>(object_.find(symbol.c_str()));
    if (entry == nullptr) throw Failure(KTUNE_ERROR_INVALID, "the binary lacks " + symbol);
    functions_.push_back({entry, facts});
  }
}

Function& Module::function(std::string_view symbol) {
  for (std::size_t i = 0; i < functions_.size(); ++i) {
    if (symbol == entry_symbol(i)) return functions_[i];
  }
  throw Failure(KTUNE_ERROR_INVALID, "the module has no kernel \"" + std::string(symbol) + "\"");
}

__ktune::Variable Module::variable(std::string_view name) const {
  const auto* found = static_cast<const __ktune::Variable*>(object_.find("__ktune_variables"));
  // Only CUDA and HIP sources have the table.
  const bool has_table = found != nullptr;
  for (; has_table && found->name != nullptr; ++found) {
    if (name != found->name) continue;
    if (found->address != nullptr) return *found;
    throw Failure(KTUNE_ERROR_UNSUPPORTED, "the variable \"" + std::string(name) +
                                               "\" is const, so its value is compiled in");
  }
  if (const VariableSymbol* symbol = has_table ? find_variable(writable_, name) : nullptr)
    return {nullptr, object_.base() + symbol->address, symbol->size};
  throw Failure(KTUNE_ERROR_INVALID, "the module has no __device__ or __constant__ variable \"" +
                                         std::string(name) + "\"");
}

}  // namespace ktune::plugin::host
