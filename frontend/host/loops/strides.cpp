#include "frontend/host/loops/strides.hpp"

#include <set>

namespace ktune::detail::frontend::host {
namespace {

/// Whether `code`, or the first value of a variable in it, names an index.
bool comes_from(const Expression& code, std::string_view index) {
  std::set<const Variable*> seen;
  bool found = false;
  for (std::vector<const Expression*> pending{&code}; !pending.empty() && !found;) {
    const Expression& current = *pending.back();
    pending.pop_back();
    current.for_each([&](const Expression& part) {
      found |= part.op == Op::index && part.sign == index;
      if (part.variable != nullptr && seen.insert(part.variable).second)
        pending.push_back(&part.variable->initialiser);
    });
  }
  return found;
}

/// A for loop is a block that ends with its declaration and the loop proper.
void count_stride(Statement& block, Kernel& kernel) {
  if (block.kind != Kind::block || block.parts.size() < 2) return;
  Statement &declaration = block.parts.end()[-2], &loop = block.parts.back();
  Variable* index = declaration.variable;
  if (index == nullptr || loop.kind != Kind::loop || loop.tests_last ||
      loop.parts[2].parts.size() != 1 || loop.has({Kind::jump, Kind::leave, Kind::barrier})) {
    return;
  }
  Expression& step = loop.parts[2].parts[0].code;
  if (step.op != Op::assignment || step.sign != "+=" || step.operands[0].variable != index) return;
  const Expression stride = step.operands[1];
  if (index->writes.size() != 1 || index->escapes || index->is_volatile ||
      index->sort != Sort::whole || stride.sort != Sort::whole || stride.mentions(*index) ||
      !comes_from(index->initialiser, "threadIdx") || comes_from(stride, "threadIdx")) {
    return;
  }
  // Within a block, the loops that fill a tile are too short to gain.
  if (!kernel.by_rows && !comes_from(stride, "gridDim")) return;

  Variable& start = kernel.add({"start", index->type, Sort::whole, index->initialiser});
  Variable& offset = kernel.add({"offset", "::__ktune::Size", Sort::whole, {Op::constant, "0"}});
  offset.counts_rounds = true;
  Expression sum = compose(Op::binary, "($ + $)", {start.value(), offset.value()}, Sort::whole);
  sum.sign = "+";
  index->initialiser = compose(Op::conversion, "((" + index->type + ")$)", {sum}, Sort::whole);
  step = assignment(offset.place(), "+=", stride);

  Statements& before_test = loop.parts[0].parts;
  before_test.insert(before_test.begin(), declaration);
  declaration.variable = &start;
  block.parts.insert(block.parts.end() - 1, {.kind = Kind::declaration, .variable = &offset});
}

}  // namespace

void count_strides(Kernel& kernel) {
  if (kernel.keeps_order) return;
  kernel.body.for_each([&](Statement& statement) { count_stride(statement, kernel); });
}

}  // namespace ktune::detail::frontend::host
