#include "frontend/launches/exports.hpp"

#include "base/text.hpp"

namespace ktune::detail::frontend {
namespace {

void add_export(const clang::NamedDecl& name, const std::set<std::size_t>& inputs, Leaves& leaves) {
  const Export found{std::string(identifier_of(name)),
                     source_place(name.getASTContext().getSourceManager(), name.getLocation()),
                     name.isExternallyVisible()};
  for (const std::size_t leaf : inputs) add_once(leaves[leaf].exports, found);
}

void find_uses_of_literals(const clang::Decl& code, const HostCode& host, TermReader& terms,
                           Leaves& leaves) {
  const auto is_not_hosts = [&](const clang::Decl& inner) {
    return !contains(host.functions, &inner);
  };
  const auto statement = [&](const clang::Stmt& inner) {
    const auto* use = llvm::dyn_cast<clang::DeclRefExpr>(&inner);
    if (use == nullptr || use->isValueDependent() || !is_users(*use->getDecl()) ||
        !use->getDecl()->isDefinedOutsideFunctionOrMethod())
      return true;
    std::set<std::size_t> inputs;
    terms.add_inputs(*use, inputs);
    for (const std::size_t leaf : inputs) {
      if (leaves[leaf].kind == TermLeaf::Kind::literal)
        add_once(leaves[leaf].other_uses,
                 {source_place(code.getASTContext().getSourceManager(), use->getLocation())});
    }
    return true;
  };
  walk(code, {is_not_hosts, statement, {}, true});
}

}  // namespace

void find_exports(const Parsed& parsed, const HostCode& host, TermReader& terms, Leaves& leaves) {
  for (const clang::FunctionDecl* function : host.functions) {
    std::set<std::size_t> inputs;
    if (const clang::Expr* result = only_result_of(function)) terms.add_inputs(*result, inputs, 1);
    add_export(*function, inputs, leaves);
  }
  for (const clang::Decl* top : top_declarations(parsed)) {
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(top);
    if (variable == nullptr || !is_number_or_dim3(variable->getType()) ||
        is_marked<clang::CUDADeviceAttr>(*variable) ||
        is_marked<clang::CUDAConstantAttr>(*variable)) {
      find_uses_of_literals(*top, host, terms, leaves);
    } else if (variable->hasInit()) {
      std::set<std::size_t> inputs;
      terms.add_inputs(*variable->getInit(), inputs);
      if (const std::optional<std::size_t> own = leaves.of_constant(*variable)) inputs.insert(*own);
      add_export(*variable, inputs, leaves);
    }
  }
}

}  // namespace ktune::detail::frontend
