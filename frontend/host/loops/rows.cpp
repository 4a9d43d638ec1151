#include "frontend/host/loops/rows.hpp"

namespace ktune::detail::frontend::host {
namespace {

/// Without the conversions that keep 32 bits.
const Expression& unconverted(const Expression& code) {
  return code.op == Op::conversion && code.bits >= 32 ? unconverted(code.operands[0]) : code.bare();
}

bool is_x_of(const Expression& code, std::string_view index) {
  const Expression& named = unconverted(code);
  return named.op == Op::index && named.sign == index && named.axis == 'x';
}

bool is_first_of_block(const Expression& code) {
  if (code.op != Op::binary || code.sign != "*") return false;
  const Expression &left = code.operands[0], &right = code.operands[1];
  return (is_x_of(left, "blockIdx") && is_x_of(right, "blockDim")) ||
         (is_x_of(left, "blockDim") && is_x_of(right, "blockIdx"));
}

}  // namespace

bool sees_only_grid_x(const Expression& code) {
  if ((code.effects & (effect::reads_thread | effect::reads_block | effect::stops)) != 0)
    return false;
  if (code.op == Op::index) {
    const bool may_be_x = code.axis == 0 || code.axis == 'x';
    return !may_be_x || (code.sign != "threadIdx" && code.sign != "blockIdx");
  }
  if (code.op == Op::binary && code.sign == "+") {
    const Expression &left = code.operands[0], &right = code.operands[1];
    if ((is_first_of_block(left) && is_x_of(right, "threadIdx")) ||
        (is_x_of(left, "threadIdx") && is_first_of_block(right)))
      return true;
  }
  return std::ranges::all_of(code.operands, sees_only_grid_x);
}

}  // namespace ktune::detail::frontend::host
