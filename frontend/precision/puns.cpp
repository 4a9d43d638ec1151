#include "frontend/precision/puns.hpp"

#include <fmt/core.h>

#include <bit>

#include "base/text.hpp"
#include "frontend/precision/format.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::Expr;
using llvm::dyn_cast;

/// Whether bits that were written as one type and are read as the other mean something else once
/// double has changed.
bool is_pun(clang::QualType a, clang::QualType b) {
  const Content first = content_of(a), second = content_of(b);
  if (first == Content::bytes || second == Content::bytes) return false;
  if (first == Content::both && second == Content::both)
    return a->getBaseElementTypeUnsafe()->getUnqualifiedDesugaredType() !=
           b->getBaseElementTypeUnsafe()->getUnqualifiedDesugaredType();
  return first != second;
}

/// The same for two members of a union, where bytes too have their fixed number.
bool clash(const clang::FieldDecl& a, const clang::FieldDecl& b) {
  return is_pun(a.getType(), b.getType()) ||
         has_doubles(content_of(a.getType())) != has_doubles(content_of(b.getType()));
}

/// Whether the statement has such a part, or a local or constant variable that it names was given
/// one.
bool has_part(const clang::Stmt* statement, const std::function<bool(const clang::Stmt&)>& is_it,
              int depth = 0) {
  if (statement == nullptr || depth > 8) return false;
  if (is_it(*statement)) return true;
  if (const auto* use = dyn_cast<clang::DeclRefExpr>(statement)) {
    const auto* variable = dyn_cast<clang::VarDecl>(use->getDecl());
    return variable != nullptr && has_part(variable->getAnyInitializer(), is_it, depth + 1);
  }
  return std::ranges::any_of(statement->children(),
                             [&](const clang::Stmt* part) { return has_part(part, is_it, depth); });
}

bool is_size_of_doubles(const clang::Stmt& statement) {
  const auto* size = dyn_cast<clang::UnaryExprOrTypeTraitExpr>(&statement);
  return size != nullptr && has_doubles(content_of(size->getTypeOfArgument()));
}

/// Whether it is 8, 16, `n * 8` or `n << 3`, or a name for one of those.
bool counts_eights(const Expr& size, int depth = 0) {
  const Expr* inner = size.IgnoreParenCasts();
  if (const auto* number = dyn_cast<clang::IntegerLiteral>(inner))
    return number->getValue() != 0 && number->getValue().urem(8) == 0;
  if (const auto* use = dyn_cast<clang::DeclRefExpr>(inner)) {
    const auto* variable = dyn_cast<clang::VarDecl>(use->getDecl());
    return variable != nullptr && !llvm::isa<clang::ParmVarDecl>(variable) && variable->hasInit() &&
           depth < 8 && counts_eights(*variable->getInit(), depth + 1);
  }
  const auto* product = dyn_cast<clang::BinaryOperator>(inner);
  if (product == nullptr) return false;
  const auto* shift = dyn_cast<clang::IntegerLiteral>(product->getRHS()->IgnoreParenCasts());
  if (product->getOpcode() == clang::BO_Shl) return shift != nullptr && shift->getValue() == 3;
  return product->getOpcode() == clang::BO_Mul &&
         (counts_eights(*product->getLHS(), depth) || counts_eights(*product->getRHS(), depth));
}

/// The innermost part of an `if`, `switch` or `?:` that the statement is in.
const clang::Stmt* branch_of(const Site& site) {
  for (std::size_t at = site.path.size() - 1; at > 0; --at) {
    if (llvm::isa<clang::IfStmt, clang::SwitchCase, clang::ConditionalOperator>(site.path[at - 1]))
      return site.path[at];
  }
  return nullptr;
}

}  // namespace

void PunReview::refuse_bits(const clang::Stmt& statement, std::string_view what) {
  refuse(review_, context_.getSourceManager(), statement.getBeginLoc(),
         fmt::format("{} counts on the 64 bits of a double, which {} precision does not have; "
                     "declare the value dbl, or test KTUNE_PRECISION_DOUBLE",
                     what, to_string(spelling_.precision())));
}

void PunReview::check_size(const Expr& size, const Callers& callers, int depth) {
  const auto is_size = [](const clang::Stmt& part) {
    return llvm::isa<clang::UnaryExprOrTypeTraitExpr>(part);
  };
  if (has_part(&size, is_size)) return;
  const auto* use = dyn_cast<clang::DeclRefExpr>(size.IgnoreParenCasts());
  if (use != nullptr && llvm::isa<clang::ParmVarDecl>(use->getDecl()) && depth < 8) {
    for (const Addresses::Given& given : addresses_.given_to(use->getDecl())) {
      if (given.value != nullptr && !given.caller.empty() && are_consistent(given.caller, callers))
        check_size(*given.value, callers, depth + 1);
    }
  }
  if (!counts_eights(size)) return;
  refuse(review_, context_.getSourceManager(), size.getBeginLoc(),
         fmt::format("this size counts on 8 bytes for a double, which {} precision does not have; "
                     "write sizeof(double)",
                     to_string(spelling_.precision())));
}

void PunReview::visit_cast(const Site& site, const clang::CastExpr& cast) {
  const auto* written = dyn_cast<clang::ExplicitCastExpr>(&cast);
  const clang::QualType to = written != nullptr ? written->getTypeAsWritten() : cast.getType();
  const Expr& operand = *cast.getSubExpr();
  const clang::CastKind kind = cast.getCastKind();
  if (kind == clang::CK_LValueBitCast || kind == clang::CK_LValueToRValueBitCast) {
    const clang::QualType as = to.getNonReferenceType();
    if (stays_double(operand) ? has_doubles(content_of(as)) : is_pun(operand.getType(), as))
      refuse_bits(cast, "this cast");
    return;
  }
  const bool reinterprets = kind == clang::CK_BitCast || kind == clang::CK_IntegralToPointer ||
                            (kind == clang::CK_NoOp && written != nullptr);
  if (!to->isPointerType() || !reinterprets || content_of(to->getPointeeType()) == Content::bytes)
    return;
  casts_.push_back({&cast, to->getPointeeType(),
                    llvm::isa_and_nonnull<clang::UnaryOperator, clang::ArraySubscriptExpr>(
                        site.widened().parent())});
  const Expr& source = *operand.IgnoreParenCasts();
  if (has_doubles(content_of(to->getPointeeType())) && library_callee(source).ends_with("malloc") &&
      !arguments_of(source).empty())
    check_size(*arguments_of(source).back(), {});
}

void PunReview::check_casts() {
  std::vector<std::vector<View>> views;
  std::set<const Expr*> suited;  // The sources that some cast gives their own type back.
  for (const Cast& cast : casts_) {
    for (const View& view : views.emplace_back(addresses_.views_of(*cast.cast->getSubExpr()))) {
      if (!is_pun(view.type, cast.to)) suited.insert(view.source);
    }
  }
  for (std::size_t i = 0; i < casts_.size(); ++i) {
    const Cast& cast = casts_[i];
    const auto suits = [&](const View& view) { return !is_pun(view.type, cast.to); };
    // A void* that is one thing or another has a cast for each.
    const bool is_one_of_several = std::ranges::any_of(views[i], suits);
    for (const View& view : views[i]) {
      const bool is_of_doubles = has_doubles(content_of(view.type));
      if (!suits(view) && !(is_one_of_several && suited.contains(view.source)) &&
          (!view.is_untyped || (cast.is_read_at_once && is_of_doubles)))
        refuse_bits(*cast.cast, "this cast");
      // An offset into raw memory may skip anything, but one into doubles skips doubles.
      if (!is_of_doubles || !has_doubles(content_of(cast.to))) continue;
      for (const Expr* offset : view.offsets) check_size(*offset, view.callers);
    }
  }
}

void PunReview::visit_element(const Site& site, const Expr& pointer) {
  const auto* address = llvm::dyn_cast_or_null<clang::UnaryOperator>(site.widened().parent());
  if (address == nullptr || address->getOpcode() != clang::UO_AddrOf)
    bytes_.push_back({&site.statement(), &pointer, site.path.front()});
}

/// One byte of a double. A loop over all that sizeof counts is right in any precision.
void PunReview::check_byte(const Byte& byte) {
  for (const View& view : addresses_.views_of(*byte.pointer)) {
    if (content_of(view.type) == Content::doubles && !view.is_untyped &&
        !has_part(byte.body, is_size_of_doubles) &&
        std::ranges::none_of(view.callers, [](const auto& caller) {
          return has_part(caller.second, is_size_of_doubles);
        }))
      refuse_bits(*byte.use, "this use of a byte");
  }
}

/// memcpy, memmove or memset.
void PunReview::check_copy(const Expr& call) {
  const auto arguments = arguments_of(call);
  const std::array views{addresses_.views_of(*arguments[0]), addresses_.views_of(*arguments[1])};
  for (std::size_t side = 0; side < 2; ++side) {
    for (const View& own : views[side]) {
      bool clashes = false;
      bool suits = false;
      for (const View& other : views[1 - side]) {
        if (!are_consistent(own.callers, other.callers)) continue;
        (!own.is_untyped && !other.is_untyped && is_pun(own.type, other.type) ? clashes : suits) =
            true;
      }
      std::string_view name = library_callee(call);
      if (name.starts_with("__builtin_")) name.remove_prefix(10);
      if (clashes && !suits) refuse_bits(call, fmt::format("this {}", name));
      if (has_doubles(content_of(own.type))) check_size(*arguments[2], own.callers);
    }
  }
}

/// A call through a pointer, or of a virtual function, whose body is not known.
void PunReview::check_unknown_call(const Expr& call) {
  for (const Expr* argument : arguments_of(call)) {
    const clang::QualType type = argument->getType();
    if (type->isPointerType() && content_of(type->getPointeeType()) != Content::bytes) continue;
    for (const View& view : addresses_.views_of(*argument)) {
      if (!has_doubles(content_of(view.type)) || view.is_untyped) continue;
      refuse(
          review_, context_.getSourceManager(), argument->getBeginLoc(),
          fmt::format("the address of a double loses its type in a call that ktune cannot follow, "
                      "which may count on 64 bits that {} precision does not have; pass it as a "
                      "double*",
                      to_string(spelling_.precision())));
    }
  }
}

void PunReview::visit_intrinsic(const Site& site, std::string_view name) {
  const auto& call = llvm::cast<Expr>(site.statement());
  const auto arguments = arguments_of(call);
  if (!name.ends_with("double")) {
    if (!arguments.empty() && !stays_double(*arguments[0])) refuse_bits(call, name);
    return;
  }
  if (stays_double(destination_of(site))) return;
  // Fixed bits are one more way to write a number, and often an infinity.
  std::uint64_t bits = 0;
  for (const Expr* argument : arguments) {
    Expr::EvalResult part;
    if (argument->isValueDependent() || !argument->EvaluateAsInt(part, context_))
      return refuse_bits(call, name);
    bits =
        bits << 32 | part.Val.getInt().extOrTrunc(arguments.size() == 1 ? 64 : 32).getZExtValue();
  }
  if (spelling_.precision() != Precision::long_double &&
      !NarrowFormat(spelling_.precision()).holds(std::bit_cast<double>(bits)))
    refuse_bits(call, name);
}

void PunReview::visit_call(const Site& site, std::string_view name) {
  const auto& call = llvm::cast<Expr>(site.statement());
  const auto arguments = arguments_of(call);
  if (name.starts_with("__builtin_")) name.remove_prefix(10);
  if (is_bit_intrinsic(name)) {
    visit_intrinsic(site, name);
  } else if (is_rounding_intrinsic(name) && spelling_.precision() == Precision::long_double) {
    refuse_bits(call, name);
  } else if (name == "bit_cast" && arguments.size() == 1) {
    if (!stays_double(*arguments[0]) && !stays_double(destination_of(site)) &&
        is_pun(arguments[0]->getType(), call.getType()))
      refuse_bits(call, name);
  } else if (contains(std::array{"memcpy", "memmove", "memset"}, name) && arguments.size() == 3) {
    copies_.push_back(&call);
  }
}

void PunReview::visit_variable(const Site& site, const clang::VarDecl& variable) {
  const auto* list = llvm::dyn_cast_or_null<clang::InitListExpr>(variable.getInit());
  if (list == nullptr || list->getNumInits() == 0 || list->getInitializedFieldInUnion() == nullptr)
    return;
  // Zero has the same bits in every type.
  Expr::EvalResult value;
  const Expr& first = *list->getInit(0)->IgnoreParenImpCasts();
  if (llvm::isa<clang::ImplicitValueInitExpr>(first) ||
      (!first.isValueDependent() && first.EvaluateAsInt(value, context_) &&
       value.Val.getInt() == 0))
    return;
  written_.insert(list->getInitializedFieldInUnion());
  last_writes_.insert_or_assign(
      &variable, Access{nullptr, list->getInitializedFieldInUnion(), &variable, branch_of(site)});
}

void PunReview::visit_member(const Site& site, const clang::MemberExpr& member) {
  const auto* field = dyn_cast<clang::FieldDecl>(member.getMemberDecl());
  if (field == nullptr || !field->getParent()->isUnion()) return;
  const auto* base = dyn_cast<clang::DeclRefExpr>(member.getBase()->IgnoreParenImpCasts());
  const Access access{&member, field, base == nullptr ? nullptr : base->getDecl(), branch_of(site)};

  // Up through elements and fields, to what is done with it.
  Site use = site.widened();
  const auto is_part = [](const clang::Stmt* outer) {
    const auto* cast = llvm::dyn_cast_or_null<clang::CastExpr>(outer);
    return cast != nullptr ? cast->getCastKind() == clang::CK_ArrayToPointerDecay
                           : llvm::isa_and_nonnull<clang::MemberExpr, clang::ArraySubscriptExpr,
                                                   clang::ExtVectorElementExpr>(outer);
  };
  while (is_part(use.parent()))
    use.path = Site{use.owner, use.path.first(use.path.size() - 1)}.widened().path;
  const auto* cast = llvm::dyn_cast_or_null<clang::CastExpr>(use.parent());
  const bool is_read =
      (cast != nullptr && cast->getCastKind() == clang::CK_LValueToRValue) ||
      llvm::isa_and_nonnull<clang::CompoundAssignOperator, clang::CXXConstructExpr>(use.parent()) ||
      (llvm::isa_and_nonnull<clang::UnaryOperator>(use.parent()) &&
       llvm::cast<clang::UnaryOperator>(use.parent())->isIncrementDecrementOp());
  if (!is_read) {
    written_.insert(field);
    if (access.variable != nullptr) last_writes_.insert_or_assign(access.variable, access);
    return;
  }
  reads_.push_back(access);
  // A union that holds one thing or another is written and read in branches.
  const auto write = last_writes_.find(access.variable);
  if (write != last_writes_.end() && clash(*write->second.field, *field) &&
      (write->second.branch == nullptr || contains(site.path, write->second.branch)))
    refuse_bits(member, "this use of a union");
}

void PunReview::visit(const Site& site) {
  const clang::Stmt& statement = site.statement();
  addresses_.note(site);
  const auto is_byte = [&] { return llvm::cast<Expr>(statement).getType()->isCharType(); };
  if (const auto* cast = dyn_cast<clang::CastExpr>(&statement)) {
    visit_cast(site, *cast);
  } else if (const auto* as = dyn_cast<clang::AsTypeExpr>(&statement)) {
    const Expr& operand = *as->getSrcExpr();
    if (stays_double(operand) ? has_doubles(content_of(as->getType()))
                              : is_pun(operand.getType(), as->getType()))
      refuse_bits(*as, "this reinterpretation");
  } else if (const auto* member = dyn_cast<clang::MemberExpr>(&statement)) {
    visit_member(site, *member);
  } else if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(&statement)) {
    if (is_byte()) visit_element(site, *element->getBase());
  } else if (const auto* target = dyn_cast<clang::UnaryOperator>(&statement)) {
    if (target->getOpcode() == clang::UO_Deref && is_byte())
      visit_element(site, *target->getSubExpr());
  } else if (const auto* declared = dyn_cast<clang::DeclStmt>(&statement)) {
    for (const clang::Decl* each : declared->decls()) {
      if (const auto* variable = dyn_cast<clang::VarDecl>(each)) visit_variable(site, *variable);
    }
  } else if (const auto* list = dyn_cast<clang::InitListExpr>(&statement)) {
    if (site.parent() == nullptr && list->getInitializedFieldInUnion() != nullptr)
      written_.insert(list->getInitializedFieldInUnion());
  } else if (const std::string_view name = library_callee(statement); !name.empty()) {
    visit_call(site, name);
  } else if (const auto* call = dyn_cast<clang::CallExpr>(&statement)) {
    const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(call->getDirectCallee());
    if ((call->getDirectCallee() == nullptr && !call->isInstantiationDependent()) ||
        (method != nullptr && method->isVirtual()))
      unknown_calls_.push_back(call);
  }
}

void PunReview::finish() {
  check_casts();
  for (const Byte& byte : bytes_) check_byte(byte);
  for (const Expr* call : copies_) check_copy(*call);
  for (const Expr* call : unknown_calls_) check_unknown_call(*call);
  // A member that nothing writes can only hold another's bits.
  for (const Access& read : reads_) {
    if (!written_.contains(read.field) &&
        std::ranges::any_of(read.field->getParent()->fields(), [&](const clang::FieldDecl* other) {
          return written_.contains(other) && clash(*other, *read.field);
        }))
      refuse_bits(*read.member, "this use of a union");
  }
}

}  // namespace ktune::detail::frontend
