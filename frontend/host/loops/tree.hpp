// A kernel as statements, expressions and variables. The reader makes it from Clang's tree, the
// plan decides where each part goes, and the writer prints it as loops over threads.
#pragma once

#include <algorithm>
#include <deque>
#include <stdexcept>
#include <string>
#include <vector>

#include "frontend/host/effects.hpp"

namespace ktune::detail::frontend::host {

/// Says why a kernel cannot be split into loops. It then runs as it is written.
class Refusal : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// One level of a recursion whose depth the source decides. It refuses before the stack could fail.
class Nesting {
 public:
  explicit Nesting(int& depth);
  Nesting(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  int& depth_;
};

/// The kind of a type. `whole` is an integer of up to 64 bits that is no bool or enumeration.
enum class Sort : std::uint8_t { whole, real, pointer, scalar, object, array };

/// Where a variable is kept. While a plan is made, a variable only ever moves down this list.
enum class Home : std::uint8_t {
  uniform,     ///< The same in all threads, so there is one.
  recomputed,  ///< Follows from the thread's index, so each loop works it out again.
  varying,     ///< Each thread has its own: in an array, if it outlives its loop.
  nested,      ///< Belongs to a statement that a thread runs on its own.
};

/// How an integer changes from one threadIdx.x to the next.
enum class Slope : std::uint8_t {
  flat,
  unit,    ///< It rises by one, unless it wraps around.
  mostly,  ///< It does so in stretches, as a clamped index does.
  other,
};

enum class Op : std::uint8_t {
  absent,
  constant,
  // These name an object, which is then used as the expression's `use` says:
  variable,
  index,      ///< threadIdx or its kin, by `sign`.
  global,     ///< Any variable that is not automatic.
  memory,     ///< What a pointer leads to, with a subscript if there is a second operand.
  temporary,  ///< It ends with its statement.
  // These name an object inside that of the first operand:
  part,
  element,
  // The others:
  load,
  conversion,  ///< Of an integer to another, or to a real.
  binary,
  assignment,  ///< Also ++ and --.
  conditional,
  extreme,  ///< min or max of integers.
  call,
  other,
};

struct Variable;

struct Expression {
  static constexpr char hole = '\1';

  Op op = Op::absent;
  std::string form;  ///< Its C++, with a hole for each operand in turn. It needs no parentheses.
  std::vector<Expression> operands;
  Sort sort = Sort::scalar;
  bool is_place = false;  ///< It names an object, and is no value.
  Effects effects = 0;    ///< Without those of its operands and its `use`.
  Use use;
  std::string sign;   ///< Of an operator.
  char axis = 0;      ///< Of an index, unless all of it is meant.
  unsigned bits = 0;  ///< Of an integer.
  Variable* variable = nullptr;
  std::string type;           ///< Its name, where a variable may have to keep it.
  bool is_immutable = false;  ///< Of a global.

  bool empty() const { return op == Op::absent; }
  /// What it loads, or else itself.
  const Expression& bare() const { return op == Op::load ? operands[0] : *this; }

  template <class Test>
  bool any(const Test& test) const {
    return test(*this) ||
           std::ranges::any_of(operands, [&](const Expression& each) { return each.any(test); });
  }
  template <class Visit>
  void for_each(const Visit& visit) const {
    visit(*this);
    for (const Expression& each : operands) each.for_each(visit);
  }
  bool has(Effects wanted) const {
    return any([&](const Expression& each) { return (each.effects & wanted) != 0; });
  }
  bool mentions(const Variable& wanted) const {
    return any([&](const Expression& each) { return each.variable == &wanted; });
  }
};

/// A value whose `form` has "$" for each operand, and is ktune's own text.
Expression compose(Op op, std::string form, std::vector<Expression> operands = {},
                   Sort sort = Sort::scalar);
Expression negation(Expression condition);
Expression assignment(Expression target, const std::string& sign, Expression value);
/// The place, used so.
Expression used_as(Expression place, Use use);

struct Variable {
  std::string name, type;  ///< The type is one name, with no const.
  Sort sort = Sort::scalar;
  Expression initialiser;
  std::size_t rank = 0;    ///< Of an array.
  unsigned alignment = 0;  ///< If it is more than its type's.
  std::size_t size = 0;    ///< Known if it has such an alignment.
  bool is_const = false, is_volatile = false;
  bool is_parameter = false;
  bool knows_address = false;  ///< It may point into itself, so no two threads can share it.
  bool counts_rounds = false;

  // How it is used. Positions are statements' numbers.
  int begin = 0, end = 0;  ///< Its scope.
  std::vector<int> writes;
  bool escapes = false;  ///< Something may keep its address, or takes an array of it whole.

  Home home = Home::uniform;
  int depth = 0;  ///< How many conditions that differ between threads it is declared under.
  Slope slope = Slope::flat;
  bool is_jagged = false;    ///< It is made with % or &, so neighbours have little in common.
  bool spans_grid = false;   ///< It is made from gridDim.
  bool is_quotient = false;  ///< Working it out may fault.
  bool is_stored = false;

  Expression place(Use use = {});
  Expression value();
};

enum class Runs : std::uint8_t {
  by_thread,  ///< Each thread runs all of it, inside a loop over threads.
  together,   ///< It is run once for all threads, and loops over threads are inside it.
  divergent,  ///< The same, but those loops leave out the threads that fail its condition.
};

enum class Kind : std::uint8_t {
  block,
  declaration,
  expression,
  branch,    ///< Its parts are the two arms.
  loop,      ///< Its parts are what runs before each test, the body and the step.
  choice,    ///< A switch, whose one part is its body.
  label,     ///< Of a switch.
  leave,     ///< return
  jump,      ///< break or continue, as `text` says
  storage,   ///< `text` declares something that all threads have in common.
  lockstep,  ///< The lanes that come here wait for each other.
  meeting,   ///< The same, but lanes in another branch may be meant too. Then `text` runs once.
  barrier,   ///< The same for a block's threads.
};

struct Statement {
  Kind kind = Kind::block;
  Expression code;   ///< Or the condition.
  std::string text;  ///< For a condition, how the source spells it.
  Variable* variable = nullptr;
  std::vector<Statement> parts;
  bool tests_last = false;    ///< Of a loop.
  bool follows_load = false;  ///< Of a lockstep.

  int begin = 0, end = 0;
  Runs runs = Runs::by_thread;
  bool stays_whole = false;  ///< It was left to the thread, so later rounds do not cut it.

  /// Whether it is, or holds, a statement of one of these kinds.
  bool has(std::initializer_list<Kind> kinds) const;
  bool waits() const { return has({Kind::lockstep, Kind::meeting, Kind::barrier}); }
  /// Whether it holds a break or continue of a loop around it.
  bool jumps_out(bool in_choice = false) const;

  template <class Visit>
  void for_each(const Visit& visit) {
    visit(*this);
    for (Statement& part : parts) part.for_each(visit);
  }
  /// The expression of this statement alone.
  Expression& expression() { return variable != nullptr ? variable->initialiser : code; }
};
using Statements = std::vector<Statement>;

struct Kernel {
  std::deque<Variable> variables;
  std::string parameters;
  std::string statics;  ///< The declarations of its shared and static variables.
  Statement body;

  /// Its threads share nothing, so it is given one row of them at a time.
  bool by_rows = false;
  /// It may hold a lock, or print. So it is cut only where it waits.
  bool keeps_order = false;

  /// Gives it a name that no other has. Refuses one too many.
  Variable& add(Variable variable);
};

}  // namespace ktune::detail::frontend::host
