#include "frontend/precision/review.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "core/work/manifest/collect.hpp"
#include "core/work/source/language.hpp"
#include "frontend/precision/literals.hpp"
#include "frontend/precision/puns.hpp"

namespace ktune::detail::frontend {
namespace {

using llvm::dyn_cast;

constexpr std::size_t most_errors = 20;

/// The compiler's own, where Clang has no header for them.
constexpr std::string_view bit_intrinsics_text = R"(
inline namespace __ktune_bits {
template <class = void> long long __double_as_longlong(double);
template <class = void> double __longlong_as_double(long long);
template <class = void> int __double2hiint(double);
template <class = void> int __double2loint(double);
template <class = void> double __hiloint2double(int, int);
}
)";

/// A name that only looks convertible is the source's own. One that is also used for the vector
/// type or function of that name changes everywhere, which keeps the two apart just as well.
Words own_names_in(const Parsed& parsed, const Spelling& spelling) {
  Words declared, borrowed;
  const auto note_use = [&](const clang::NamedDecl* used) {
    if (used != nullptr && !is_users(*used) && !spelling.always_double(identifier_of(*used)))
      borrowed.emplace(identifier_of(*used));
  };
  const Visitor visitor{[&](const clang::Decl& declaration) {
                          const auto* named = dyn_cast<clang::NamedDecl>(&declaration);
                          if (named == nullptr || named->isImplicit() || !is_users(*named))
                            return true;
                          const std::string_view name = identifier_of(*named);
                          const auto* function = dyn_cast<clang::FunctionDecl>(named);
                          // An overload of make_double3 belongs with the built-in one.
                          const bool extends =
                              (function != nullptr || llvm::isa<clang::TemplateDecl>(named)) &&
                              name.find('_') != name.npos && !standard_constant(name);
                          if (!extends && spelling.word(name)) declared.emplace(name);
                          return true;
                        },
                        {},
                        [&](const clang::Type& type) {
                          const auto* alias = dyn_cast<clang::TypedefType>(&type);
                          if (alias != nullptr) note_use(alias->getDecl());
                          if (llvm::isa<clang::RecordType>(type)) note_use(type.getAsRecordDecl());
                        }};
  for (const clang::Decl* declaration : top_declarations(parsed)) walk(*declaration, visitor);
  std::erase_if(declared, [&](const std::string& name) { return borrowed.contains(name); });
  return declared;
}

using Kernels = std::map<std::string, std::vector<const clang::FunctionDecl*>>;

/// A template's instances are under its name.
Kernels kernels_in(const Parsed& parsed) {
  const Language language = parsed.request.unit.language;
  const std::string entry = parsed.request.entry.substr(0, parsed.request.entry.find('<'));
  Kernels kernels;
  for (const clang::Decl* declaration : top_declarations(parsed)) {
    const clang::FunctionDecl* function = declaration->getAsFunction();
    if (function == nullptr || !is_kernel(*function, language)) continue;
    const std::string name = qualified_name(*function);
    // Of C and C++, only the one function is compiled.
    if (is_plain(language) && !names_kernel(entry, "", name)) continue;
    if (const auto* generic = dyn_cast<clang::FunctionTemplateDecl>(declaration)) {
      for (const clang::FunctionDecl* instance : generic->specializations())
        kernels[name].push_back(instance);
    } else {
      kernels[name].push_back(function);
    }
  }
  return kernels;
}

/// Goes through all that some kernels reach.
class Tour {
 public:
  Tour(const Parsed& parsed, const Rendering& rendering, const Spelling& spelling, Review& review)
      : parsed_(parsed), spelling_(spelling), puns_(parsed, spelling, review) {
    if (spelling.precision() != Precision::long_double)
      literals_.emplace(parsed, rendering, spelling, review);
  }

  void run(const Kernels& kernels) {
    for (const auto& [name, functions] : kernels) {
      for (const clang::FunctionDecl* function : functions) reach(function);
    }
    // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile.
    for (std::size_t next = 0; next < reached_.size(); ++next) enter(*reached_[next]);
    puns_.finish();
    if (literals_) literals_->finish();
  }

 private:
  void reach(const clang::Decl* target) {
    if (target == nullptr) return;
    if (const clang::FunctionDecl* function = target->getAsFunction()) {
      // An instance with an error in it has lost its body.
      const clang::FunctionDecl* body = function->getDefinition();
      target =
          body != nullptr && body->hasBody() ? body : function->getTemplateInstantiationPattern();
    } else if (const auto* variable = dyn_cast<clang::VarDecl>(target)) {
      target = variable->isLocalVarDeclOrParm() ? nullptr : variable->getInitializingDeclaration();
    } else {
      return;
    }
    if (target != nullptr && seen_.insert(target).second) reached_.push_back(target);
  }

  void reach_destructor(clang::QualType type) {
    const clang::CXXRecordDecl* record =
        type.isNull() ? nullptr : type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (record == nullptr || !record->hasDefinition()) return;
    reach(record->getDestructor());
    for (const clang::CXXMethodDecl* method : record->methods()) {
      if (method->isVirtual()) reach(method);
    }
  }

  void enter(const clang::Decl& declaration) {
    if (const auto* variable = dyn_cast<clang::VarDecl>(&declaration))
      return enter(*variable, variable->getInit());
    if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&declaration)) {
      for (const clang::CXXCtorInitializer* each : constructor->inits()) {
        const clang::Decl* member = each->getAnyMember();
        enter(member != nullptr ? *member : declaration, each->getInit());
      }
    }
    enter(declaration, declaration.getBody());
    if (literals_ && is_users(declaration)) literals_->visit_unread(declaration);
  }

  void enter(const clang::Decl& owner, const clang::Stmt* statement) {
    std::vector<const clang::Stmt*> path;
    visit(owner, statement, path);
  }

  /// Whether a condition such as `sizeof(double) == 8` holds in the precision.
  std::optional<bool> outcome_of(const clang::Expr* condition) const {
    const auto* test = llvm::dyn_cast_or_null<clang::BinaryOperator>(
        condition == nullptr ? nullptr : condition->IgnoreParenImpCasts());
    if (test == nullptr || !test->isComparisonOp()) return std::nullopt;
    const clang::ASTContext& context = parsed_.compiler.getASTContext();
    const auto value_of = [&](const clang::Expr* side) -> std::uint32_t {
      const auto* size = dyn_cast<clang::UnaryExprOrTypeTraitExpr>(side->IgnoreParenImpCasts());
      if (size == nullptr || stays_double(size->getTypeOfArgument()) ||
          !size->getTypeOfArgument()->isSpecificBuiltinType(clang::BuiltinType::Double))
        return size != nullptr || llvm::isa<clang::IntegerLiteral>(side->IgnoreParenImpCasts())
                   ? count_of(side, context)
                   : 0;
      const Precision precision = spelling_.precision();
      return precision == Precision::half ? 2 : precision == Precision::long_double ? 16 : 4;
    };
    const std::uint32_t a = value_of(test->getLHS()), b = value_of(test->getRHS());
    if (a == 0 || b == 0) return std::nullopt;
    const clang::BinaryOperatorKind kind = test->getOpcode();
    if (a == b) return kind == clang::BO_EQ || kind == clang::BO_LE || kind == clang::BO_GE;
    return kind == clang::BO_NE || (a < b ? kind == clang::BO_LT || kind == clang::BO_LE
                                          : kind == clang::BO_GT || kind == clang::BO_GE);
  }

  /// The branch that the precision never takes, if there is one.
  const clang::Stmt* dead_branch_of(const clang::Stmt& statement) const {
    if (const auto* branch = dyn_cast<clang::IfStmt>(&statement)) {
      if (const auto holds = outcome_of(branch->getCond()))
        return *holds ? branch->getElse() : branch->getThen();
    } else if (const auto* choice = dyn_cast<clang::ConditionalOperator>(&statement)) {
      if (const auto holds = outcome_of(choice->getCond()))
        return *holds ? choice->getFalseExpr() : choice->getTrueExpr();
    }
    return nullptr;
  }

  void follow(const clang::Stmt& statement) {
    if (const auto* use = dyn_cast<clang::DeclRefExpr>(&statement)) {
      reach(use->getDecl());
    } else if (const auto* member = dyn_cast<clang::MemberExpr>(&statement)) {
      reach(member->getMemberDecl());
    } else if (const auto* made = dyn_cast<clang::CXXConstructExpr>(&statement)) {
      reach(made->getConstructor());
      reach_destructor(made->getType());
    } else if (const auto* overloads = dyn_cast<clang::OverloadExpr>(&statement)) {
      for (const clang::NamedDecl* candidate : overloads->decls())
        reach(candidate->getUnderlyingDecl());
    } else if (const auto* argument = dyn_cast<clang::CXXDefaultArgExpr>(&statement)) {
      enter(*argument->getParam(), argument->getExpr());
    } else if (const auto* initial = dyn_cast<clang::CXXDefaultInitExpr>(&statement)) {
      enter(*initial->getField(), initial->getExpr());
    }
  }

  void visit(const clang::Decl& owner, const clang::Stmt* statement,
             std::vector<const clang::Stmt*>& path) {
    if (statement == nullptr || llvm::isa<clang::UnaryExprOrTypeTraitExpr>(statement)) return;
    path.push_back(statement);
    follow(*statement);
    const bool is_judged = is_users(owner);
    if (is_judged && literals_ && literals_->visit({owner, path})) {
      follow_constant(*statement);
    } else {
      const clang::Stmt* dead = dead_branch_of(*statement);
      // What is stored is computed first, which matters to a union.
      const auto* store = dyn_cast<clang::BinaryOperator>(statement);
      if (store != nullptr && store->isAssignmentOp()) {
        visit(owner, store->getRHS(), path);
        dead = store->getRHS();
      }
      for (const clang::Stmt* part : statement->children()) {
        if (part != dead) visit(owner, part, path);
      }
      if (is_judged) puns_.visit({owner, path});
    }
    path.pop_back();
  }

  /// A constant's own initializer may need mending too.
  void follow_constant(const clang::Stmt& statement) {
    follow(statement);
    for (const clang::Stmt* part : statement.children()) follow_constant(*part);
  }

  const Parsed& parsed_;
  const Spelling& spelling_;
  PunReview puns_;
  std::optional<LiteralReview> literals_;
  std::set<const clang::Decl*> seen_;
  std::vector<const clang::Decl*> reached_;
};

}  // namespace

std::string prologue_for_review(const Hints& hints, const Spelling& spelling) {
  const bool is_opencl = spelling.language() == Language::opencl;
  std::string text(is_opencl || is_plain(spelling.language()) ? "" : bit_intrinsics_text);
  Words types;
  std::string functions;
  for (const std::string& word : hints.words) {
    const std::optional<std::string> constant = standard_constant(word);
    if (constant && spelling.word(word) && !hints.perhaps_declared.contains(word))
      text += fmt::format("#ifndef {0}\n#define {0} {1}\n#endif\n", word, *constant);
    const std::optional<std::string> plain = spelling.always_double(word);
    if (!plain) continue;
    const std::size_t stem = word.find("dbl");
    const std::string type = word.substr(stem, word.find("_rt") - stem);
    types.insert(type);
    if (word.starts_with("as_")) {
      functions += fmt::format("#define {}(x) __builtin_astype((x), {})\n", word, type);
    } else if (word != type) {
      functions += fmt::format("#define {}(...) (({}){}(__VA_ARGS__))\n", word, type, *plain);
    }
  }
  for (const std::string& type : types)
    text += fmt::format("typedef double{} {};\n", type.substr(3), type);
  return text + functions;
}

void refuse(Review& review, const clang::SourceManager& sources, clang::SourceLocation at,
            const std::string& cause) {
  const std::string start = line_of(sources, at) + ": error: ";
  if (review.errors.size() < most_errors &&
      std::ranges::none_of(review.errors, [&](auto& known) { return known.starts_with(start); }))
    review.errors.push_back(start + cause);
}

Review review(const Parsed& parsed, const Rendering& rendering, const Spelling& spelling) {
  Parsed whole = parsed;
  whole.skips_preamble = false;
  Review found{own_names_in(whole, spelling)};
  if (spelling.precision() == Precision::double_) return found;
  const Kernels kernels = kernels_in(whole);
  Tour(whole, rendering, spelling, found).run(kernels);
  if (found.errors.empty()) return found;
  std::vector<std::string> shared = found.errors;
  for (const auto& kernel : kernels) {
    Review own;
    Tour(whole, rendering, spelling, own).run({kernel});
    std::erase_if(shared, [&](const std::string& error) { return contains(own.errors, error); });
    found.refusals[kernel.first] = std::move(own.errors);
  }
  // Kernels that are right by themselves can still need one text to have two values.
  for (auto& [name, errors] : found.refusals)
    errors.insert(errors.end(), shared.begin(), shared.end());
  return found;
}

}  // namespace ktune::detail::frontend
