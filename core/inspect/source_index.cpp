#include "core/inspect/source_index.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"

namespace ktune::detail::inspect {
namespace {

/// The index of the first token at or after an offset.
std::size_t index_at(Tokens tokens, std::string_view text, std::size_t offset) {
  const char* place = text.data() + std::min(offset, text.size());
  return std::ranges::partition_point(
             tokens, [&](const Token& token) { return token.text.data() < place; }) -
         tokens.begin();
}

bool is_boundary(const Token& token) { return token == ";" || token == "{" || token == "}"; }

std::vector<std::string> names_declared(CXCursor cursor) {
  // A member defined outside its class is reached with the class, as the others are.
  while (is_class(clang().getCursorSemanticParent(cursor))) {
    cursor = clang().getCursorSemanticParent(cursor);
  }
  const std::string name = spelling(cursor);
  const auto words = tokenize(name);
  std::vector<std::string> names{text_at(words, 0) == "operator" ? SourceIndex::operators : name};
  if (cursor.kind == CXCursor_EnumDecl) {
    for (const CXCursor child : children(cursor)) {
      if (child.kind == CXCursor_EnumConstantDecl) names.push_back(spelling(child));
    }
  }
  return names;
}

/// A guess, from its tokens alone, at the length of the first declaration.
std::size_t guess_length(Tokens tokens) {
  bool is_function = false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] == ";" || tokens[i] == "}") return i + 1;
    is_function |= tokens[i] == "(";
    if (tokens[i] != "{") continue;
    const auto head = tokens.first(i);
    const bool opens_scope = (i > 0 && head.back().text.starts_with('"')) ||
                             std::ranges::find(head, "namespace", &Token::text) != head.end();
    if (opens_scope) return i + 1;
    i = closer(tokens, i);
    if (is_function && text_at(tokens, i + 1) != ",") return std::min(i + 1, tokens.size());
  }
  return tokens.size();
}

/// The same for the names that it declares.
std::vector<std::string_view> guess_names(Tokens tokens) {
  constexpr std::string_view keywords[] = {"struct", "enum",    "union",    "const",
                                           "void",   "alignas", "decltype", "sizeof"};
  constexpr std::string_view followers[] = {"(", "[", "{", "=", ";", ",", ":"};
  std::vector<std::string_view> names;
  bool in_value = false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const auto next = text_at(tokens, i + 1);
    if (token == "operator") return {SourceIndex::operators};
    if (token == "=" || token == ",") in_value = token == "=";
    // The arguments of a macro that stands alone, and an enumeration's body, hold names too.
    const bool holds_names = (token == "(" && i == 1) || (token == "{" && tokens[0] == "enum");
    if (token == "(" || token == "[" || token == "{" || (token == "<" && !in_value)) {
      const std::size_t end = closer(tokens, i);
      for (; holds_names && i < end; ++i) {
        if (tokens[i].is_identifier()) names.push_back(tokens[i].text);
      }
      i = end;
    } else if (token.is_identifier() && !in_value && i > 0 && !token.text.ends_with("__") &&
               !contains(keywords, token.text) && contains(followers, next)) {
      names.push_back(token.text);
    }
  }
  return names;
}

}  // namespace

SourceIndex::SourceIndex(const InspectRequest& request, const Unit& unit,
                         const Declarations& declarations) {
  add_file(std::string(source_path), request.source);
  for (const UnitFile& header : request.headers) add_file(path_of(header), header.text);
  const auto file_of = [&](Position position) -> File& {
    return add_file(position.path(), unit.text(position.file));
  };
  for (const CXCursor include : declarations.includes) {
    const Position from = position_of(include);
    const Position to{clang().getIncludedFile(include)};
    if (from.file == nullptr || to.file == nullptr) continue;
    file_of(to);
    File& file = file_of(from);
    file.includes.emplace(file.text.data() + from.offset, to.path());
  }
  for (const CXCursor cursor : declarations.all) {
    const Position begin = extent_of(cursor).begin;
    if (begin.file != nullptr) add_declaration(file_of(begin), cursor, request.language);
  }
  for (auto& [path, file] : files_) {
    add_leftovers(file);
    Definition& whole = definitions_.emplace_back(Definition{.parts = {file.tokens}});
    for (const auto& [at, included] : file.includes) whole.includes.push_back(included);
    names_.emplace(path, &whole);
  }
}

std::vector<const SourceIndex::Definition*> SourceIndex::at(Position position) const {
  std::vector<const Definition*> found;
  const auto file = files_.find(position.path());
  if (file == files_.end()) return found;
  const char* place = file->second.text.data() + position.offset;
  for (const auto& [text, definition] : file->second.declarations) {
    if (place >= text.data() && place < text.data() + text.size()) found.push_back(definition);
  }
  return found;
}

SourceIndex::File& SourceIndex::add_file(const std::string& path, std::string_view text) {
  const auto [entry, is_new] = files_.try_emplace(path);
  File& file = entry->second;
  if (!is_new) return file;
  file.text = text;
  file.tokens = tokenize(text);
  std::size_t group = 0;
  for (auto line = file.tokens.begin(); line != file.tokens.end();) {
    const auto end = std::ranges::find_if(line + 1, file.tokens.end(), &Token::starts_line);
    if (*line == "#") {
      add_directive(file, Tokens(line + 1, end), group);
    } else {
      file.code.insert(file.code.end(), line, end);
      file.groups.resize(file.code.size(), group);
    }
    line = end;
  }
  file.declared.resize(file.code.size());
  return file;
}

void SourceIndex::add_directive(File& file, Tokens line, std::size_t& group) {
  const auto word = text_at(line, 0);
  if (word.starts_with("if")) {
    groups_.push_back({group, {line}});
    group = groups_.size() - 1;
  } else if (word.starts_with("elif") && group != 0) {
    groups_[group].conditions.push_back(line);
  } else if (word == "endif") {
    group = groups_[group].parent;
  } else if (word == "pragma") {
    file.pragmas.push_back(line);
  } else if (word == "include" && text_at(line, 1).size() > 2 && line[1].text[0] == '"') {
    const std::string name(line[1].text.substr(1, line[1].text.size() - 2));
    file.includes.emplace(word.data(), path_of({name}));
  } else if (word == "define" && line.size() > 1) {
    const bool has_parameters =
        text_at(line, 2) == "(" && line[2].text.data() == line[1].text.data() + line[1].text.size();
    const std::size_t body = has_parameters ? std::min(closer(line, 2) + 1, line.size()) : 2;
    Definition& macro = definitions_.emplace_back();
    macro.parts = {line.subspan(body)};
    macro.macro_parameters = line.subspan(2, body - 2);
    add_conditions(macro, group);
    names_.emplace(line[1].text, &macro);
  }
}

void SourceIndex::add_declaration(File& file, CXCursor cursor, Language language) {
  const Extent extent = extent_of(cursor);
  std::size_t begin = index_at(file.code, file.text, extent.begin.offset);
  if (begin == file.code.size()) return;
  std::size_t end = std::max(begin + 1, index_at(file.code, file.text, extent.end));
  // clang's extent may stop inside a macro's arguments, or at an error in an initialiser.
  for (std::size_t i = begin; i < end; ++i) {
    if (file.code[i] != "(") continue;
    i = closer(file.code, i);
    if (i < file.code.size()) end = std::max(end, i + 1);
  }
  if (cursor.kind == CXCursor_VarDecl && !is_boundary(file.code[end - 1])) {
    end += guess_length(Tokens(file.code).subspan(end));
  }
  // It also leaves out leading attributes that are empty on this branch of an #if.
  while (begin > 0 && !file.declared[begin - 1] && !is_boundary(file.code[begin - 1])) --begin;
  for (std::size_t i = begin; i < end; ++i) file.declared[i] = true;

  Definition& definition = define(file, begin, end);
  definition.is_kernel =
      !is_plain(language) && clang().isCursorDefinition(cursor) != 0 && is_kernel(cursor, language);
  file.declarations.emplace_back(text_of(definition.parts[0]), &definition);
  for (std::string& name : names_declared(cursor)) names_.emplace(std::move(name), &definition);
}

/// Indexes what clang did not declare: other branches of an #if, and lines with unknown types.
void SourceIndex::add_leftovers(File& file) {
  for (std::size_t begin = 0; begin < file.code.size(); ++begin) {
    std::size_t end = begin;
    while (end < file.code.size() && !file.declared[end]) ++end;
    while (begin < end) {
      const Tokens rest = Tokens(file.code).subspan(begin, end - begin);
      const Tokens tokens = rest.first(guess_length(rest));
      if (tokens.size() > 1 && (tokens.back() != "{" || begin + tokens.size() == end)) {
        const Definition& definition = define(file, begin, begin + tokens.size());
        for (const auto name : guess_names(tokens)) names_.emplace(name, &definition);
      }
      begin += tokens.size();
    }
  }
}

SourceIndex::Definition& SourceIndex::define(const File& file, std::size_t begin, std::size_t end) {
  Definition& definition = definitions_.emplace_back();
  definition.parts = {Tokens(file.code).subspan(begin, end - begin)};
  const std::string_view text = text_of(definition.parts[0]);
  const auto inside = [&](const char* at) {
    return at >= text.data() && at < text.data() + text.size();
  };
  for (const Tokens pragma : file.pragmas) {
    if (inside(pragma[0].text.data())) definition.parts.push_back(pragma);
  }
  for (const auto& [at, path] : file.includes) {
    if (inside(at)) definition.includes.push_back(path);
  }
  const auto groups = std::span(file.groups).subspan(begin, end - begin);
  for (const std::size_t group : std::set(groups.begin(), groups.end())) {
    add_conditions(definition, group);
  }
  return definition;
}

void SourceIndex::add_conditions(Definition& definition, std::size_t group) const {
  for (; group != 0; group = groups_[group].parent) {
    const auto& conditions = groups_[group].conditions;
    definition.parts.insert(definition.parts.end(), conditions.begin(), conditions.end());
  }
}

}  // namespace ktune::detail::inspect
