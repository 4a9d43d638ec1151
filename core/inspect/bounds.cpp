#include "core/inspect/bounds.hpp"

#include <algorithm>

#include "core/inspect/declarations.hpp"
#include "core/inspect/lexer.hpp"

namespace ktune::detail::inspect {
namespace {

/// The prelude turns the attribute into an annotation that holds its text, macros expanded. A
/// definition's own outranks one that it inherits.
std::string bounds_text(CXCursor definition) {
  constexpr std::string_view marker = "ktune_bounds ";
  std::string text;
  for (const CXCursor child : children(definition)) {
    if (child.kind != CXCursor_AnnotateAttr || !spelling(child).starts_with(marker)) continue;
    if (text.empty() || extent_of(definition).contains(position_of(child))) {
      text = spelling(child).substr(marker.size());
    }
  }
  return text;
}

/// The template's arguments by its parameters' names. They are empty unless it is an instance.
std::map<std::string, std::string, std::less<>> template_bindings(const Function& function) {
  const std::string name = name_of(function.typed);
  const auto tokens = tokenize(name);
  const auto open = std::ranges::find(tokens, "<", &Token::text);
  const auto arguments = list_items(tokens, open - tokens.begin());
  const CXCursor pattern = function.written.kind == CXCursor_FunctionTemplate
                               ? function.written
                               : clang().getSpecializedCursorTemplate(function.typed);
  std::map<std::string, std::string, std::less<>> bindings;
  std::size_t index = 0;
  for (const CXCursor child : children(pattern)) {
    if (child.kind < CXCursor_TemplateTypeParameter ||
        child.kind > CXCursor_TemplateTemplateParameter) {
      continue;
    }
    bindings[spelling(child)] = index < arguments.size() ? text_of(arguments[index]) : "";
    ++index;
  }
  return bindings;
}

}  // namespace

std::uint32_t read_max_threads(const Function& function, Probes& probes) {
  const std::string text = bounds_text(function.written);
  if (text.empty()) return 0;
  const auto bindings = template_bindings(function);
  std::string arguments;
  std::size_t copied = 0;
  for (const Token& token : tokenize(text)) {
    const auto at = static_cast<std::size_t>(token.text.data() - text.data());
    const auto binding = bindings.find(token.text);
    if (binding == bindings.end() || text.substr(0, at).ends_with("::")) continue;
    if (binding->second.empty()) return 0;
    arguments += text.substr(copied, at - copied) + binding->second;
    copied = at + token.text.size();
  }
  arguments += text.substr(copied);
  // A plain number needs no second parse. Otherwise only clang can tell where the first ends.
  const std::string first = arguments.substr(0, arguments.find(','));
  const bool is_number = first.find_first_not_of("0123456789") == std::string::npos;
  return probes.evaluate(namespaces_of(function.written),
                         is_number ? first : "__ktune_first(" + arguments + ")");
}

std::array<std::uint32_t, 3> read_required_block(CXCursor function, Probes& probes) {
  // libclang shows the attribute's arguments only in its printout.
  const std::string text = pretty(function) + ' ' + pretty(clang().getCanonicalCursor(function));
  const auto tokens = tokenize(text);
  const auto name = std::ranges::find(tokens, "reqd_work_group_size", &Token::text);
  const auto sizes = list_items(tokens, name - tokens.begin() + 1);
  std::array<std::uint32_t, 3> block{};
  for (std::size_t axis = 0; sizes.size() == 3 && axis < 3; ++axis) {
    block[axis] = probes.evaluate({}, text_of(sizes[axis]));
  }
  return block;
}

}  // namespace ktune::detail::inspect
