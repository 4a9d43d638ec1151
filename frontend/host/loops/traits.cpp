#include "frontend/host/loops/traits.hpp"

namespace ktune::detail::frontend::host {
namespace {

/// `subscripts` is how many follow the expression.
void note_variables(const Expression& code, int position, std::size_t subscripts = 0) {
  if (Variable* variable = code.variable) {
    if ((code.use.writes || code.use.keeps) && !variable->is_const)
      variable->writes.push_back(position);
    variable->escapes |= code.use.keeps || subscripts < variable->rank;
  }
  if ((code.op == Op::index && code.use.keeps) || (code.effects & effect::keeps_index) != 0)
    throw Refusal("it keeps the address of threadIdx or its kin");
  for (const Expression& operand : code.operands) {
    const bool is_subscripted = code.op == Op::element && &operand == code.operands.data();
    note_variables(operand, position, is_subscripted ? subscripts + 1 : 0);
  }
}

void end_scope(const Statement& block, const Statement& last) {
  for (const Statement& part : block.parts) {
    if (part.variable != nullptr) part.variable->end = last.end;
  }
}

void note_statement(Statement& statement, int& count) {
  statement.begin = count++;
  if (statement.variable != nullptr) statement.variable->begin = statement.begin;
  note_variables(statement.expression(), statement.begin);
  for (Statement& part : statement.parts) note_statement(part, count);
  statement.end = count;
  end_scope(statement, statement);
  if (statement.kind != Kind::loop) return;
  // What comes before a loop's test is seen by its body and its step.
  end_scope(statement.parts[0], statement);
}

}  // namespace

Traits::Traits(const Expression& code) {
  code.for_each([&](const Expression& part) { note(part); });
}

void Traits::note(const Expression& part) {
  effects |= part.effects;
  // A function that reads threadIdx by itself is given it only inside a loop over threads.
  if ((part.effects & effect::reads_thread) != 0 || part.use.writes) effects |= effect::acts;
  const bool is_memory = part.op == Op::memory || (part.op == Op::global && !part.is_immutable) ||
                         (part.op == Op::call && part.is_place);
  if (is_memory && part.use.reads) effects |= effect::loads;
  is_jagged |= part.op == Op::binary && (part.sign == "%" || part.sign == "&" || part.sign == "^");
  if (part.op == Op::index) {
    spans_grid |= part.sign == "gridDim";
    by_x |= part.sign == "threadIdx" && (part.axis == 0 || part.axis == 'x');
    by_row |= part.sign == "threadIdx" && part.axis != 'x';
  }
  const Variable* variable = part.variable;
  if (variable == nullptr) return;
  varies |= variable->home >= Home::varying;
  if (variable->home == Home::recomputed) {
    by_x |= variable->slope != Slope::flat;
    by_row = true;
    names_quotient |= variable->is_quotient;
  }
  is_jagged |= variable->is_jagged;
  spans_grid |= variable->spans_grid;
}

bool is_stable(const Variable& variable, int begin, int end) {
  return std::ranges::none_of(variable.writes,
                              [&](int write) { return write >= begin && write < end; });
}

bool is_stable(const Expression& code, int begin, int end) {
  return !code.any([&](const Expression& part) {
    return part.variable != nullptr && !is_stable(*part.variable, begin, end);
  });
}

void note_uses(Statement& body) {
  body.for_each([](const Statement& statement) {
    if (statement.variable != nullptr) statement.variable->writes.clear();
  });
  int count = 0;
  note_statement(body, count);
}

}  // namespace ktune::detail::frontend::host
