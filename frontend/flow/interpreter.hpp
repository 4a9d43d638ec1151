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

/// The name under which Symbolic::fields has an element of a small array. Empty if it is too far.
std::string_view element_name(std::int64_t index);

/// What a trip through a loop does to a variable, or to a field of one, that its text does not
/// show. The key is the loop's body, and the address of what it changes. The value has the
/// parameters that it comes to point to.
using LoopChanges =
    std::map<std::tuple<const clang::Stmt*, const void*, std::vector<std::string_view>>,
             std::vector<int>>;

/// Runs a kernel on symbolic values. Each loop's body is run once, and both branches of an `if`.
class Interpreter {
 public:
  /// If a run adds to `loop_changes`, its flow is wrong, and the kernel must be run again with
  /// them.
  Interpreter(const Parsed& parsed, Flow& flow, LoopChanges& loop_changes);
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
  /// A variable, or a field of one, as a trip through a loop finds it.
  struct Carried {
    Symbolic address;
    Symbolic start;
    std::optional<std::size_t> source;  ///< For what earlier trips left. None if it seems to stay.
  };
  struct Call {
    const Expr& site;
    const clang::FunctionDecl* callee = nullptr;
    const Expr* object = nullptr;
    Symbolic self;  ///< The object's address.
    std::vector<const Expr*> written;
    std::vector<Symbolic> arguments;
  };

  // parameters.cpp
  int add_object(Object object, clang::QualType type);
  int object_for(const clang::VarDecl* variable);
  Symbolic argument_for(int id);
  Symbolic field_for(int whole, clang::QualType type, std::optional<std::uint32_t> offset,
                     const Polynomial& rest);
  void add_fields(Symbolic& value, int whole, clang::QualType type, std::uint32_t offset);
  std::vector<int> holders_of(const Taint& pointer) const;
  bool holds_pointers(int object) const;

  // conditions.cpp
  int add_guard(Guard guard);
  Guards below_zero(const Polynomial& difference, bool is_equality = false, int depth = 0);
  Symbolic compare(Operator kind, const Symbolic& a, const Symbolic& b, bool is_whole);
  Symbolic truth(const Symbolic& value);
  Symbolic condition_of(const Expr* tested);
  void note_test(const Symbolic& value, clang::QualType type);
  Guards either(const Guards& a, const Guards& b);
  void assume(const Symbolic& condition, bool holds);
  /// One value or the other, each with the guards that lead to it.
  Symbolic choose(const Symbolic& a, const Guards& to_a, const Symbolic& b, const Guards& to_b);
  void join(State& into, const State& other);
  Symbolic branch(const Symbolic& condition, const std::function<Symbolic()>& then,
                  const std::function<Symbolic()>& otherwise);

  // memory.cpp
  std::size_t new_source();
  std::int64_t bytes_of(clang::QualType type) const;
  Symbolic variable(const clang::VarDecl& declared);
  Symbolic keep(const void* slot, Symbolic value);
  Symbolic field_of(const Symbolic& whole, std::string_view name);
  Symbolic member(Symbolic address, const clang::FieldDecl& field);
  Symbolic element(const clang::ArraySubscriptExpr& subscript);
  /// What a variable of the thread's own has at the address, with no access to it.
  Symbolic held_at(const Symbolic& address);
  /// Makes a pointer to a variable of the thread's own stand for another such pointer too.
  void point_to_both(Symbolic& pointer, const Symbolic& other);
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
  /// What it points to, or holds pointers to, goes where it is not followed.
  void escape(const Symbolic& value, int depth = 0);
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
  Symbolic carry(const Stmt* body, const Symbolic& address, const Symbolic& value,
                 std::vector<Carried>& all);
  void note_changes(const Stmt* body, const Symbolic& address, const Symbolic& start,
                    const Symbolic& end);
  void end_trip(const Stmt* body, const Carried& each);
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
  LoopChanges& loop_changes_;
  State state_;
  std::deque<Frame> frames_;
  std::map<const clang::Decl*, int> objects_;
  std::vector<clang::QualType> types_;  ///< Of each object.
  /// Some parameter has fields of its own, so loops tell which fields of a structure they change.
  bool has_fields_ = false;
  std::size_t sources_ = 0;
  std::size_t steps_ = 0;
  int nesting_ = 0;
};

}  // namespace ktune::detail::frontend
