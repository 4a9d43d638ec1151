// A kernel as statements and variables. read/ makes it, plan/ decides where each part goes, and
// write/ prints it as loops over threads.
#pragma once

#include <cstdint>
#include <deque>

#include "plugins/host/loops/code.hpp"

namespace ktune::plugin::host::loops {

/// As much as the spelling of a type tells. For an array, of its elements.
enum class Sort : std::uint8_t { whole, real, pointer, unknown };

/// Where a variable is kept. While a plan is made, a variable only ever moves down this list.
enum class Home : std::uint8_t {
  fixed,       ///< A type, a constant expression or a static variable.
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

/// One declarator with the specifiers before it: `specifiers before name after initialiser`.
struct Declaration {
  Code specifiers, before, after;
  std::string name;
  Code initialiser;  ///< With its "=" or its brackets.
};

struct Variable : Declaration {
  Sort sort = Sort::unknown;
  std::size_t rank = 0;  ///< Of an array.
  bool is_type = false, is_constant = false, is_const = false, is_reference = false;
  bool is_parameter = false;
  bool is_subscript = false;  ///< It stands for an expression between square brackets.
  bool counts_rounds = false;

  // How it is used. Positions are statements' numbers.
  int begin = 0, end = 0;  ///< Its scope.
  std::vector<int> writes;
  bool escapes = false;  ///< Something may keep its address.
  bool type_is_named = false;

  Home home = Home::uniform;
  int depth = 0;  ///< How many conditions that differ between threads it is declared under.
  Slope slope = Slope::flat;
  bool is_jagged = false;    ///< It is made with % or &, so neighbours have little in common.
  bool spans_grid = false;   ///< It is made from gridDim.
  bool is_quotient = false;  ///< It is made by dividing by what may be zero.
  bool is_stored = false;

  /// The expression after "=". Empty for any other form of initialiser.
  Code value() const {
    return initialiser[0] == "=" && initialiser[1] != "{" ? initialiser.slice(1) : Code();
  }
  Code mention() { return Code(Token{name, true, this}); }
};

enum class Place : std::uint8_t {
  thread,     ///< Each thread runs all of it, inside a loop over threads.
  together,   ///< It is run once for all threads, and loops over threads are inside it.
  divergent,  ///< The same, but those loops leave out the threads that fail its condition.
};

enum class Kind : std::uint8_t {
  block,
  declaration,
  expression,
  branch,   ///< Its parts are the two arms.
  loop,     ///< Its parts are what runs before each test, the body and the step.
  choice,   ///< A switch, whose one part is its body.
  label,    ///< Of a switch.
  leave,    ///< return
  jump,     ///< break or continue
  meeting,  ///< A warp's lanes wait for each other. Then `code` runs once.
  barrier,  ///< The same for a block's threads.
};

struct Statement {
  Kind kind = Kind::block;
  Code code;  ///< Or the condition.
  Variable* variable = nullptr;
  std::vector<Statement> parts;
  bool is_constexpr = false, tests_last = false;

  int begin = 0, end = 0;
  Place place = Place::thread;
  bool stays_whole = false;  ///< It was left to the thread, so later rounds do not cut it.

  /// Whether it is, or holds, a statement of one of these kinds.
  bool has(std::initializer_list<Kind> kinds) const;
  bool waits() const { return has({Kind::meeting, Kind::barrier}); }
  /// Whether it holds a break or continue of a loop around it.
  bool jumps_out(bool in_choice = false) const;

  template <class Visit>
  void for_each(const Visit& visit) {
    visit(*this);
    for (Statement& part : parts) part.for_each(visit);
  }
  /// The expressions of this statement alone.
  Code& expressions() { return variable != nullptr ? variable->initialiser : code; }
};

struct Kernel {
  std::deque<Variable> variables;
  Code parameters;
  Statement body;

  /// Its threads share nothing, so it is given one row of them at a time.
  bool by_rows = false;
  /// It may hold a lock, or print. So it is cut only where it waits.
  bool keeps_order = false;
  /// A function that it calls without naming it may read threadIdx.
  bool hides_index = false;
  int depth = 0;  ///< Of the statement or call that is being read.

  /// Gives it a name that no other has. Refuses one too many.
  Variable& add(Declaration declaration);
};

}  // namespace ktune::plugin::host::loops
