#include "frontend/reach.hpp"

#include <clang/Lex/Preprocessor.h>

#include <span>

#include "base/text.hpp"
#include "core/work/kernel/rules.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::Decl;
using llvm::dyn_cast;
using Names = std::span<const std::string_view>;

// clang-format off
/// How the functions begin that make threads meet.
constexpr std::string_view collective_functions[] = {
    "__syncthreads", "__syncwarp", "__shfl", "__ballot", "__match_", "__reduce_", "__barrier",
    "__mbarrier", "__pipeline_", "__any", "__all", "__activemask", "__hip_ds_", "barrier",
    "work_group_", "sub_group_", "intel_sub_group_", "get_sub_group_", "async_work_group_",
    "wait_group_events"};
/// Libraries use these for all manner of things, and the user's own code mostly for that.
constexpr std::string_view raw_intrinsics[] = {"__builtin_amdgcn_", "__nvvm_"};
constexpr std::string_view collective_instructions[] = {
    "bar.", "barrier", "shfl", "vote.", "match.", "redux.", "mma", "matrix", "activemask", "elect."};
constexpr std::string_view collective_namespaces[] = {"cooperative_groups", "wmma", "rocwmma"};
constexpr std::string_view collective_libraries[] = {"cub", "hipcub", "rocprim"};
constexpr std::string_view collective_classes[] = {"Block", "Warp", "Shuffle", "block_", "warp_"};
constexpr std::string_view collective_keywords[] = {"__shared__", "HIP_DYNAMIC_SHARED", "__local", "asm", "__asm", "__asm__"};
constexpr std::string_view index_variables[] = {"threadIdx", "blockIdx"};
constexpr std::string_view index_methods[] = {"thread_index", "group_index"};
constexpr std::string_view index_functions[] = {"get_global_id", "get_local_id", "get_group_id"};
constexpr std::string_view grid_sizes[] = {"gridDim", "get_global_size", "get_num_groups"};
// clang-format on

bool starts_with_any(std::string_view word, Names prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return word.starts_with(prefix); });
}

/// An axis that is not written out could be any.
std::uint32_t dimension_of(std::string_view axis) {
  return axis == "x" || axis == "0" ? 1 : axis == "y" || axis == "1" ? 2 : 3;
}

/// Whether the compiler or a library declares it.
bool is_given(const clang::NamedDecl& declaration) {
  const auto* function = dyn_cast<clang::FunctionDecl>(&declaration);
  return !is_users(declaration) || (function != nullptr && !function->isDefined() &&
                                    function->getTemplateInstantiationPattern() == nullptr);
}

bool is_collective(const clang::NamedDecl& declaration) {
  if (llvm::isa<clang::FunctionDecl, clang::FunctionTemplateDecl>(declaration) &&
      !declaration.isCXXClassMember() && !declaration.isInStdNamespace() &&
      starts_with_any(identifier_of(declaration), collective_functions))
    return true;
  const std::vector<std::string> scopes = split(qualified_name(declaration), ':');
  const auto is_among = [&](Names names) {
    return std::ranges::any_of(scopes,
                               [&](const std::string& scope) { return contains(names, scope); });
  };
  return is_among(collective_namespaces) ||
         (is_among(collective_libraries) &&
          std::ranges::any_of(scopes, [](const std::string& scope) {
            return starts_with_any(scope, collective_classes);
          }));
}

/// Whether it is a function's variable that lasts from one launch to the next.
bool is_own_static(const clang::VarDecl& variable) {
  return variable.isStaticLocal() && !variable.hasAttr<clang::CUDASharedAttr>() &&
         !variable.getType().isConstant(variable.getASTContext());
}

/// The alignment that a cast newly asks of a pointer's target, or 0.
std::uint32_t alignment_asked(const clang::ExplicitCastExpr& cast,
                              const clang::ASTContext& context) {
  const auto of_target = [&](clang::QualType type) -> std::uint32_t {
    const clang::RecordDecl* record = type.isNull() ? nullptr : type->getAsRecordDecl();
    if (type.isNull() || type->isDependentType() || type->isIncompleteType() ||
        type->isUndeducedType() || type->containsErrors() || !type->isObjectType() ||
        (record != nullptr && record->isInvalidDecl()))
      return 0;
    return static_cast<std::uint32_t>(context.getTypeAlignInChars(type).getQuantity());
  };
  const clang::QualType from = cast.getSubExprAsWritten()->getType();
  const std::uint32_t asked = of_target(cast.getTypeAsWritten()->getPointeeType());
  return asked > of_target(from->isPointerType() ? from->getPointeeType() : from) ? asked : 0;
}

/// Whether it is threadIdx or the like as a whole.
bool is_index(const clang::Expr& written) {
  const clang::Expr* expression = written.IgnoreParenImpCasts()->IgnoreImplicit();
  if (const auto* opaque = dyn_cast<clang::OpaqueValueExpr>(expression);
      opaque != nullptr && opaque->getSourceExpr() != nullptr)
    return is_index(*opaque->getSourceExpr());
  if (const auto* use = dyn_cast<clang::DeclRefExpr>(expression))
    return contains(index_variables, identifier_of(*use->getDecl())) && is_given(*use->getDecl());
  const auto* call = dyn_cast<clang::CallExpr>(expression);
  const clang::FunctionDecl* callee = call == nullptr ? nullptr : call->getDirectCallee();
  return callee != nullptr && contains(index_methods, identifier_of(*callee)) && is_given(*callee);
}

/// Whether it makes a thread_group of the grid, which hides who may sync that.
bool takes_grid_as_any_group(const clang::Stmt& statement) {
  const auto* cast = dyn_cast<clang::ImplicitCastExpr>(&statement);
  if (cast == nullptr || cast->getCastKind() != clang::CK_DerivedToBase) return false;
  const clang::CXXRecordDecl* from = cast->getSubExpr()->getType()->getAsCXXRecordDecl();
  return from != nullptr && identifier_of(*from) == "grid_group" && is_given(*from);
}

std::string text_in(const Parsed& parsed, Span span) {
  const auto file =
      span.begin.path == nullptr ? parsed.files.end() : parsed.files.find(*span.begin.path);
  if (file == parsed.files.end() || span.end < span.begin) return {};
  return std::string(
      file->second.substr(span.begin.offset, span.end.offset - span.begin.offset + 1));
}

}  // namespace

/// Makes one Summary.
class Reach::Reader {
 public:
  Reader(Reach& reach, const Decl& declaration)
      : reach_(reach),
        parsed_(reach.parsed_),
        declaration_(declaration),
        is_users_(is_users(declaration)) {}

  Summary run() {
    walk(declaration_, {[this](const Decl& inner) { return enter(inner); },
                        [this](const clang::Stmt& statement) { return enter(statement); },
                        [this](const clang::Type& type) { enter(type); }});
    if (!is_users_) return std::move(summary_);
    // Another configuration may keep a branch of an `if constexpr` that this instance has dropped.
    const auto* function = dyn_cast<clang::FunctionDecl>(&declaration_);
    if (function != nullptr && (varies() || function->isInvalidDecl()))
      follow(function->getTemplateInstantiationPattern());
    const Span span = span_of(declaration_);
    const auto is_inside = [&](const Trace::Fault& fault) { return span.contains(fault.place); };
    if (std::ranges::any_of(parsed_.trace.errors, is_inside)) read_names(text_in(parsed_, span));
    for (const Span& skipped : parsed_.trace.skipped) {
      if (span.contains(skipped.begin)) read_names(text_in(parsed_, skipped));
    }
    read_macros(span);
    if (const auto* named = dyn_cast<clang::NamedDecl>(&declaration_))
      read_other_branches(identifier_of(*named));
    return std::move(summary_);
  }

 private:
  bool varies() const { return std::ranges::any_of(parsed_.request.macros, &Macro::varies); }
  void reads_dimension(std::uint32_t dimension) {
    if (is_users_) summary_.facts.dimensions = std::max(summary_.facts.dimensions, dimension);
  }

  void follow(const Decl* target) {
    if (const auto* generic = llvm::dyn_cast_or_null<clang::RedeclarableTemplateDecl>(target))
      target = generic->getTemplatedDecl();
    const auto* named = llvm::dyn_cast_or_null<clang::NamedDecl>(target);
    if (named == nullptr) return;
    if (is_given(*named)) note_given(*named);
    // It has a case for the grid, whichever group it is given.
    if (identifier_of(*named) == "sync" && !is_users(*named) &&
        qualified_name(*named).ends_with("::thread_group::sync"))
      return;
    if (const auto* function = dyn_cast<clang::FunctionDecl>(named)) {
      // An instance with an error in it has lost its body.
      const clang::FunctionDecl* body = function->getDefinition();
      named =
          body != nullptr && body->hasBody() ? body : function->getTemplateInstantiationPattern();
    } else if (const auto* variable = dyn_cast<clang::VarDecl>(named)) {
      named = variable->isLocalVarDeclOrParm()       ? nullptr
              : variable->getDefinition() != nullptr ? variable->getDefinition()
                                                     : variable;
    } else if (const auto* record = dyn_cast<clang::RecordDecl>(named)) {
      named = is_users(*record) ? record->getDefinition() : nullptr;
    } else if (!llvm::isa<clang::TypedefNameDecl, clang::EnumConstantDecl>(named) ||
               !is_users(*named)) {
      named = nullptr;
    }
    if (named != nullptr) summary_.next.push_back(named);
  }

  void note_given(const clang::NamedDecl& given) {
    Signature& facts = summary_.facts;
    const std::string_view name = identifier_of(given);
    facts.cooperates = facts.cooperates || is_collective(given) ||
                       (is_users_ && starts_with_any(name, raw_intrinsics));
    facts.reads_grid_size = facts.reads_grid_size || contains(grid_sizes, name);
    facts.waits_for_predecessor =
        facts.waits_for_predecessor || name == "cudaGridDependencySynchronize";
    if (!qualified_name(given).ends_with("::grid_group::" + std::string(name))) return;
    facts.tests_cooperation = facts.tests_cooperation || (is_users_ && name == "is_valid");
    facts.syncs_grid = facts.syncs_grid || name == "sync" || name == "barrier_wait";
  }

  void follow_destructor(clang::QualType type) {
    const clang::CXXRecordDecl* record =
        type.isNull() ? nullptr : type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (record != nullptr && record->hasDefinition() && !record->hasTrivialDestructor())
      follow(record->getDestructor());
  }

  bool enter(const Decl& inner) {
    if (const auto* variable = dyn_cast<clang::VarDecl>(&inner)) {
      const clang::QualType type = variable->getType();
      const bool is_shared = variable->hasAttr<clang::CUDASharedAttr>();
      summary_.facts.cooperates =
          summary_.facts.cooperates || is_shared ||
          type.getAddressSpace() == clang::LangAS::opencl_local ||
          (type->isPointerType() &&
           type->getPointeeType().getAddressSpace() == clang::LangAS::opencl_local);
      summary_.facts.uses_dynamic_shared =
          summary_.facts.uses_dynamic_shared || (is_shared && variable->hasExternalStorage());
      follow_destructor(type);
      if (is_own_static(*variable) && variable != &declaration_) summary_.next.push_back(variable);
    }
    if (const auto* field = dyn_cast<clang::FieldDecl>(&inner)) follow_destructor(field->getType());
    if (const auto* destructor = dyn_cast<clang::CXXDestructorDecl>(&inner);
        destructor == &declaration_) {
      for (const clang::FieldDecl* field : destructor->getParent()->fields())
        follow_destructor(field->getType());
      for (const clang::CXXBaseSpecifier& base : destructor->getParent()->bases())
        follow_destructor(base.getType());
    }
    // A class reaches its members only where they are used, but for those that a call may pick.
    if (&inner == &declaration_ || !llvm::isa<clang::RecordDecl>(declaration_)) return true;
    const auto* method = dyn_cast<clang::CXXMethodDecl>(&inner);
    return llvm::isa<clang::FieldDecl>(inner) || (method != nullptr && method->isVirtual());
  }

  void enter(const clang::Type& type) {
    if (const auto* alias = dyn_cast<clang::TypedefType>(&type)) follow(alias->getDecl());
    if (const auto* instance = dyn_cast<clang::TemplateSpecializationType>(&type);
        instance != nullptr && is_users_)
      follow(instance->getTemplateName().getAsTemplateDecl());
    if (is_users_) follow(type.getAsRecordDecl());
  }

  /// Returns whether the statement is all of an index, and so needs no more looking into.
  bool reads_index(const clang::Stmt& statement) {
    if (const auto* property = dyn_cast<clang::PseudoObjectExpr>(&statement))
      return reads_index(*property->getSyntacticForm());
    const clang::Expr* whole = nullptr;
    std::string_view axis;
    if (const auto* member = dyn_cast<clang::MemberExpr>(&statement)) {
      whole = member->getBase();
      axis = identifier_of(*member->getMemberDecl());
    } else if (const auto* property = dyn_cast<clang::MSPropertyRefExpr>(&statement)) {
      whole = property->getBaseExpr();
      axis = identifier_of(*property->getPropertyDecl());
    } else if (llvm::isa<clang::DeclRefExpr, clang::CallExpr>(statement)) {
      whole = llvm::cast<clang::Expr>(&statement);
    }
    if (whole == nullptr || !is_index(*whole)) return false;
    reads_dimension(dimension_of(axis));
    return true;
  }

  void enter_call(const clang::CallExpr& call) {
    const clang::FunctionDecl* callee = call.getDirectCallee();
    if (callee == nullptr) {
      // What a pointer leads to is not known.
      const clang::QualType type = call.getCallee()->getType();
      summary_.facts.cooperates =
          summary_.facts.cooperates || (is_users_ && type->isFunctionPointerType());
    } else if (contains(index_functions, identifier_of(*callee)) && is_given(*callee) &&
               call.getNumArgs() == 1) {
      const clang::Expr& axis = *call.getArg(0);
      const bool is_known = !axis.isValueDependent() && axis.isEvaluatable(callee->getASTContext());
      reads_dimension(is_known ? std::min(count_of(&axis, callee->getASTContext()), 2U) + 1 : 3);
    }
  }

  bool enter(const clang::Stmt& statement) {
    if (reads_index(statement)) return false;
    if (const auto* use = dyn_cast<clang::DeclRefExpr>(&statement)) {
      follow(use->getDecl());
    } else if (const auto* member = dyn_cast<clang::MemberExpr>(&statement)) {
      follow(member->getMemberDecl());
    } else if (const auto* made = dyn_cast<clang::CXXConstructExpr>(&statement)) {
      follow(made->getConstructor());
      follow_destructor(made->getType());
    } else if (const auto* overloads = dyn_cast<clang::OverloadExpr>(&statement)) {
      for (const clang::NamedDecl* candidate : overloads->decls())
        follow(candidate->getUnderlyingDecl());
    } else if (const auto* call = dyn_cast<clang::CallExpr>(&statement)) {
      enter_call(*call);
    } else if (const auto* cast = dyn_cast<clang::ExplicitCastExpr>(&statement);
               cast != nullptr && is_users_) {
      summary_.facts.widest_access = std::max(summary_.facts.widest_access,
                                              alignment_asked(*cast, declaration_.getASTContext()));
    } else if (is_users_ && takes_grid_as_any_group(statement)) {
      summary_.facts.syncs_grid = true;
    } else if (llvm::isa<clang::RecoveryExpr>(statement) && is_users_) {
      read_names(written_text(declaration_.getASTContext(), statement.getSourceRange()));
    } else if (const auto* assembly = dyn_cast<clang::GCCAsmStmt>(&statement)) {
      const std::string text = assembly_text(assembly->getAsmString());
      if (is_users_) reach_.assembly_.insert(text);
      if (text.find("griddepcontrol.wait") != std::string::npos)
        summary_.facts.waits_for_predecessor = true;
      // Such as ld.global.v4 and cp.async.
      if (is_users_ && text.find(".global") != std::string::npos)
        summary_.facts.widest_access = std::max(summary_.facts.widest_access, 16U);
      summary_.facts.cooperates =
          summary_.facts.cooperates || is_users_ ||
          std::ranges::any_of(collective_instructions, [&](std::string_view name) {
            return text.find(name) != std::string::npos;
          });
    }
    return true;
  }

  void names_block(std::string_view name) {
    for (std::uint32_t axis = 0; axis < 3; ++axis) {
      if (name != block_names[axis]) continue;
      summary_.facts.names_block[axis] = true;
      reads_dimension(axis + 1);
    }
  }

  /// The macros that were expanded in the span, and in the conditions that it or they stand under.
  void read_macros(Span span) {
    if (!seen_spans_.emplace(span.begin, span.end).second) return;
    const std::vector<Trace::Expansion>& expansions = parsed_.trace.expansions;
    for (auto each = std::ranges::lower_bound(expansions, span.begin, {}, &Trace::Expansion::place);
         each != expansions.end() && span.contains(each->place); ++each) {
      names_block(each->name);
      read_other_branches(each->name);
      read_macros({each->definition, each->definition});
    }
    for (const Trace::Group& group : parsed_.trace.groups) {
      if (!group.whole.contains(span.begin)) continue;
      for (const Span& condition : group.conditions) read_macros(condition);
    }
  }

  /// Another configuration may define the name otherwise.
  void read_other_branches(std::string_view name) {
    if (parsed_.trace.skipped.empty()) return;
    for (auto [each, end] = reach_.other_branches().equal_range(name); each != end; ++each) {
      if (seen_spans_.emplace(each->second.begin, each->second.end).second)
        read_names(text_in(parsed_, each->second));
    }
  }

  /// For text that has no tree.
  void read_names(const std::string& text) {
    const std::vector<Token> tokens = tokens_of(text);
    const auto text_at = [&](std::size_t at) {
      return at < tokens.size() ? std::string_view(tokens[at].text) : "";
    };
    const bool is_opencl = parsed_.request.unit.language == Language::opencl;
    Signature& facts = summary_.facts;
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      const std::string& word = tokens[at].text;
      if (!tokens[at].is_word) continue;
      const bool is_call = text_at(at + 1) == "(";
      facts.cooperates = facts.cooperates || contains(collective_keywords, word) ||
                         contains(collective_namespaces, word) || (is_opencl && word == "local") ||
                         starts_with_any(word, raw_intrinsics) ||
                         (is_call && starts_with_any(word, collective_functions)) ||
                         (contains(collective_libraries, word) &&
                          starts_with_any(text_at(at + 2), collective_classes));
      facts.reads_grid_size = facts.reads_grid_size || contains(grid_sizes, word);
      facts.uses_dynamic_shared =
          facts.uses_dynamic_shared || (word == "extern" && text_at(at + 1) == "__shared__");
      if (contains(index_variables, word))
        reads_dimension(dimension_of(text_at(at + 1) == "." ? text_at(at + 2) : ""));
      if (contains(index_functions, word))
        reads_dimension(dimension_of(text_at(at + 3) == ")" ? text_at(at + 2) : ""));
      names_block(word);
      if (seen_names_.insert(word).second) follow_name(word);
    }
  }

  void follow_name(const std::string& name) {
    for (auto [each, end] = reach_.by_name().equal_range(name); each != end; ++each) {
      if (const auto* alias = dyn_cast<clang::NamespaceAliasDecl>(each->second))
        note_given(*alias->getNamespace());
      follow(each->second);
    }
    read_other_branches(name);
    clang::Preprocessor& preprocessor = parsed_.compiler.getPreprocessor();
    const clang::MacroInfo* macro = preprocessor.getMacroInfo(preprocessor.getIdentifierInfo(name));
    if (macro == nullptr) return;
    std::string body;
    for (const clang::Token& token : macro->tokens()) body += preprocessor.getSpelling(token) + ' ';
    read_names(body);
  }

  Reach& reach_;
  const Parsed& parsed_;
  const Decl& declaration_;
  bool is_users_;
  Summary summary_;
  std::set<std::pair<Place, Place>> seen_spans_;
  Words seen_names_;
};

const Reach::Summary& Reach::summary_of(const Decl& declaration) {
  const auto known = summaries_.find(&declaration);
  if (known != summaries_.end()) return known->second;
  return summaries_.emplace(&declaration, Reader(*this, declaration).run()).first->second;
}

const std::multimap<std::string_view, const Decl*>& Reach::by_name() {
  if (by_name_) return *by_name_;
  auto& found = by_name_.emplace();
  const Language language = parsed_.request.unit.language;
  const Visitor visitor{[&](const Decl& declaration) {
    const auto* named = dyn_cast<clang::NamedDecl>(&declaration);
    const auto* function = dyn_cast<clang::FunctionDecl>(&declaration);
    // Only OpenCL's kernels can be called, and a variable may share a kernel's name.
    if (named != nullptr &&
        (function == nullptr || language == Language::opencl || !is_kernel(*function, language)) &&
        !llvm::isa<clang::FunctionTemplateDecl>(named))
      found.emplace(identifier_of(*named), named);
    return function == nullptr;
  }};
  Parsed whole = parsed_;
  whole.skips_preamble = false;
  for (const Decl* declaration : top_declarations(whole)) walk(*declaration, visitor);
  return found;
}

const std::multimap<std::string, Span, std::less<>>& Reach::other_branches() {
  if (other_branches_) return *other_branches_;
  auto& found = other_branches_.emplace();
  std::vector<Span> declared;
  for (const Decl* declaration : top_declarations(parsed_))
    declared.push_back(span_of(*declaration));
  for (const Span& skipped : parsed_.trace.skipped) {
    if (std::ranges::any_of(declared,
                            [&](const Span& span) { return span.contains(skipped.begin); }))
      continue;
    const std::vector<Token> tokens = tokens_of(text_in(parsed_, skipped));
    Words words;
    int depth = 0;
    for (const Token& token : tokens) {
      depth += token.text == "{" || token.text == "("   ? 1
               : token.text == "}" || token.text == ")" ? -1
                                                        : 0;
      if (token.is_word && depth <= 0 &&
          parsed_.compiler.getPreprocessor().getIdentifierInfo(token.text)->getTokenID() ==
              clang::tok::identifier &&
          !token.text.starts_with("__"))
        words.insert(token.text);
    }
    for (const std::string& word : words) found.emplace(word, skipped);
  }
  return found;
}

std::vector<const clang::VarDecl*> Reach::trace(const clang::FunctionDecl& function,
                                                const Decl* naming, Signature& kernel) {
  const clang::FunctionDecl* pattern =
      function.hasBody() ? nullptr : function.getTemplateInstantiationPattern();
  std::vector<const Decl*> pending{&function, pattern, naming};
  std::set<const Decl*> seen{nullptr};
  std::vector<const clang::VarDecl*> variables;
  while (!pending.empty()) {
    const Decl* declaration = pending.back();
    pending.pop_back();
    if (!seen.insert(declaration).second) continue;
    const Summary& summary = summary_of(*declaration);
    if (is_plain(parsed_.request.unit.language)) continue;  // A launch calls it once.
    pending.insert(pending.end(), summary.next.rbegin(), summary.next.rend());
    for (const auto fact :
         {&Signature::cooperates, &Signature::uses_dynamic_shared, &Signature::reads_grid_size,
          &Signature::syncs_grid, &Signature::tests_cooperation, &Signature::waits_for_predecessor})
      kernel.*fact = kernel.*fact || summary.facts.*fact;
    for (std::size_t axis = 0; axis < 3; ++axis)
      kernel.names_block[axis] = kernel.names_block[axis] || summary.facts.names_block[axis];
    kernel.dimensions = std::max(kernel.dimensions, summary.facts.dimensions);
    kernel.widest_access = std::max(kernel.widest_access, summary.facts.widest_access);
    const auto* variable = dyn_cast<clang::VarDecl>(declaration);
    if (variable != nullptr && is_users(*variable) && !variable->isTemplated() &&
        !variable->hasAttr<clang::CUDASharedAttr>() &&
        (is_own_static(*variable) || is_marked<clang::CUDADeviceAttr>(*variable) ||
         is_marked<clang::CUDAConstantAttr>(*variable)))
      variables.push_back(variable);
  }
  return variables;
}

}  // namespace ktune::detail::frontend
