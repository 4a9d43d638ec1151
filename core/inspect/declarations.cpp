#include "core/inspect/declarations.hpp"

#include <algorithm>

#include "core/inspect/lexer.hpp"
#include "core/inspect/probes.hpp"

namespace ktune::detail::inspect {
namespace {

/// Older versions of libclang do not expose extern "C" as such.
bool is_transparent(CXCursor cursor) {
  return cursor.kind == CXCursor_Namespace || cursor.kind == CXCursor_LinkageSpec ||
         (cursor.kind == CXCursor_UnexposedDecl && spelling(cursor).empty());
}

void gather(CXCursor parent, Declarations& found) {
  for (const CXCursor cursor : children(parent)) {
    if (cursor.kind == CXCursor_InclusionDirective) {
      found.includes.push_back(cursor);
    } else if (is_transparent(cursor)) {
      gather(cursor, found);
    } else if (clang().isDeclaration(cursor.kind) != 0) {
      const Position position = position_of(cursor);
      if (position.file == nullptr || position.path() == prelude_path) continue;
      (spelling(cursor).starts_with(probe_prefix) ? found.probes : found.all).push_back(cursor);
    }
  }
}

/// Only the printed declaration shows every kind of template argument.
std::string template_arguments(CXCursor instance) {
  const std::string name = spelling(instance);
  const std::string text = pretty(instance);
  const auto tokens = tokenize(text);
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i - 1] != name || tokens[i] != "<") continue;
    const std::size_t end = std::min(closer(tokens, i) + 1, tokens.size());
    return std::string(text_of(Tokens(tokens).subspan(i, end - i)));
  }
  return "<>";
}

}  // namespace

Declarations::Declarations(const Unit& unit) { gather(unit.root(), *this); }

bool is_class(CXCursor cursor) {
  return cursor.kind == CXCursor_StructDecl || cursor.kind == CXCursor_ClassDecl ||
         cursor.kind == CXCursor_UnionDecl || cursor.kind == CXCursor_ClassTemplate ||
         cursor.kind == CXCursor_ClassTemplatePartialSpecialization;
}

bool is_free_function(CXCursor cursor) {
  return cursor.kind == CXCursor_FunctionDecl ||
         (cursor.kind == CXCursor_FunctionTemplate &&
          clang().getTemplateCursorKind(cursor) == CXCursor_FunctionDecl);
}

bool is_kernel(CXCursor cursor, Language language) {
  if (!is_free_function(cursor)) return false;
  if (is_plain(language)) {
    return tokenize(spelling(cursor)).size() == 1;  // Not an operator.
  }
  if (language != Language::opencl) {
    return std::ranges::any_of(children(cursor), [](CXCursor child) {
      return child.kind == CXCursor_CUDAGlobalAttr ||
             (child.kind == CXCursor_AnnotateAttr && spelling(child) == "ktune_kernel");
    });
  }
  // An attribute is printed only on the declaration that spells it.
  const std::string text = pretty(cursor) + ' ' + pretty(clang().getCanonicalCursor(cursor));
  return std::ranges::any_of(
      tokenize(text), [](const Token& token) { return token == "__kernel" || token == "kernel"; });
}

std::vector<std::string> namespaces_of(CXCursor cursor) {
  std::vector<std::string> names;
  for (CXCursor parent = clang().getCursorSemanticParent(cursor);
       clang().isDeclaration(parent.kind) != 0; parent = clang().getCursorSemanticParent(parent)) {
    if (parent.kind == CXCursor_Namespace) names.insert(names.begin(), spelling(parent));
  }
  return names;
}

std::string qualifier_of(CXCursor cursor) {
  std::string qualifier;
  for (const std::string& name : namespaces_of(cursor)) {
    if (!name.empty()) qualifier += name + "::";
  }
  return qualifier;
}

std::string name_of(CXCursor function) {
  const bool is_instance =
      function.kind == CXCursor_FunctionDecl &&
      clang().Cursor_isNull(clang().getSpecializedCursorTemplate(function)) == 0;
  return qualifier_of(function) + spelling(function) +
         (is_instance ? template_arguments(function) : "");
}

std::vector<CXCursor> parameters_of(CXCursor function) {
  std::vector<CXCursor> parameters;
  if (function.kind == CXCursor_FunctionTemplate) {
    parameters = children(function);
    std::erase_if(parameters, [](CXCursor child) { return child.kind != CXCursor_ParmDecl; });
  }
  for (int i = 0; i < clang().Cursor_getNumArguments(function); ++i) {
    parameters.push_back(clang().Cursor_getArgument(function, static_cast<unsigned>(i)));
  }
  return parameters;
}

}  // namespace ktune::detail::inspect
