#include "core/inspect/probes.hpp"

#include <fmt/format.h>

#include <charconv>
#include <utility>

namespace ktune::detail::inspect {

std::string Probes::declare(const Namespaces& namespaces, const std::string& declaration) {
  std::string line;
  for (const std::string& name : namespaces) line += fmt::format("namespace {} {{ ", name);
  line += declaration + ';' + std::string(namespaces.size(), '}') + '\n';
  const auto [entry, is_new] =
      names_.emplace(line, fmt::format("{}{}", probe_prefix, names_.size()));
  if (is_new) text_ += line.replace(line.find('@'), 1, entry->second);
  return entry->second;
}

std::uint32_t Probes::evaluate(const Namespaces& namespaces, std::string_view expression) {
  std::uint32_t literal = 0;
  const char* end = expression.data() + expression.size();
  if (std::from_chars(end - expression.size(), end, literal).ptr == end) return literal;
  const auto probe =
      find(declare(namespaces, fmt::format("enum @ {{ __ktune_value_{} = {} }}",
                                           std::hash<std::string_view>()(expression), expression)));
  if (!probe) return 0;
  for (const CXCursor child : children(*probe)) {
    if (child.kind != CXCursor_EnumConstantDecl) continue;
    const long long value = clang().getEnumConstantDeclValue(child);
    if (std::in_range<std::uint32_t>(value)) return static_cast<std::uint32_t>(value);
  }
  return 0;
}

std::string Probes::declare_function(const std::string& function) {
  return declare({}, fmt::format("using @ = decltype(&{})", function));
}

std::optional<CXCursor> Probes::find(const std::string& name) const {
  const auto found = answers_.find(name);
  return found == answers_.end() ? std::nullopt : std::optional(found->second);
}

void Probes::answer(std::span<const CXCursor> declarations) {
  answers_.clear();
  for (const CXCursor cursor : declarations) answers_.emplace(spelling(cursor), cursor);
  parsed_ = names_.size();
}

}  // namespace ktune::detail::inspect
