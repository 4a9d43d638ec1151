#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/translate/opencl/forms.hpp"
#include "core/translate/tokens.hpp"

namespace ktune::detail::translate {

struct Symbol {
  enum class Kind : std::uint8_t { value, type, kernel };

  Kind kind = Kind::value;
  Form form;
};

/// What the source has declared so far. A tag is kept as "struct NAME".
class Scopes {
 public:
  void open() { scopes_.emplace_back(); }
  void close() { scopes_.pop_back(); }
  bool is_outermost() const { return scopes_.size() == 1; }

  void declare(const std::string& name, Symbol symbol) { scopes_.back()[name] = std::move(symbol); }
  /// Null if it is not declared.
  const Symbol* find(const std::string& name) const;
  bool is_declared_here(const std::string& name) const { return scopes_.back().contains(name); }
  /// Whether the innermost scope has a name that the one around it has too.
  bool hides_enclosing() const;

 private:
  std::vector<std::map<std::string, Symbol>> scopes_{1};
};

/// The name itself, unless C++ or CUDA has another use for it.
std::string safe_name(const std::string& name);

/// Fails for a name that is not declared, and says so if it is of an OpenCL feature.
[[noreturn]] void fail_on_name(const Token& name);

}  // namespace ktune::detail::translate
