#include "core/inspect/parameters.hpp"

#include <algorithm>

#include "core/inspect/declarations.hpp"
#include "core/inspect/lexer.hpp"
#include "core/inspect/types.hpp"

namespace ktune::detail::inspect {
namespace {

using Kind = Parameter::Kind;

bool has_word(const std::string& text, std::string_view word) {
  return std::ranges::any_of(tokenize(text), [&](const Token& token) { return token == word; });
}

/// Drops the address space that OpenCL gives every parameter.
std::string tidy_spelling(CXType type) {
  std::string text = spelling(type);
  constexpr std::string_view implied = "__private";
  for (auto at = text.find(implied); at != std::string::npos; at = text.find(implied)) {
    text.erase(at, implied.size() + 1);
  }
  return text.erase(text.find_last_not_of(' ') + 1);
}

/// clang would say "int" for an unknown type, so its spelling comes from the text.
std::string written_spelling(CXCursor parameter, const Unit& unit) {
  const Extent extent = extent_of(parameter);
  const std::string_view file = unit.text(extent.begin.file);
  std::string text(file.substr(extent.begin.offset, extent.end - extent.begin.offset));
  const std::string name = spelling(parameter);
  const std::size_t at = position_of(parameter).offset - extent.begin.offset;
  if (at == 0 || at > text.size() || text.compare(at, name.size(), name) != 0) {
    return name.empty() && !text.empty() ? text : "(unknown type)";  // A macro wrote it.
  }
  text.erase(at, name.size());
  return text.erase(text.find_last_not_of(" \t\n") + 1);
}

bool is_handle(CXType type) {
  return type.kind == CXType_Pipe ||
         (type.kind >= CXType_OCLImage1dRO && type.kind <= CXType_OCLReserveID);
}

/// A parameter pack shifts the positions, so a name is the better guide.
CXCursor counterpart(CXCursor parameter, std::size_t index, std::span<const CXCursor> written) {
  const std::string name = spelling(parameter);
  for (const CXCursor other : written) {
    if (!name.empty() && spelling(other) == name) return other;
  }
  return written.empty() ? parameter : written[std::min(index, written.size() - 1)];
}

/// Sets the kind and constness, and gives the type of the value or of the elements.
CXType classify(CXType canonical, Parameter& parameter) {
  if (is_handle(canonical)) parameter.kind = Kind::handle;
  if (!is_pointer(canonical) && !is_array(canonical)) return canonical;
  CXType element = is_array(canonical) ? canonical : clang().getPointeeType(canonical);
  if (element.kind == CXType_FunctionProto) return canonical;
  // The numbers of address spaces differ between versions of libclang; their names do not.
  const std::string qualified = spelling(element);
  parameter.kind = has_word(qualified, "__local") ? Kind::local : Kind::buffer;
  parameter.read_only = has_word(qualified, "__constant");
  while (true) {
    parameter.read_only |= clang().isConstQualifiedType(element) != 0;
    if (!is_array(element)) return element;
    element = clang().getElementType(element);
  }
}

}  // namespace

std::vector<Parameter> read_parameters(const Function& function, const Unit& unit, Probes& probes) {
  const std::vector<CXCursor> written = parameters_of(function.written);
  std::vector<Parameter> parameters;
  for (const CXCursor cursor : parameters_of(function.typed)) {
    const CXCursor original = counterpart(cursor, parameters.size(), written);
    const CXType type = clang().getCursorType(cursor);
    const CXType canonical = clang().getCanonicalType(type);
    const CXType original_type = clang().getCursorType(original);

    Parameter& parameter = parameters.emplace_back();
    parameter.name = spelling(cursor);
    const CXType element = classify(canonical, parameter);

    const bool is_dependent =
        clang().equalTypes(canonical, clang().getCanonicalType(original_type)) == 0;
    const bool is_unspelled = clang().isInvalidDeclaration(original) != 0 ||
                              (function.has_unknown_arguments && is_dependent);
    parameter.spelling = is_unspelled ? written_spelling(original, unit) : tidy_spelling(type);
    if (is_pointer(element) || !(is_unspelled || is_unknown(type, unit))) {
      parameter.type = describe(element, probes);
    }
  }
  return parameters;
}

}  // namespace ktune::detail::inspect
