#include "frontend/constants.hpp"

#include <clang/Lex/Lexer.h>
#include <clang/Lex/Preprocessor.h>
#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

#include "base/text.hpp"
#include "core/runtime/device/backend.hpp"
#include "frontend/numbers.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::NamedDecl;
using llvm::dyn_cast;
using Declared = std::multimap<std::string, const NamedDecl*, std::less<>>;

/// What gives a constant, an enumerator or an alias its value. Invalid for anything else.
clang::SourceRange value_range(const NamedDecl& declaration) {
  if (const auto* enumerator = dyn_cast<clang::EnumConstantDecl>(&declaration))
    return enumerator->getInitExpr() == nullptr ? clang::SourceRange()
                                                : enumerator->getInitExpr()->getSourceRange();
  if (const auto* alias = dyn_cast<clang::TypedefNameDecl>(&declaration)) {
    const clang::SourceRange range = alias->getTypeSourceInfo()->getTypeLoc().getSourceRange();
    // A typedef of an array or a function has its name inside its type.
    const bool is_whole = llvm::isa<clang::TypeAliasDecl>(alias) ||
                          declaration.getASTContext().getSourceManager().isBeforeInTranslationUnit(
                              range.getEnd(), alias->getLocation());
    return is_whole ? range : clang::SourceRange();
  }
  const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
  if (variable == nullptr ||
      llvm::isa<clang::ParmVarDecl, clang::VarTemplateSpecializationDecl>(variable) ||
      variable->getDescribedVarTemplate() != nullptr || !variable->hasInit() ||
      (!variable->getType().isConstQualified() &&
       variable->getType().getAddressSpace() != clang::LangAS::opencl_constant))
    return {};
  const auto* list = dyn_cast<clang::InitListExpr>(variable->getInit()->IgnoreImplicit());
  return (list != nullptr && list->getNumInits() == 1 ? list->getInit(0) : variable->getInit())
      ->getSourceRange();
}

const clang::Expr* initializer_of(const NamedDecl& constant) {
  if (const auto* variable = dyn_cast<clang::VarDecl>(&constant)) return variable->getInit();
  const auto* enumerator = dyn_cast<clang::EnumConstantDecl>(&constant);
  return enumerator == nullptr ? nullptr : enumerator->getInitExpr();
}

/// At the level of namespaces, with the enumerators there.
Declared outer_declarations(const Parsed& parsed, const Words& names) {
  Declared found;
  const auto add = [&](const clang::Decl* declaration) {
    const auto* named = dyn_cast<NamedDecl>(declaration);
    if (named != nullptr && names.contains(identifier_of(*named)) && !named->isCXXClassMember())
      found.emplace(identifier_of(*named), named);
  };
  for (const clang::Decl* declaration : top_declarations(parsed)) {
    add(declaration);
    const auto* list = dyn_cast<clang::EnumDecl>(declaration);
    if (list != nullptr && !list->isScoped()) std::ranges::for_each(list->enumerators(), add);
  }
  return found;
}

/// Also parameters, members and local names.
Declared all_declarations(const Parsed& parsed, const Words& names) {
  Declared found;
  const Visitor visitor{[&](const clang::Decl& declaration) {
    const auto* named = dyn_cast<NamedDecl>(&declaration);
    if (named != nullptr && !named->isImplicit() && names.contains(identifier_of(*named)))
      found.emplace(identifier_of(*named), named);
    return true;
  }};
  for (const clang::Decl* declaration : top_declarations(parsed)) walk(*declaration, visitor);
  return found;
}

/// A source that takes a macro's place under a condition would lose that after each hidden include.
bool is_redefined(Renderer& renderer, const std::string& name) {
  for (std::size_t file = 0; file < renderer.file_count(); ++file) {
    if (renderer.mentions(file, name) &&
        std::ranges::any_of(renderer.outline_of(file).directives,
                            [&](const Outline::Directive& directive) {
                              return directive.keyword == "undef" && directive.is_about(name) &&
                                     directive.is_guarded;
                            }))
      return true;
  }
  return false;
}

/// Decides about one macro whose name the source may declare.
class NameReader {
 public:
  NameReader(const Parsed& parsed, Renderer& renderer, const Macro& macro)
      : parsed_(parsed),
        sources_(parsed.compiler.getSourceManager()),
        renderer_(renderer),
        macro_(macro) {}

  std::optional<std::size_t> file_of(Place place) const {
    return file_in(parsed_.request.unit, place);
  }
  std::optional<std::size_t> file_of(const NamedDecl& declaration) const {
    return file_of(place_of(sources_, declaration.getLocation()));
  }

  /// The files that test the name, or in which nothing else explains it.
  std::set<std::size_t> files_in_need() const {
    std::set<std::size_t> files;
    for (const Trace::Fault& fault : parsed_.trace.errors) {
      const bool is_unknown =
          fault.message.find("undeclared identifier '" + macro_.name + '\'') != std::string::npos ||
          fault.message.find("unknown type name '" + macro_.name + '\'') != std::string::npos;
      if (const auto file = is_unknown ? file_of(fault.place) : std::nullopt) files.insert(*file);
    }
    for (std::size_t file = 0; file < renderer_.file_count(); ++file) {
      if (renderer_.mentions(file, macro_.name) && renderer_.outline_of(file).tests(macro_.name))
        files.insert(file);
    }
    return files;
  }

  /// The constants that the macro stands for. Those of a header may be a library's, which merely
  /// has the same name, so they count only where the source has no other use for the name.
  std::vector<const NamedDecl*> own_constants(const Declared& outer, bool has_other_use) const {
    std::vector<const NamedDecl*> in_source;
    std::vector<const NamedDecl*> in_headers;
    has_other_use = has_other_use || renderer_.is_set_by_source(macro_.name);
    for (auto [each, end] = outer.equal_range(macro_.name); each != end; ++each) {
      const NamedDecl& declaration = *each->second;
      const std::optional<std::size_t> file = file_of(declaration);
      if (!file || value_range(declaration).isInvalid()) continue;
      if (*file == 0) {
        in_source.push_back(&declaration);
      } else if (!has_other_use &&
                 (qualified_name(declaration) == macro_.name || macro_.is_needed ||
                  renderer_.is_own(*file) || renderer_.mentions(0, macro_.name))) {
        in_headers.push_back(&declaration);
      }
    }
    std::vector<const NamedDecl*> found = in_source.empty() ? in_headers : in_source;
    const auto is_nested = [&](const NamedDecl* each) {
      return qualified_name(*each) != macro_.name;
    };
    if (!std::ranges::all_of(found, is_nested)) std::erase_if(found, is_nested);
    const auto text_of = [](const NamedDecl* each) {
      return written_text(each->getASTContext(), value_range(*each));
    };
    for (const NamedDecl* other : found) {
      if (text_of(other) != text_of(found.front()))
        refuse(*other, fmt::format("{} and {} have different values, so it could mean either",
                                   qualified_name(*found.front()), qualified_name(*other)));
    }
    return found;
  }

  /// The body of the #define that the macro would replace, if the source reaches one.
  std::optional<std::string> own_body() const {
    std::vector<Trace::Definition> reached;
    for (auto [each, end] = parsed_.trace.definitions.equal_range(macro_.name); each != end; ++each)
      reached.push_back(each->second);
    const auto is_headers = [&](const Trace::Definition& each) { return file_of(each.place) != 0; };
    if (!std::ranges::all_of(reached, is_headers)) std::erase_if(reached, is_headers);
    if (reached.empty() || !renderer_.is_set_by_source(macro_.name)) return std::nullopt;
    for (const Trace::Definition& other : reached) {
      if (other.body == reached.front().body || is_redefined(renderer_, macro_.name)) continue;
      throw PluginFailure(KTUNE_ERROR_INVALID,
                          fmt::format("{}: {} is {} here and {} at {}, and tuning sets both. Give "
                                      "its `default` in the manifest",
                                      other.line, macro_.name, other.body, reached.front().body,
                                      reached.front().line));
    }
    return reached.front().body;
  }

  /// Nothing if the text there is already the macro's value.
  std::optional<Origin> origin_of(const NamedDecl& constant, const Rendering& rendering) const {
    const clang::CharSourceRange range = clang::Lexer::makeFileCharRange(
        clang::CharSourceRange::getTokenRange(value_range(constant)), sources_,
        parsed_.compiler.getLangOpts());
    const Place begin = place_of(sources_, range.getBegin());
    if (range.isInvalid() || !file_of(begin)) refuse(constant, "a macro writes its value");
    return origin_in(parsed_.request.unit, rendering, begin,
                     place_of(sources_, range.getEnd()).offset - begin.offset);
  }

  /// Whether nothing has its name but what it renames, as -DNAME=saxpy does. Then the error beside
  /// it had another cause.
  bool is_innocent(const Declared& all) const {
    const auto [begin, end] = all.equal_range(macro_.name);
    if (begin == end) return true;
    return is_identifier(macro_.value) &&
           parsed_.compiler.getPreprocessor().getIdentifierInfo(macro_.value)->getTokenID() ==
               clang::tok::identifier &&
           std::all_of(begin, end, [](const auto& each) {
             return llvm::isa<clang::FunctionDecl, clang::FunctionTemplateDecl>(each.second);
           });
  }

  /// Refuses a value that an integer constant, which has been given it, cannot hold.
  void check_fit(const NamedDecl& constant) const {
    const auto* variable = dyn_cast<clang::VarDecl>(&constant);
    const std::string& value = macro_.value;
    const bool is_decimal = !value.empty() &&
                            value.find_first_not_of("0123456789.") == std::string::npos &&
                            (!value.starts_with('0') || contains(value, '.'));
    if (variable == nullptr || !is_decimal || !variable->getType()->isIntegerType() ||
        variable->getType()->isBooleanType())
      return;
    clang::Expr::EvalResult held;
    if (variable->getInit()->isValueDependent() ||
        !variable->getInit()->EvaluateAsInt(held, constant.getASTContext()))
      return;
    const std::string digits = llvm::toString(held.Val.getInt(), 10);
    if (digits != value && digits + ".0" != value)
      refuse(constant, fmt::format("its type, {}, would make that {}",
                                   variable->getType().getUnqualifiedType().getAsString(), digits));
  }

  /// Refuses what the user surely meant to replace and would find unchanged.
  void check_effect(const Declared& all, const Placement& placement) const {
    if (macro_.is_argument || macro_.is_implied || !placement.initializers.empty() ||
        renderer_.is_set_by_source(macro_.name))
      return;
    for (auto [each, end] = all.equal_range(macro_.name); each != end; ++each) {
      const NamedDecl& declaration = *each->second;
      const auto* function = dyn_cast<clang::FunctionDecl>(declaration.getDeclContext());
      const bool is_hosts = function != nullptr && parsed_.compiler.getLangOpts().CUDA != 0 &&
                            !is_marked<clang::CUDAGlobalAttr>(*function) &&
                            !is_marked<clang::CUDADeviceAttr>(*function);
      const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
      const bool is_constant = value_range(declaration).isValid() &&
                               (variable == nullptr || variable->getInit()->isValueDependent() ||
                                number_of(variable->getInit(), declaration.getASTContext()));
      const std::optional<std::size_t> file = file_of(declaration);
      const bool is_outer = llvm::isa<clang::VarDecl, clang::EnumConstantDecl>(declaration) &&
                            function == nullptr && !declaration.isCXXClassMember() &&
                            !llvm::isa<clang::ParmVarDecl>(declaration);
      const bool is_meant = placement.files.empty() && !macro_.has_other_use
                                ? is_constant || is_outer
                                : is_constant && !is_hosts;
      if ((macro_.is_needed && placement.files.empty()) ||
          (file && renderer_.is_own(*file) && is_meant)) {
        refuse(declaration,
               "only a #define, or a constant or alias outside functions and classes, can be "
               "replaced. Make it one of those, or a template argument in `entry`");
      }
    }
  }

 private:
  [[noreturn]] void refuse(const NamedDecl& declaration, std::string_view why) const {
    throw PluginFailure(
        KTUNE_ERROR_INVALID,
        fmt::format("{}: {} cannot be {}, since the source declares it here, and {}",
                    line_of(sources_, declaration.getLocation()), macro_.name,
                    macro_.is_asked ? "tuned" : "set to " + macro_.value, why));
  }

  const Parsed& parsed_;
  const clang::SourceManager& sources_;
  Renderer& renderer_;
  const Macro& macro_;
};

void mind_libraries(const Trace& trace, Renderer& renderer, const Macro& macro,
                    Placement& placement) {
  if (!is_identifier(macro.name) || macro.is_asked ||
      !trace.named_by_libraries.contains(macro.name))
    return;
  // A reserved name can only be meant for a library, which may read it through another macro.
  if (trace.tested_by_libraries.contains(macro.name) || macro.name.starts_with('_')) {
    placement.is_for_libraries = true;
    placement.is_hidden = false;
  } else if (trace.exposed.contains(macro.name) && !placement.is_for_libraries &&
             !is_redefined(renderer, macro.name)) {
    placement.is_hidden = true;
  }
}

}  // namespace

std::map<std::string, OwnValue> own_values(const Parsed& parsed, Renderer& renderer) {
  const clang::ASTContext& context = parsed.compiler.getASTContext();
  Words names;
  for (const Macro& macro : parsed.request.macros) {
    if (macro.is_asked) names.insert(macro.name);
  }
  std::map<std::string, OwnValue> values;
  if (names.empty()) return values;
  const Declared outer = outer_declarations(parsed, names);
  for (const Macro& macro : parsed.request.macros) {
    if (!macro.is_asked) continue;
    const NameReader reader(parsed, renderer, macro);
    const bool is_macro = !reader.files_in_need().empty();
    if (const std::optional<std::string> body = reader.own_body()) {
      values[macro.name] = {*body, number_of(probed_value(parsed, macro), context)};
    } else if (const auto constants = reader.own_constants(outer, is_macro || macro.is_argument);
               !constants.empty() &&
               !reader.files_in_need().contains(reader.file_of(*constants.front()).value_or(0))) {
      values[macro.name] = {written_text(context, value_range(*constants.front())),
                            number_of(initializer_of(*constants.front()), context)};
    }
  }
  return values;
}

void improve_placements(const Parsed& parsed, Renderer& renderer, const Rendering& rendering,
                        std::vector<Placement>& placements) {
  using enum Placement::Scope;
  const std::vector<Macro>& macros = parsed.request.macros;
  Words names;
  for (std::size_t i = 0; i < macros.size(); ++i) {
    mind_libraries(parsed.trace, renderer, macros[i], placements[i]);
    if (placements[i].scope != everywhere && !macros[i].is_asked) names.insert(macros[i].name);
  }
  const Declared outer = names.empty() ? Declared() : outer_declarations(parsed, names);
  const Declared all =
      names.empty() || rendering.is_settled ? Declared() : all_declarations(parsed, names);
  for (std::size_t i = 0; i < macros.size(); ++i) {
    const Macro& macro = macros[i];
    Placement& placement = placements[i];
    if (macro.is_asked || !is_identifier(macro.name)) continue;
    const clang::ASTContext& context = parsed.compiler.getASTContext();
    if (const clang::Expr* own = probed_value(parsed, macro))
      placement.literal = literal_like(own, macro, context);
    if (placement.scope == everywhere) {
      placement.is_early =
          placement.is_early || (parsed.trace.undefined_in_preamble.contains(macro.name) &&
                                 !parsed.trace.named_by_libraries.contains(macro.name));
      if (parsed.trace.misplaced.contains(macro.name) && !placement.is_cleared)
        placement.scope = undecided;
      continue;
    }
    const NameReader reader(parsed, renderer, macro);
    const bool is_new = placement.scope == undecided;
    if (is_new && reader.is_innocent(all)) {
      placement.scope = everywhere;
      placement.is_cleared = true;
      continue;
    }
    placement.scope = some_files;
    if (!renderer.is_set_by_source(macro.name)) placement.files.merge(reader.files_in_need());
    const auto constants =
        reader.own_constants(outer, !placement.files.empty() || macro.is_argument);
    for (const NamedDecl* constant : constants) {
      const std::optional<Origin> origin = reader.origin_of(*constant, rendering);
      if (!origin) {
        reader.check_fit(*constant);
        continue;
      }
      placement.initializers.insert(*origin);
      placement.files.erase(origin->file);
      // Only a type that is deduced follows the literal's.
      const auto* variable = dyn_cast<clang::VarDecl>(constant);
      if (variable == nullptr || variable->getType()->getContainedAutoType() == nullptr) continue;
      placement.literal = literal_like(variable->getInit(), macro, context);
      placement.literal.is_own = false;
    }
    if (is_new) reader.check_effect(all, placement);
  }
}

}  // namespace ktune::detail::frontend
