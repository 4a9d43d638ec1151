#include "core/inspect/kernels.hpp"

#include <algorithm>

#include "core/inspect/lexer.hpp"
#include "core/inspect/types.hpp"

namespace ktune::detail::inspect {
namespace {

bool is_null(CXCursor cursor) { return clang().Cursor_isNull(cursor) != 0; }

/// A name with stray brackets or lines would spoil the probes after it.
bool is_well_formed(const std::string& name) {
  const std::string enclosed = '(' + name + ')';
  const auto tokens = tokenize(enclosed);
  return name.find_first_of(";#@\\\n") == std::string::npos &&
         closer(tokens, 0) + 1 == tokens.size();
}

bool is_in_request(CXCursor cursor) { return position_of(cursor).path().starts_with(unit_folder); }

/// Where the body of a function is written. Null if nowhere.
CXCursor written_definition(CXCursor function) {
  const CXCursor own = clang().getCursorDefinition(function);
  const CXCursor pattern = clang().getSpecializedCursorTemplate(function);
  const CXCursor generic = is_null(pattern) ? pattern : clang().getCursorDefinition(pattern);
  if (is_null(own) || is_null(generic)) return is_null(own) ? generic : own;
  const Position a = position_of(own);
  const Position b = position_of(generic);
  return a.file == b.file && a.offset == b.offset ? generic : own;
}

/// The function that a probe names, with no definition yet.
std::optional<Function> probed_function(const std::string& name, const Unit& unit, Probes& probes) {
  const auto probe = probes.find(probes.declare_function(name));
  if (!probe) return std::nullopt;
  const auto parts = descendants(*probe);
  const auto use = std::ranges::find(parts, CXCursor_DeclRefExpr, &CXCursor::kind);
  if (use == parts.end()) return std::nullopt;
  const CXCursor function = clang().getCursorReferenced(*use);
  if (function.kind != CXCursor_FunctionDecl) return std::nullopt;
  return Function{function, function, std::ranges::any_of(parts, [&](CXCursor part) {
                    return part.kind == CXCursor_TypeRef &&
                           is_unknown(clang().getCursorType(part), unit);
                  })};
}

/// clang does not instantiate a template that has a parameter of an unknown type. But it prints
/// that type as int, so the printed declaration is a sound one to instantiate instead.
std::optional<Function> instantiate_copy(CXCursor pattern, std::string_view arguments,
                                         const Unit& unit, Probes& probes) {
  std::string copy = pretty(pattern);
  const std::string name = spelling(pattern);
  const auto at = copy.find(' ' + name + '(');
  if (at == std::string::npos) return std::nullopt;
  const auto copy_name =
      probes.declare(namespaces_of(pattern), copy.replace(at + 1, name.size(), "@"));
  auto function =
      probed_function(qualifier_of(pattern) + copy_name + std::string(arguments), unit, probes);
  if (function) function->written = pattern;
  return function;
}

std::optional<Function> instantiate(std::string_view name, std::span<const FoundKernel> defined,
                                    const Unit& unit, Probes& probes) {
  if (auto function = probed_function(std::string(name), unit, probes)) {
    function->written = written_definition(function->typed);
    return is_null(function->written) ? std::nullopt : function;
  }
  const auto open = name.find('<');
  if (open == std::string_view::npos) return std::nullopt;
  std::string base(name.substr(0, open));
  std::erase(base, ' ');
  for (const FoundKernel& kernel : defined) {
    const CXCursor pattern = kernel.function.written;
    if (kernel.function.typed.kind != CXCursor_FunctionTemplate) continue;
    if (kernel.name != base && "::" + kernel.name != base) continue;
    if (auto function = instantiate_copy(pattern, name.substr(open), unit, probes)) return function;
  }
  return std::nullopt;
}

/// Whether two declarations of one name declare one function. clang does not link invalid ones.
bool is_same_function(CXCursor a, CXCursor b) {
  if (clang().equalCursors(clang().getCanonicalCursor(a), clang().getCanonicalCursor(b)) != 0) {
    return true;
  }
  const auto type = [](CXCursor cursor) {
    return spelling(clang().getCanonicalType(clang().getCursorType(cursor)));
  };
  const bool unlinked =
      clang().isInvalidDeclaration(a) != 0 || clang().isInvalidDeclaration(b) != 0;
  return unlinked && a.kind == b.kind && type(a) == type(b);
}

std::vector<FoundKernel> defined_kernels(Language language, const Declarations& declarations) {
  std::multimap<std::string, CXCursor> functions;
  std::vector<FoundKernel> kernels;
  for (const CXCursor cursor : declarations.all) {
    if (!is_free_function(cursor)) continue;
    const std::string name = name_of(cursor);
    functions.emplace(name, cursor);
    // An instance loses its body if that has errors, as any with an intrinsic in it does.
    const bool is_failed_instance =
        name.ends_with('>') && clang().isInvalidDeclaration(cursor) != 0;
    if (clang().isCursorDefinition(cursor) == 0 && !is_failed_instance) continue;
    const CXCursor written = name.ends_with('>') ? written_definition(cursor) : cursor;
    if (!is_kernel(written, language)) continue;
    if (is_plain(language) && !is_in_request(cursor)) continue;
    const bool is_listed = std::ranges::any_of(kernels, [&](const FoundKernel& other) {
      return other.name == name && is_same_function(other.function.typed, cursor);
    });
    if (!is_listed) kernels.push_back({name, {cursor, written}});
  }
  for (FoundKernel& kernel : kernels) {
    const auto [begin, end] = functions.equal_range(kernel.name);
    kernel.is_overloaded = std::any_of(begin, end, [&](const auto& other) {
      return !is_same_function(other.second, kernel.function.typed);
    });
  }
  return kernels;
}

}  // namespace

void ask_for_instances(const InspectRequest& request, Probes& probes) {
  if (!has_templates(request.language)) return;
  for (const std::string& name : request.instances) {
    if (is_well_formed(name)) probes.declare_function(name);
  }
}

std::vector<FoundKernel> find_kernels(const InspectRequest& request, const Unit& unit,
                                      const Declarations& declarations, Probes& probes) {
  std::vector<FoundKernel> kernels = defined_kernels(request.language, declarations);
  if (!has_templates(request.language)) return kernels;
  for (const std::string& name : request.instances) {
    const bool is_listed = std::ranges::count(kernels, name, &FoundKernel::name) != 0;
    if (is_listed || !is_well_formed(name)) continue;
    const auto function = instantiate(name, kernels, unit, probes);
    if (function && is_kernel(function->written, request.language)) {
      kernels.push_back({name, *function});
    }
  }
  return kernels;
}

}  // namespace ktune::detail::inspect
