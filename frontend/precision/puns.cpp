#include "frontend/precision/puns.hpp"

#include <fmt/core.h>

#include <bit>

#include "base/text.hpp"
#include "frontend/precision/format.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::Expr;
using llvm::dyn_cast;

/// What a type is made of.
enum class Content : std::uint8_t {
  bytes,    ///< void, char, or not known.
  doubles,  ///< Only those that are converted.
  others,
  both,
};

bool has_doubles(Content content) {
  return content == Content::doubles || content == Content::both;
}

Content content_of(clang::QualType type) {
  if (type.isNull() || type->isDependentType()) return Content::bytes;
  if (stays_double(type)) return Content::others;
  if (const clang::ArrayType* array = type->getAsArrayTypeUnsafe())
    return content_of(array->getElementType());
  if (const auto* lanes = type->getAs<clang::VectorType>())
    return content_of(lanes->getElementType()) == Content::doubles ? Content::doubles
                                                                   : Content::others;
  if (const auto* complex = type->getAs<clang::ComplexType>())
    return content_of(complex->getElementType());
  if (type->isSpecificBuiltinType(clang::BuiltinType::Double)) return Content::doubles;
  if (type->isIncompleteType() || type->isCharType() || type->isStdByteType())
    return Content::bytes;
  const clang::RecordDecl* record = type->getAsRecordDecl();
  if (record == nullptr) return Content::others;
  std::set<Content> parts;
  for (const clang::FieldDecl* field : record->fields()) parts.insert(content_of(field->getType()));
  if (const auto* derived = dyn_cast<clang::CXXRecordDecl>(record)) {
    for (const clang::CXXBaseSpecifier& base : derived->bases())
      parts.insert(content_of(base.getType()));
  }
  if (parts.size() < 2) return parts.empty() ? Content::bytes : *parts.begin();
  return std::ranges::any_of(parts, has_doubles) ? Content::both : Content::others;
}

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

/// The memory that a pointer leads to.
struct View {
  clang::QualType type;  ///< The first on the way back to its source that is not just bytes.
  const Expr* offset = nullptr;  ///< What was added to it in bytes.
  /// Dynamic shared memory has no type of its own, whatever it is declared as.
  bool is_untyped = false;
};

View view_of(const Expr& pointer) {
  View view;
  const Expr* at = &pointer;
  for (int steps = 0; at != nullptr && steps < 64; ++steps) {
    at = at->IgnoreParens();
    const clang::QualType type = at->getType();
    if (!type->isPointerType() && !type->isArrayType()) break;
    const bool is_bytes = content_of(view.type) == Content::bytes;
    if (is_bytes) view.type = type->isArrayType() ? type : type->getPointeeType();
    if (const auto* cast = dyn_cast<clang::CastExpr>(at)) {
      at = cast->getSubExpr();
    } else if (const auto* sum = dyn_cast<clang::BinaryOperator>(at);
               sum != nullptr && sum->isAdditiveOp()) {
      if (content_of(view.type) == Content::bytes) view.offset = sum->getRHS();
      at = sum->getLHS();
    } else if (const auto* address = dyn_cast<clang::UnaryOperator>(at);
               address != nullptr && address->getOpcode() == clang::UO_AddrOf) {
      const Expr* target = address->getSubExpr()->IgnoreParens();
      // A lane of a dbl2 is declared as a double.
      if (is_bytes && stays_double(*target) && !stays_double(view.type)) return {};
      const auto* element = dyn_cast<clang::ArraySubscriptExpr>(target);
      if (element != nullptr && content_of(view.type) == Content::bytes)
        view.offset = element->getIdx();
      at = element == nullptr ? nullptr : element->getBase();
    } else {
      const auto* use = dyn_cast<clang::DeclRefExpr>(at);
      const auto* variable = use == nullptr ? nullptr : dyn_cast<clang::VarDecl>(use->getDecl());
      if (variable == nullptr) break;
      view.is_untyped =
          variable->hasAttr<clang::CUDASharedAttr>() && variable->hasExternalStorage();
      at = variable->isLocalVarDecl() && type->isPointerType() ? variable->getInit() : nullptr;
    }
  }
  return view;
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

void PunReview::check_size(const Expr& size) {
  const auto is_size = [](const clang::Stmt& part) {
    return llvm::isa<clang::UnaryExprOrTypeTraitExpr>(part);
  };
  if (has_part(&size, is_size) || !counts_eights(size)) return;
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
  if (!to->isPointerType() ||
      (kind != clang::CK_BitCast && (kind != clang::CK_NoOp || written == nullptr)))
    return;
  const View view = view_of(operand);
  const clang::Stmt* parent = site.widened().parent();
  const bool is_read_at_once =
      llvm::isa_and_nonnull<clang::UnaryOperator, clang::ArraySubscriptExpr>(parent) &&
      has_doubles(content_of(view.type));
  if (is_pun(view.type, to->getPointeeType()) && (!view.is_untyped || is_read_at_once))
    refuse_bits(cast, "this cast");
  if (!has_doubles(content_of(to->getPointeeType()))) return;
  // An offset into raw memory may skip anything, but one into doubles skips doubles.
  if (view.offset != nullptr && has_doubles(content_of(view.type))) check_size(*view.offset);
  const Expr& source = *operand.IgnoreParenCasts();
  if (library_callee(source).ends_with("malloc") && !arguments_of(source).empty())
    check_size(*arguments_of(source).back());
}

/// One byte of a double. A loop over all that sizeof counts is right in any precision.
void PunReview::visit_element(const Site& site, const Expr& pointer) {
  const View view = view_of(pointer);
  const auto* address = llvm::dyn_cast_or_null<clang::UnaryOperator>(site.widened().parent());
  if (content_of(view.type) == Content::doubles && !view.is_untyped &&
      (address == nullptr || address->getOpcode() != clang::UO_AddrOf) &&
      !has_part(site.path.front(), is_size_of_doubles))
    refuse_bits(site.statement(), "this use of a byte");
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
    const View to = view_of(*arguments[0]), from = view_of(*arguments[1]);
    if (!to.is_untyped && !from.is_untyped && is_pun(to.type, from.type)) {
      refuse_bits(call, fmt::format("this {}", name));
    } else if (has_doubles(content_of(to.type)) || has_doubles(content_of(from.type))) {
      check_size(*arguments[2]);
    }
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
  }
}

void PunReview::finish() {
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
