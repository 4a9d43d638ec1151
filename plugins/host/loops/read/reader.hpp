#pragma once

#include "plugins/host/loops/read/outline.hpp"

namespace ktune::plugin::host::loops {

/// Reads a kernel into statements. Every local name is made unique, every wait becomes a statement
/// of its own, and the functions that wait or that clamp an index are read in at their calls.
/// Throws Refusal at what it does not understand.
class Reader {
 public:
  /// `arguments` are the kernel's template arguments.
  static void read(Kernel& kernel, const Definition& definition, const Code& arguments,
                   const Outline& outline);

 private:
  using Statements = std::vector<Statement>;
  using Scope = std::map<std::string, Variable*, std::less<>>;

  /// A name followed by template arguments and arguments, from `begin` up to `end`.
  struct Call {
    std::string name;
    std::size_t begin, end;
    std::vector<Code> template_arguments, arguments;
  };

  Reader(Kernel& kernel, const Definition& definition, const Outline& outline,
         const Reader* caller = nullptr)
      : kernel_(kernel), definition_(definition), outline_(outline), caller_(caller) {}

  // statements.cpp
  void read_all(const Code& code, Statements& out);
  std::size_t read_one(const Code& code, std::size_t at, Statements& out);
  Statement read_scoped(const Code& code, std::size_t& at);
  std::size_t read_branch(const Code& code, std::size_t at, Statements& out);
  std::size_t read_loop(const Code& code, std::size_t at, Statements& out);
  void read_simple(const Code& code, Statements& out);
  void read_expression(const Code& code, Statements& out);

  // names.cpp
  Variable* look_up(std::string_view name) const;
  Code resolve(Code code) const;
  Variable& introduce(const Declaration& declaration);
  void declare(const Declaration& declaration, Statements& out);
  /// Declares a variable that the source cannot name, and returns a mention of it.
  Code temporary(const Code& type, const Code& value, Statements& out);
  void describe(Variable& variable) const;
  void read_signature(const Code& arguments, Statements& out);

  // calls.cpp
  /// Moves waits and the calls that are read in out of an expression, into statements before it.
  Code hoist(Code code, Statements& out);
  Code lower_wait(const Call& call, Statements& out);
  bool is_worth_reading_in(const Call& call) const;

  // callees.cpp
  /// Why a call cannot be read in. Empty if it can.
  std::string obstacle(const Call& call) const;
  Code read_callee(const Call& call, Statements& out);
  void bind_template(const Call& call, Statements& out);
  void share_static(const Declaration& declaration, Statements& out);

  Kernel& kernel_;
  const Definition& definition_;
  const Outline& outline_;
  const Reader* caller_;
  std::vector<Scope> scopes_{1};
  Code template_arguments_;  ///< Of a callee, as a list that names its instance.
  int choices_ = 0;          ///< How many switches the current statement is in.
};

}  // namespace ktune::plugin::host::loops
