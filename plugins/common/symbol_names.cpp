#include "plugins/common/symbol_names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace ktune::plugin {
namespace {

/// For separate compilation, nvcc puts "__nv_static_N_", N characters and "_" in front of what is
/// private to a file.
std::string without_file_mark(const std::string& symbol) {
  constexpr std::string_view mark = "__nv_static_";
  if (!symbol.starts_with(mark)) return symbol;
  char* end = nullptr;
  const std::size_t length = std::strtoul(symbol.c_str() + mark.size(), &end, 10);
  const std::size_t start = end - symbol.c_str() + length + 2;
  return start < symbol.size() ? symbol.substr(start) : symbol;
}

std::string demangled(const std::string& marked) {
  const std::string symbol = without_file_mark(marked);
  const std::unique_ptr<char, decltype(&std::free)> text(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      &std::free);
  return text ? text.get() : symbol;
}

}  // namespace

std::string without_blanks(std::string_view name) {
  std::string plain(name);
  std::erase(plain, ' ');
  return plain;
}

std::string variable_name(const std::string& symbol) {
  std::string plain;
  int depth = 0;
  for (const char letter : without_blanks(demangled(symbol))) {
    if (letter == '(') ++depth;
    if (depth == 0) plain += letter;
    if (letter == ')') --depth;
  }
  if (plain.starts_with("_INTERNAL_")) plain.erase(0, plain.find("::"));
  for (std::size_t at = 0; (at = plain.find("::::")) != std::string::npos;) plain.erase(at, 2);
  return plain.starts_with("::") ? plain.substr(2) : plain;
}

std::string kernel_name(const std::string& symbol) {
  std::string name = demangled(symbol);
  for (int depth = 0; name.ends_with(')') || (depth > 0 && !name.empty());) {
    depth += name.back() == ')' ? 1 : name.back() == '(' ? -1 : 0;
    name.pop_back();
  }
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(unnamed)) != std::string::npos;)
    name.erase(at, unnamed.size());
  constexpr std::string_view result = "void ";
  return name.starts_with(result) ? name.substr(result.size()) : name;
}

}  // namespace ktune::plugin
