// Operators. Those of vectors and halves are the library's overloads.

#include <fmt/core.h>

#include "frontend/opencl/translator.hpp"

namespace ktune::detail::frontend::opencl {
namespace {

/// The operation of "a + b" and of "a += b".
clang::BinaryOperatorKind operation_of(const clang::BinaryOperator& binary) {
  return binary.isCompoundAssignmentOp()
             ? clang::BinaryOperator::getOpForCompoundAssignment(binary.getOpcode())
             : binary.getOpcode();
}

/// The type that it computes in.
clang::QualType computed_type(const clang::BinaryOperator& binary) {
  const auto* compound = llvm::dyn_cast<clang::CompoundAssignOperator>(&binary);
  return compound != nullptr ? compound->getComputationResultType() : binary.getType();
}

}  // namespace

std::string Translator::unary(const clang::UnaryOperator& operation) {
  const Expr& operand = *operation.getSubExpr();
  const std::string sign = clang::UnaryOperator::getOpcodeStr(operation.getOpcode()).str();
  if (operation.getOpcode() == clang::UO_Extension) return enclosed(operand);
  if (operation.getOpcode() == clang::UO_Real || operation.getOpcode() == clang::UO_Imag)
    refuse(sign);
  if (!operation.isIncrementDecrementOp()) return sign + enclosed(operand);
  if (operand.getType()->isBooleanType()) {
    return fmt::format("{}({}, {}, {})", library("step_bool"), assignable(operand),
                       operation.isIncrementOp() ? 1 : -1, operation.isPostfix());
  }
  return operation.isPostfix() ? assignable(operand) + sign : sign + assignable(operand);
}

std::string Translator::binary(const clang::BinaryOperator& operation) {
  if (operation.isAssignmentOp()) return assignment(operation);
  if (std::optional<std::string> text = long_sum(operation)) return std::move(*text);
  if (const clang::BinaryOperator* product = product_to_fuse(operation))
    return fused(operation, *product);
  const Expr& left = *operation.getLHS();
  const Expr& right = *operation.getRHS();
  const auto print = [&] {
    // GNU C moves a pointer to void by bytes.
    const bool moves_bytes = operation.isAdditiveOp() && left.getType()->isVoidPointerType();
    std::string text = moves_bytes ? "(char*)" + enclosed(left) : expression(left);
    text += ' ' + operation.getOpcodeStr().str() + ' ';
    text += moves_bytes && right.getType()->isPointerType() ? "(char*)" + enclosed(right)
                                                            : right_operand(operation);
    if (moves_bytes) return fmt::format("(({})({}))", value_type(operation.getType()), text);
    // Clang warns of an overloaded shift beside a comparison.
    return operation.isShiftOp() && is_class(left.getType()) ? '(' + text + ')' : text;
  };
  const bool is_ordered =
      operation.isCommaOp() || (operation.isLogicalOp() && !operation.getType()->isVectorType());
  return is_ordered ? print() : in_order({&left, &right}, Effects::of_calls, print);
}

// In OpenCL C a shift takes its count modulo the width, and an integer division by zero does not
// trap. The operators of vectors see to both.
std::string Translator::right_operand(const clang::BinaryOperator& operation) {
  const Expr& right = *operation.getRHS();
  const QualType type = computed_type(operation);
  const clang::BinaryOperatorKind kind = operation_of(operation);
  const bool shifts = kind == clang::BO_Shl || kind == clang::BO_Shr;
  if (!type->isIntegerType() || (!shifts && kind != clang::BO_Div && kind != clang::BO_Rem))
    return expression(right);
  Expr::EvalResult known;
  const bool is_known = right.EvaluateAsInt(known, context_);
  if (shifts) {
    const std::uint64_t mask = context_.getTypeSize(type) - 1;
    return is_known ? std::to_string(known.Val.getInt().getZExtValue() & mask)
                    : fmt::format("({} & {})", enclosed(right), mask);
  }
  return is_known && !known.Val.getInt().isZero() ? expression(right)
                                                  : library("divisor") + '(' + exact(right) + ')';
}

std::string Translator::assignment(const clang::BinaryOperator& operation) {
  const Expr& left = *operation.getLHS();
  const QualType type = left.getType();
  const std::string target = assignable(left);
  if (const clang::BinaryOperator* product = product_to_fuse(operation))
    return target + " = " + fused(operation, *product);
  if (type->isRecordType() && type.isVolatileQualified())
    return fmt::format("{}({}, {})", library("store_volatile"), target,
                       expression(*operation.getRHS()));
  if (operation.isCompoundAssignmentOp() && type->isVoidPointerType())
    refuse("this assignment to a pointer to void");
  return fmt::format("{} {} {}", target, operation.getOpcodeStr().str(), right_operand(operation));
}

std::string Translator::conditional(const clang::AbstractConditionalOperator& choice) {
  std::string first;
  if (const auto* shortened = llvm::dyn_cast<clang::BinaryConditionalOperator>(&choice)) {
    const Expr& common = *shortened->getCommon();
    const std::string name = temporary(value_type(common.getType()));
    first = fmt::format("{} = {}, ", name, expression(common));
    evaluated_[shortened->getOpaqueValue()] = name;
  }
  const Expr& test = *choice.getCond();
  const Expr& yes = *choice.getTrueExpr();
  const Expr& no = *choice.getFalseExpr();
  const auto print = [&] {
    // Braces evaluate from left to right.
    const std::array texts{expression(test), expression(yes), expression(no)};
    if (test.getType()->isVectorType())
      return fmt::format("{}({}, ({}), {})", library("select"), texts[2], texts[1], texts[0]);
    return fmt::format("{} ? {} : {}", texts[0], texts[1], texts[2]);
  };
  const std::string text =
      test.getType()->isVectorType() ? in_order({&test, &yes, &no}, Effects::any, print) : print();
  return first.empty() ? text : '(' + first + text + ')';
}

// OpenCL C may fuse a product with a sum only within one expression, and the back ends' compilers
// would do so anywhere. So they are told to fuse nothing, and what may be fused is printed as such.
// As in Clang, a product on the left is preferred.
const clang::BinaryOperator* Translator::product_to_fuse(const clang::BinaryOperator& sum) const {
  const QualType lane = lane_of(computed_type(sum));
  const clang::FPOptions options = sum.getFPFeaturesInEffect(context_.getLangOpts());
  if (is_constant_ || !clang::BinaryOperator::isAdditiveOp(operation_of(sum)) ||
      !(lane->isSpecificBuiltinType(clang::BuiltinType::Float) ||
        lane->isSpecificBuiltinType(clang::BuiltinType::Double)) ||
      !(options.allowFPContractWithinStatement() || options.allowFPContractAcrossStatement()))
    return nullptr;
  // The object of "+=" is printed twice.
  if (sum.isAssignmentOp() && effects_.of(*sum.getLHS()) != 0) return nullptr;
  for (const Expr* operand : {sum.getLHS(), sum.getRHS()}) {
    const auto* product = llvm::dyn_cast<clang::BinaryOperator>(operand->IgnoreParens());
    if (product != nullptr && product->getOpcode() == clang::BO_Mul &&
        !product->isEvaluatable(context_))
      return product;
  }
  return nullptr;
}

std::string Translator::fused(const clang::BinaryOperator& sum,
                              const clang::BinaryOperator& product) {
  const QualType type = computed_type(sum);
  const bool is_left = sum.getLHS()->IgnoreParens() == &product;
  const Expr* addend = is_left ? sum.getRHS() : sum.getLHS();
  std::vector<const Expr*> operands{product.getLHS(), product.getRHS()};
  // The object of "+=" is read last.
  operands.insert(is_left || sum.isAssignmentOp() ? operands.end() : operands.begin(), addend);
  const auto argument = [&](const Expr& operand, bool is_negated) {
    const std::string text = context_.hasSameUnqualifiedType(operand.getType(), type)
                                 ? exact(operand)
                                 : cast_to(type, operand);
    return is_negated ? "-(" + text + ')' : text;
  };
  const bool subtracts = operation_of(sum) == clang::BO_Sub;
  return in_order(operands, Effects::of_calls, [&] {
    const std::array texts{argument(*product.getLHS(), subtracts && !is_left),
                           argument(*product.getRHS(), false),
                           argument(*addend, subtracts && is_left)};
    return fmt::format("{}({}, {}, {})", library(type->isVectorType() ? "mad" : "fused"), texts[0],
                       texts[1], texts[2]);
  });
}

// Each fused term nests the sum before it in a call, and compilers take only so many brackets. So
// a long sum is computed a stretch at a time. Returns nothing for any other operation.
std::optional<std::string> Translator::long_sum(const clang::BinaryOperator& sum) {
  constexpr std::size_t stretch = 32;
  if (is_constant_ || !lane_of(sum.getType())->isRealFloatingType()) return std::nullopt;
  std::vector<const clang::BinaryOperator*> partial_sums;
  for (const clang::BinaryOperator* part = &sum;
       part != nullptr && part->isAdditiveOp() && !evaluated_.contains(part);
       part = llvm::dyn_cast<clang::BinaryOperator>(part->getLHS()))
    partial_sums.push_back(part);
  if (partial_sums.size() <= stretch) return std::nullopt;
  const std::string name = temporary(value_type(sum.getType()));
  std::string steps;
  for (std::size_t i = (partial_sums.size() - 1) / stretch * stretch; i > 0; i -= stretch) {
    steps += fmt::format("{} = {}, ", name, expression(*partial_sums[i]));
    evaluated_[partial_sums[i]] = name;
  }
  steps += expression(sum);
  for (const clang::BinaryOperator* part : partial_sums) evaluated_.erase(part);
  return '(' + steps + ')';
}

}  // namespace ktune::detail::frontend::opencl
