#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/inspect/libclang.hpp"

namespace ktune::detail::inspect {

inline constexpr std::string_view probe_prefix = "__ktune_probe_";

/// Questions that libclang answers only as declarations, put after the source. A question that is
/// new gets no answer, so the caller parses and asks again until none is pending.
class Probes {
 public:
  using Namespaces = std::vector<std::string>;

  /// The name that stands for the '@' of `declaration`, which is made inside `namespaces`.
  std::string declare(const Namespaces& namespaces, const std::string& declaration);

  /// The value of a constant expression, or 0 if it has none.
  std::uint32_t evaluate(const Namespaces& namespaces, std::string_view expression);

  /// The declaration of a type that names `function`, such as "blur<float>".
  std::string declare_function(const std::string& function);

  /// What the last parse made of a declaration, if anything.
  std::optional<CXCursor> find(const std::string& name) const;

  const std::string& text() const { return text_; }
  bool pending() const { return parsed_ < names_.size(); }

  /// Takes the results of parsing `text()`.
  void answer(std::span<const CXCursor> declarations);

 private:
  std::string text_;
  std::map<std::string, std::string> names_;  ///< By declaration.
  std::map<std::string, CXCursor> answers_;   ///< By name.
  std::size_t parsed_ = 0;
};

}  // namespace ktune::detail::inspect
