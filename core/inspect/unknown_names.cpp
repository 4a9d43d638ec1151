#include "core/inspect/unknown_names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/inspect/declarations.hpp"
#include "core/inspect/lexer.hpp"

namespace ktune::detail::inspect {
namespace {

struct Missed {
  std::set<std::string, std::less<>> outermost;
  std::set<std::string, std::less<>> members;  ///< Of namespaces.
  bool lost_function = false;
};

Missed missed_outside_bodies(const Unit& unit) {
  std::vector<Extent> bodies;
  for (const CXCursor declaration : Declarations(unit).all) {
    for (const CXCursor child : children(declaration)) {
      if (child.kind == CXCursor_CompoundStmt) bodies.push_back(extent_of(child));
    }
  }
  Missed missed;
  for (const Unit::Fault& fault : unit.errors()) {
    const auto holds_fault = [&](const Extent& body) { return body.contains(fault.position); };
    if (std::ranges::any_of(bodies, holds_fault)) continue;
    const std::string& message = fault.message;
    const auto begin = message.find('\'') + 1;
    std::string name = message.substr(begin, message.find('\'', begin) - begin);
    if (message.starts_with("variable") && name == "void") {
      missed.lost_function = true;
    } else if (message.starts_with("no ") && message.find("in namespace") != std::string::npos) {
      missed.members.insert(std::move(name));
    } else if (message.starts_with("use of undeclared") || message.starts_with("no template")) {
      missed.outermost.insert(std::move(name));
    }
  }
  return missed;
}

std::string declaration_of(std::span<const std::string_view> path, bool is_template) {
  // No list of arguments fits this template, and the typedef's own type is undeclared.
  std::string line =
      fmt::format("{} {};", is_template ? "template <void****> struct" : "typedef __ktune_unknown",
                  path.back());
  for (std::size_t i = path.size() - 1; i-- > 0;)
    line = fmt::format("namespace {} {{ {} }}", path[i], line);
  return line;
}

}  // namespace

std::set<std::string> declare_unknown_names(const Unit& unit, std::span<const UnitFile> files) {
  std::set<std::string> lines;
  if (unit.errors().empty()) return lines;
  const Missed missed = missed_outside_bodies(unit);
  if (missed.outermost.empty() && missed.members.empty()) return lines;
  for (const UnitFile& file : files) {
    if (file.name == prelude_path) continue;
    const auto tokens = tokenize(file.text);
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      if (!tokens[i].is_identifier()) continue;
      const bool starts_list = tokens[i - 1] == "(";
      bool is_missed = missed.outermost.contains(tokens[i].text);
      std::vector<std::string_view> path{tokens[i].text};
      for (; text_at(tokens, i + 1) == "::" && i + 2 < tokens.size(); i += 2) {
        path.push_back(tokens[i + 2].text);
        is_missed |= missed.members.contains(path.back());
      }
      // clang recovers from a plain name anywhere but at the start of a parameter list.
      const bool is_template = text_at(tokens, i + 1) == "<";
      if (is_missed && (is_template || (starts_list && missed.lost_function))) {
        lines.insert(declaration_of(path, is_template));
      }
    }
  }
  return lines;
}

}  // namespace ktune::detail::inspect
