#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/translate/opencl/cursor.hpp"
#include "core/translate/opencl/names.hpp"

namespace ktune::detail::translate {

/// An expression, translated.
struct Term {
  std::string text;
  Form form;
  std::string literal;  ///< The number, if it is nothing else.
  /// It is an int in C, and may be a bool or another narrow type in C++.
  bool is_narrow = false;
  // For a selection of lanes:
  std::string vector;
  std::vector<int> lanes;

  /// The text, with the type that C gives it.
  std::string promoted() const;
  /// The text for a value that is assigned, passed or returned as `target`.
  std::string converted(const Form& target) const;
};

/// Parses preprocessed OpenCL C by recursive descent. Each rule returns its text in CUDA C++, and
/// fails on whatever it does not know, so nothing reaches the compiler unread.
class Translator {
 public:
  explicit Translator(Tokens tokens) : in_(std::move(tokens)) {}

  /// The source in the namespace __opencl. It needs the built-ins that it names in __cl.
  std::string run();

 private:
  struct Specifiers {
    std::string text;  ///< The type, with its qualifiers and attributes.
    Form form;
    std::string storage;  ///< "typedef", "static", "extern" or empty.
    bool is_kernel = false;
  };
  struct Declarator {
    const Token* name = nullptr;
    std::string text;
    std::vector<Form> steps;  ///< Pointers, arrays and functions, from the name outwards.
    Form form;
  };
  /// Text at the outermost level.
  struct Piece {
    std::string text;
    std::string only_if_called;  ///< The kernel of which this is a copy that can be called.
  };

  Nesting nest() { return {depth_, in_.peek().place, "statements and operators are"}; }

  // types.cpp
  std::optional<Form> named_type(const Token& token) const;
  bool starts_type(std::size_t ahead = 0) const;
  bool qualifier(Form& form);
  std::string attributes();
  Specifiers specifiers();
  Form record(std::string& text);
  Form enumeration();
  std::pair<std::string, Form> type_name();

  // declarations.cpp
  Declarator declarator(const Form& base, bool is_parameter = false);
  Declarator declarator_steps(bool is_parameter);
  const std::vector<Member>& parameters();
  std::string declaration();
  std::string storage_of(const Specifiers& specified, const Declarator& declared) const;
  std::string function(const Specifiers& specified, const Declarator& declared);
  void kernel(const Declarator& declared, const std::string& bounds, const std::string& body);

  // initializers.cpp
  std::string initializer(const Form* target, const Form& whole);
  std::size_t designated_field(const Form* record);

  // statements.cpp
  std::string statement();
  std::string labels();
  std::string if_chain();
  std::string block_items();
  std::string for_loop();
  std::string enclosed_condition();

  // expressions.cpp
  Term expression();
  Term assignment();
  Term conditional();
  Term binary(int least);
  Term unary();
  Term cast();
  Term size_query();
  Term postfix(Term term);
  Term member(const Term& owner, bool through_pointer);
  Term primary();

  // calls.cpp
  std::vector<Term> arguments();
  Term call(const Term& callee);
  Term built_in_call();

  Cursor in_;
  int depth_ = 0;
  Scopes scopes_;
  std::deque<std::vector<Member>> members_;   ///< What forms refer to.
  std::map<std::string, std::string> types_;  ///< The built-in ones that are used, and their C++.
  std::vector<Piece> pieces_;
  std::set<std::string> called_kernels_;
  std::string hoisted_;          ///< Definitions that go before the current declaration.
  int open_records_ = 0;         ///< How many structures' braces the cursor is within.
  std::string required_size_;    ///< From a reqd_work_group_size in the current declaration.
  Form result_;                  ///< Of the current function.
  bool ends_in_return_ = false;  ///< Whether the last statement of the last block was one.
};

/// "a, b, c"
std::string join_promoted(const std::vector<Term>& terms);

}  // namespace ktune::detail::translate
