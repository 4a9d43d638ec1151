#pragma once

#include <memory>

#include "frontend/flow/flow.hpp"
#include "frontend/tree.hpp"

namespace ktune::detail::frontend {

/// What an expression gives. For an lvalue, that is its address.
struct Symbolic {
  Polynomial number;  ///< For a pointer, the offset in bytes.
  std::vector<std::pair<std::string_view, Symbolic>> fields;  ///< Those that are known apart.
  Guards if_true;
  Guards if_false;
  // A pointer into memory:
  std::vector<int> objects;
  std::string_view member;
  std::vector<Subscript> subscripts;
  // A pointer to a variable of the thread's own:
  const void* slot = nullptr;
  std::vector<std::string_view> path;
  bool is_element = false;  ///< Of an array, whose elements are not told apart.

  friend bool operator==(const Symbolic&, const Symbolic&) = default;
};

/// Runs a kernel on symbolic values. Each loop's body is run once, and both branches of an `if`.
class Interpreter {
 public:
  Interpreter(const Parsed& parsed, Flow& flow);
  void run(const clang::FunctionDecl& kernel);

 private:
  using Expr = clang::Expr;
  using Stmt = clang::Stmt;
  using Operator = clang::BinaryOperatorKind;

  struct State {
    /// The thread's own variables and temporaries, by their declarations or expressions.
    std::map<const void*, std::shared_ptr<const Symbolic>> slots;
    Guards guards;
    bool is_reached = true;
  };
  /// A loop or a switch.
  struct Exits {
    State entry;
    bool is_loop = true;
    bool is_endless = false;  ///< Only a break or a return ends it.
    State broken{.is_reached = false};
    State continued{.is_reached = false};
  };
  struct Frame {
    const clang::FunctionDecl* function = nullptr;
    Symbolic self;
    State returned{.is_reached = false};
    std::vector<const void*> slots;
    std::deque<Exits> exits;
    std::map<const clang::LabelDecl*, State> jumps;
  };
  /// How a loop changes a variable.
  struct Change {
    int count = 0;
    const Expr* update = nullptr;  ///< If it is assigned on every trip.
  };
  using Changes = std::map<const void*, Change>;
  struct Call {
    const Expr& site;
    const clang::FunctionDecl* callee = nullptr;
    const Expr* object = nullptr;
    Symbolic self;  ///< The object's address.
    std::vector<const Expr*> written;
    std::vector<Symbolic> arguments;
  };

  // conditions.cpp
  int add_guard(Guard guard);
  Guards below_zero(const Polynomial& difference, bool is_equality = false, int depth = 0);
  Symbolic compare(Operator kind, const Symbolic& a, const Symbolic& b, bool is_whole);
  Symbolic truth(const Symbolic& value);
  Guards either(const Guards& a, const Guards& b);
  void assume(const Symbolic& condition, bool holds);
  /// One value or the other, each with the guards that lead to it.
  Symbolic choose(const Symbolic& a, const Guards& to_a, const Symbolic& b, const Guards& to_b);
  void join(State& into, const State& other);
  Symbolic branch(const Symbolic& condition, const std::function<Symbolic()>& then,
                  const std::function<Symbolic()>& otherwise);

  // memory.cpp
  std::size_t new_source();
  int object_for(const clang::VarDecl* variable);
  std::int64_t bytes_of(clang::QualType type) const;
  Symbolic variable(const clang::VarDecl& declared);
  Symbolic keep(const void* slot, Symbolic value);
  Symbolic field_of(const Symbolic& whole, std::string_view name);
  Symbolic member(Symbolic address, const clang::FieldDecl& field);
  Symbolic advance(Symbolic pointer, const Polynomial& count, clang::QualType element);
  Symbolic decay(Symbolic address, clang::QualType array);
  Symbolic flattened(Symbolic pointer);
  /// Something made of all of them, which may point where any of them does.
  Symbolic blend(const std::vector<Symbolic>& values);
  Taint taint_of(const Symbolic& value) const;
  /// Gives what is read. `how` has only the kind of access.
  Symbolic access(const Symbolic& address, clang::QualType type, MemoryAccess how);
  Symbolic load(const Symbolic& address, clang::QualType type);
  void store(const Symbolic& address, clang::QualType type, const Symbolic& value,
             bool accumulates = false);
  void assign(Symbolic& whole, const Symbolic& address, std::size_t depth, const Symbolic& value);
  void escape(const Symbolic& value);
  void use(Parameter::Use kind, const Symbolic& value) { flow_.used[kind] |= taint_of(value); }

  // expressions.cpp
  bool spend(std::size_t steps = 1);
  Symbolic evaluate(const Expr* expression);
  /// Also reads an lvalue.
  Symbolic value_of(const Expr* expression);
  std::optional<Symbolic> folded(const Expr& expression) const;
  Symbolic index(Atom::Kind kind, unsigned axis);
  std::optional<Symbolic> built_in(const Expr& whole, std::string_view axis);
  Symbolic name(const clang::DeclRefExpr& reference);
  Symbolic select(const clang::MemberExpr& selection);
  Symbolic pick(const clang::ConditionalOperator& choice, bool is_read);
  Symbolic convert(const clang::CastExpr& cast);
  Symbolic unary(const clang::UnaryOperator& operation);
  Symbolic binary(const clang::BinaryOperator& operation);
  Symbolic arithmetic(Operator kind, const Symbolic& a, clang::QualType left, const Symbolic& b,
                      clang::QualType right);
  Symbolic list(const clang::InitListExpr& items);
  Symbolic unusual(const Expr& expression);

  // statements.cpp
  void execute(const Stmt* statement);
  void declare(const clang::VarDecl& declared);
  void jump(const Stmt& statement);
  void choose_case(const clang::SwitchStmt& choice);
  void assemble(const clang::GCCAsmStmt& assembly);

  // loops.cpp
  void find_changes(const Stmt* statement, bool is_certain, Changes& changes, int depth = 0);
  std::optional<Symbolic> progression(const void* slot, const Changes& changes,
                                      const Polynomial& counter);
  Symbolic carried(const Symbolic& value, const Taint& source);
  void bound_counter(const Polynomial& counter, const Symbolic& condition);
  void loop(const Expr* condition, const std::vector<const Stmt*>& body, const Expr* step,
            bool tests_first);

  // calls.cpp
  Symbolic call(const clang::CallExpr& site);
  Symbolic construct(const clang::CXXConstructExpr& site);
  Symbolic dispatch(Call& call);
  Symbolic enter(const clang::FunctionDecl& function, const Symbolic& self,
                 const std::vector<Symbolic>& arguments);
  void run_body(const clang::FunctionDecl& function);
  void call_back(clang::QualType type, const Symbolic& given);
  Symbolic unseen(const Call& call, bool is_library);

  // library.cpp
  std::optional<Symbolic> work_item(const Call& call, std::string_view function);
  std::optional<Symbolic> group(const Call& call, std::string_view function);
  std::optional<Symbolic> mathematics(const Call& call, std::string_view function);
  std::optional<Symbolic> transfer(const Call& call, std::string_view function);
  void note_library(const clang::FunctionDecl& callee);
  Symbolic library(Call& call);

  const Parsed& parsed_;
  const clang::ASTContext& context_;
  Flow& flow_;
  Symbols& symbols_;
  State state_;
  std::deque<Frame> frames_;
  std::map<const clang::Decl*, int> objects_;
  std::size_t sources_ = 0;
  std::size_t steps_ = 0;
  int nesting_ = 0;
};

}  // namespace ktune::detail::frontend
