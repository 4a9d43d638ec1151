// Constants, initializers and literals.

#include <fmt/core.h>

#include "base/text.hpp"
#include "frontend/opencl/translator.hpp"

namespace ktune::detail::frontend::opencl {

std::optional<std::string> Translator::folded(const Expr& expression) {
  Expr::EvalResult result;
  if (!expression.getType()->isRealType() || !expression.isPRValue() ||
      !expression.EvaluateAsRValue(result, context_) || result.HasSideEffects)
    return std::nullopt;
  if (result.Val.isInt()) return integer(result.Val.getInt(), expression.getType());
  if (result.Val.isFloat()) return real(result.Val.getFloat(), expression.getType());
  return std::nullopt;
}

// What is narrower than an int is printed as one.
std::string Translator::integer(const llvm::APSInt& value, QualType type) const {
  const std::uint64_t width = context_.getTypeSize(type);
  if (width > 64) refuse("an integer of more than 64 bits");
  const std::string suffix =
      std::string(width >= 32 && value.isUnsigned() ? "U" : "") + (width == 64 ? "L" : "");
  if (!value.isNegative()) return std::to_string(value.getZExtValue()) + suffix;
  if (width >= 32 && value.isMinSignedValue())
    return fmt::format("({}{} - 1)", value.getSExtValue() + 1, suffix);
  return fmt::format("({}{})", value.getSExtValue(), suffix);
}

std::string Translator::real(llvm::APFloat value, QualType type) {
  if (value.isNegative()) return "(-" + real(-value, type) + ')';
  const std::string name = value_type(type);
  const bool is_long = context_.getTypeSize(type) > 64;
  if (is_long && value.isFinite()) {
    std::array<char, 64> digits{};
    value.convertToHexString(digits.data(), 0, false, llvm::APFloat::rmNearestTiesToEven);
    return std::string(digits.data()) + 'L';
  }
  const bool is_float = context_.getTypeSize(type) <= 32;
  bool is_rounded = false;
  value.convert(is_float ? llvm::APFloat::IEEEsingle() : llvm::APFloat::IEEEdouble(),
                llvm::APFloat::rmNearestTiesToEven, &is_rounded);
  std::string text;
  if (value.isFinite()) {
    text = is_float ? fmt::format("{}", value.convertToFloat())
                    : fmt::format("{}", value.convertToDouble());
    if (text.find_first_of(".e") == std::string::npos) text += ".0";
    if (is_float) text += 'f';
  } else {
    text = fmt::format("{}<{}>({:#x}U{})", library("bit_cast"), is_float ? "float" : "double",
                       value.bitcastToAPInt().getZExtValue(), is_float ? "" : "L");
  }
  return is_long || type->isHalfType() ? fmt::format("(({}){})", name, text) : text;
}

// Clang has put each item in its place, whatever designators and braces the source has.
std::string Translator::initializer(const Expr& value) {
  const QualType type = value.getType();
  std::vector<std::string> items;
  if (type->isArrayType()) {
    const Expr* bare = value.IgnoreParens();
    if (const auto* literal = llvm::dyn_cast<clang::CompoundLiteralExpr>(bare))
      return initializer(*literal->getInitializer());
    // C++ would want room for the final zero.
    if (const auto* text = llvm::dyn_cast<clang::StringLiteral>(bare)) {
      const QualType element = context_.getBaseElementType(type);
      const std::uint64_t room =
          context_.getConstantArrayElementCount(context_.getAsConstantArrayType(type));
      for (unsigned i = 0; i < text->getLength() && i < room; ++i)
        items.push_back(integer(context_.MakeIntValue(text->getCodeUnit(i), element), element));
      return '{' + join(items) + '}';
    }
  }
  const auto* list = llvm::dyn_cast<clang::InitListExpr>(&value);
  if (list == nullptr) return expression(value);
  if (type->isVectorType()) return vector_literal(*list);
  if (type->isRecordType()) return record_value(*list);
  if (list->getNumInits() == 1 && (!type->isArrayType() || list->isStringLiteralInit()))
    return item(list->getInit(0));
  for (const Expr* each : list->inits()) items.push_back(item(each));
  return '{' + join(items) + '}';
}

// Between braces C++ converts nothing to a narrower type.
std::string Translator::item(const Expr* value) {
  if (value == nullptr || llvm::isa<clang::ImplicitValueInitExpr>(value)) return "{}";
  if (!value->getType()->isRealType() || llvm::isa<clang::InitListExpr>(value))
    return initializer(*value);
  if (std::optional<std::string> constant = folded(*value)) return std::move(*constant);
  return exact(*value);
}

std::string Translator::record_value(const clang::InitListExpr& list) {
  // C++17 can initialize only the first member of a union.
  const clang::FieldDecl* member = list.getInitializedFieldInUnion();
  if (member != nullptr && member->getFieldIndex() != 0 && list.getNumInits() == 1) {
    if (is_constant_) refuse("a constant union that is given another member than its first");
    if (member->isBitField()) refuse("a designator of a union's bit-field");
    const std::string type = value_type(list.getType());
    return fmt::format("{}<{}>({})", library("union_with"), type,
                       whole_value(*list.getInit(0), member->getType()));
  }
  std::vector<std::string> items;
  for (const Expr* each : list.inits()) items.push_back(item(each));
  return '{' + join(items) + '}';
}

std::string Translator::vector_literal(const clang::InitListExpr& list) {
  const std::string type = value_type(list.getType());
  std::vector<const Expr*> parts;
  for (const Expr* part : list.inits()) {
    if (!llvm::isa<clang::ImplicitValueInitExpr>(part)) parts.push_back(part);
  }
  return in_order(parts, Effects::any, [&] {
    std::vector<std::string> texts;
    unsigned lanes = 0;
    for (const Expr* part : parts) {
      texts.push_back(expression(*part));
      lanes += lanes_of(part->getType());
    }
    for (; lanes < lanes_of(list.getType()); ++lanes) texts.emplace_back("0");
    return texts.size() == 1 ? '(' + texts.front() + ')' : type + '(' + join(texts) + ')';
  });
}

/// A type that can be assigned: an array is put in a structure.
std::string Translator::boxed_type(QualType type) {
  return type->isArrayType() ? fmt::format("{}<{}>", library("Box"), type_name(writable(type)))
                             : value_type(type);
}

/// An initializer as a value of its boxed type.
std::string Translator::whole_value(const Expr& value, QualType type) {
  if (type->isArrayType()) return boxed_type(type) + '{' + item(&value) + '}';
  const std::string text = item(&value);
  if (text.starts_with('{'))
    return fmt::format("{}<{}>{}", library("Same"), value_type(type), text);
  return type->isRealType() ? fmt::format("({})({})", value_type(type), text) : text;
}

// In C it is an object that lasts as long as its block.
std::string Translator::compound_literal(const clang::CompoundLiteralExpr& literal) {
  const QualType type = literal.getType();
  std::string value = whole_value(*literal.getInitializer(), type);
  if (type->isVectorType()) return value;
  if (is_constant_) refuse("the address of a compound literal in a constant");
  return fmt::format("({} = {}){}", temporary(boxed_type(type)), value,
                     type->isArrayType() ? ".array" : "");
}

}  // namespace ktune::detail::frontend::opencl
