#include "plugins/host/loops/plan/strides.hpp"

#include "plugins/host/loops/plan/traits.hpp"

namespace ktune::plugin::host::loops {
namespace {

/// Whether `code`, or the first value of a variable in it, names an index.
bool comes_from(const Code& code, std::string_view index, int before) {
  std::set<const Variable*> seen;
  for (std::vector<std::pair<const Code*, int>> pending{{&code, before}}; !pending.empty();) {
    const auto [current, position] = pending.back();
    pending.pop_back();
    if (current->mentions({index})) return true;
    for (const Token& token : current->tokens) {
      const Variable* variable = token.variable;
      if (variable != nullptr && variable->begin < position && seen.insert(variable).second)
        pending.emplace_back(&variable->initialiser, variable->begin);
    }
  }
  return false;
}

/// A for loop is a block of its declaration and the loop proper.
void count_stride(Statement& block, Kernel& kernel, const Outline& outline) {
  if (block.kind != Kind::block || block.parts.size() != 2) return;
  Variable* index = block.parts[0].variable;
  Statement& loop = block.parts[1];
  if (index == nullptr || loop.kind != Kind::loop || loop.tests_last ||
      loop.parts[2].parts.size() != 1 || loop.has({Kind::jump, Kind::leave, Kind::barrier})) {
    return;
  }
  Code& step = loop.parts[2].parts[0].code;
  const Code stride = step.slice(2), first = index->value();
  if (step.variable(0) != index || step[1] != "+=" || index->writes.size() != 1 || index->escapes ||
      index->home == Home::fixed || index->type_is_named || index->sort != Sort::whole ||
      index->specifiers.mentions({"auto", "bool"}) ||
      sort_of_value(stride, outline) != Sort::whole ||
      !comes_from(first, "threadIdx", loop.begin) || comes_from(stride, "threadIdx", loop.begin)) {
    return;
  }
  // Within a block, the loops that fill a tile are too short to gain.
  if (!kernel.by_rows && !comes_from(stride, "gridDim", loop.begin)) return;

  Variable& start = kernel.add({index->specifiers, {}, {}, "start", index->initialiser});
  Variable& offset = kernel.add({Code("unsigned long"), {}, {}, "offset", Code("= 0")});
  start.sort = offset.sort = Sort::whole;
  offset.counts_rounds = true;
  index->initialiser = "=" + start.mention() + "+" + offset.mention();
  step = offset.mention() + "+=" + stride;

  std::vector<Statement>& before_test = loop.parts[0].parts;
  before_test.insert(before_test.begin(), block.parts[0]);
  block.parts[0].variable = &start;
  block.parts.insert(block.parts.begin(), {.kind = Kind::declaration, .variable = &offset});
}

}  // namespace

void count_strides(Kernel& kernel, const Outline& outline) {
  if (kernel.keeps_order) return;
  kernel.body.for_each([&](Statement& statement) { count_stride(statement, kernel, outline); });
}

}  // namespace ktune::plugin::host::loops
