#include "frontend/launches/tiles.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::Stmt;

class TileReader {
 public:
  TileReader(const clang::FunctionDecl& kernel, Leaves& leaves)
      : kernel_(kernel), leaves_(leaves) {}

  std::set<unsigned> run() {
    std::set<const clang::FunctionDecl*> seen{&kernel_};
    for (std::vector pending{&kernel_}; !pending.empty();) {
      const clang::FunctionDecl* function = pending.back();
      pending.pop_back();
      const auto statement = [&](const Stmt& inner) {
        const auto* call = llvm::dyn_cast<clang::CallExpr>(&inner);
        const clang::FunctionDecl* callee = call == nullptr || call->getDirectCallee() == nullptr
                                                ? nullptr
                                                : call->getDirectCallee()->getDefinition();
        if (callee != nullptr && is_users(*callee) && seen.insert(callee).second)
          pending.push_back(callee);
        look_at(inner);
        return true;
      };
      walk(*function,
           {[this](const clang::Decl& inner) { return look_at_array(inner); }, statement});
    }
    for (const auto& [leaf, roles] : of_leaves_) leaves_[leaf].is_tile = is_tile(roles);
    std::set<unsigned> positions;
    for (const auto& [position, roles] : of_arguments_) {
      if (is_tile(roles)) positions.insert(position);
    }
    return positions;
  }

 private:
  enum Role : std::uint8_t {
    unrolls = 1,
    scales_block = 2,
    steps = 4,
    bounds = 8,
    sizes_array = 16,
    divides = 32
  };

  static bool is_tile(unsigned roles) {
    return (roles & (unrolls | scales_block)) != 0 ||
           ((roles & steps) != 0 && (roles & (bounds | sizes_array)) != 0) ||
           ((roles & divides) != 0 && (roles & sizes_array) != 0);
  }

  void note(const Stmt* statement, Role role) {
    const auto* expression = llvm::dyn_cast_or_null<clang::Expr>(statement);
    if (expression == nullptr || expression->isValueDependent()) return;
    const auto* use = llvm::dyn_cast<clang::DeclRefExpr>(expression);
    if (const auto leaf =
            use != nullptr ? leaves_.of_constant(*use->getDecl()) : leaves_.of_macro(*expression)) {
      of_leaves_[*leaf] |= role;
    } else if (const auto* given =
                   llvm::dyn_cast<clang::SubstNonTypeTemplateParmExpr>(expression)) {
      const clang::FunctionTemplateDecl* generic = kernel_.getPrimaryTemplate();
      const auto* owner = given->getAssociatedDecl()->getCanonicalDecl();
      if (owner == kernel_.getCanonicalDecl() ||
          (generic != nullptr && owner == generic->getCanonicalDecl()))
        of_arguments_[given->getIndex()] |= role;
    } else if (use != nullptr) {
      const clang::Expr* value = constant_initializer(*use->getDecl());
      if (value != nullptr && constant_value_of(*value, kernel_.getASTContext())) note(value, role);
    } else {
      for (const Stmt* part : expression->children()) note(part, role);
    }
  }

  bool look_at_array(const clang::Decl& declaration) {
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(&declaration);
    if (variable == nullptr || variable->getTypeSourceInfo() == nullptr) return true;
    for (clang::TypeLoc type = variable->getTypeSourceInfo()->getTypeLoc(); type;
         type = type.getNextTypeLoc()) {
      if (const auto array = type.getAs<clang::ArrayTypeLoc>())
        note(array.getSizeExpr(), sizes_array);
    }
    return true;
  }

  /// Whether it is blockIdx, or a variable that starts as no more than that.
  static bool is_block_index(const clang::Expr& written) {
    const clang::Expr* expression = written.IgnoreParenCasts();
    if (const auto* pseudo = llvm::dyn_cast<clang::PseudoObjectExpr>(expression))
      expression = pseudo->getSyntacticForm();
    if (const auto* property = llvm::dyn_cast<clang::MSPropertyRefExpr>(expression))
      expression = property->getBaseExpr();
    if (const auto* field = llvm::dyn_cast<clang::MemberExpr>(expression))
      expression = field->getBase();
    if (const auto* opaque = llvm::dyn_cast<clang::OpaqueValueExpr>(expression))
      expression = opaque->getSourceExpr();
    if (const auto* product = llvm::dyn_cast<clang::BinaryOperator>(expression))
      return product->getOpcode() == clang::BO_Mul &&
             (is_block_index(*product->getLHS()) || is_block_index(*product->getRHS()));
    const auto* use = llvm::dyn_cast<clang::DeclRefExpr>(expression->IgnoreParenCasts());
    const auto* variable =
        use == nullptr ? nullptr : llvm::dyn_cast<clang::VarDecl>(use->getDecl());
    if (variable == nullptr) return false;
    if (!is_users(*variable)) return identifier_of(*variable) == "blockIdx";
    const clang::Expr* first = variable->getInit();
    return first != nullptr &&
           !llvm::isa<clang::BinaryOperator, clang::DeclRefExpr>(first->IgnoreParenCasts()) &&
           is_block_index(*first);
  }

  void look_at(const Stmt& statement) {
    if (const auto* marked = llvm::dyn_cast<clang::AttributedStmt>(&statement)) {
      for (const clang::Attr* attribute : marked->getAttrs()) {
        if (const auto* hint = llvm::dyn_cast<clang::LoopHintAttr>(attribute))
          note(hint->getValue(), unrolls);
      }
    } else if (const auto* loop = llvm::dyn_cast<clang::ForStmt>(&statement)) {
      note(loop->getCond(), bounds);
      note(loop->getInc(), steps);
    } else if (const auto* operation = llvm::dyn_cast<clang::BinaryOperator>(&statement)) {
      if (operation->getOpcode() == clang::BO_Div) note(operation->getRHS(), divides);
      if (operation->getOpcode() == clang::BO_Mul && is_block_index(*operation))
        note(operation, scales_block);
    }
  }

  const clang::FunctionDecl& kernel_;
  Leaves& leaves_;
  std::map<std::size_t, unsigned> of_leaves_;
  std::map<unsigned, unsigned> of_arguments_;
};

}  // namespace

std::set<unsigned> mark_tiles(const clang::FunctionDecl& kernel, Leaves& leaves) {
  return TileReader(kernel, leaves).run();
}

}  // namespace ktune::detail::frontend
