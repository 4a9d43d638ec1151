#include "plugins/host/loops/plan/uses.hpp"

#include <algorithm>

#include "plugins/host/loops/plan/traits.hpp"

namespace ktune::plugin::host::loops {
namespace {

struct Use {
  bool writes = false, escapes = false;
};
constexpr Use lent{true, true};

class Uses {
 public:
  explicit Uses(const Outline& outline) : outline_(outline) {}

  void visit(Statement& statement) {
    statement.begin = count_++;
    Variable* declared = statement.variable;
    if (declared != nullptr) {
      declared->begin = statement.begin;
      name_types(declared->specifiers);
      name_types(declared->after);
    }
    Code& code = statement.expressions();
    name_types(code);
    const bool has_keeper =
        (declared != nullptr && declared->is_reference) ||
        std::ranges::any_of(code.tokens, [&](const Token& token) { return keeps(token.variable); });
    for (std::size_t at = 0; at < code.size(); ++at) {
      if (code[at] == "threadIdx") check_index(code, at, declared);
      Variable* variable = code.variable(at);
      if (variable == nullptr || variable->home == Home::fixed) continue;
      const Use use = use_at(code, at, declared);
      if (use.writes && !variable->is_const) variable->writes.push_back(statement.begin);
      variable->escapes |= use.escapes || is_under_address(code, at, declared) ||
                           (has_keeper && is_operand(code, at, declared));
    }
    for (Statement& part : statement.parts) visit(part);
    statement.end = count_;
    end_scope(statement, statement);
    // What comes before a loop's test is seen by its body, and is declared again after the step.
    if (statement.kind == Kind::loop) end_scope(statement.parts[0], statement.parts[1]);
  }

 private:
  static void end_scope(const Statement& block, const Statement& last) {
    for (const Statement& part : block.parts) {
      if (part.variable != nullptr) part.variable->end = last.end;
    }
  }

  /// Whether a variable's operators may keep the address of an operand.
  bool keeps(const Variable* variable) const {
    if (variable == nullptr || variable->is_type) return false;
    const Code& type = variable->specifiers;
    return outline_.borrows_any(type) ||
           (variable->sort == Sort::unknown && type.mentions({"auto"}));
  }

  /// Whether a variable is used whole, and neither in a subscript nor as an argument.
  static bool is_operand(const Code& code, std::size_t at, const Variable* declared) {
    std::size_t open = code.opener(at);
    while (code[open] == "{" || groups(code, open, declared)) open = code.opener(open);
    const bool points = code.variable(at)->sort == Sort::pointer && code.is(at + 1, {"[", "->"});
    return open == code.size() && !points;
  }

  /// As in "&(x = 1)".
  static bool is_under_address(const Code& code, std::size_t at, const Variable* declared) {
    for (std::size_t open = code.opener(at); groups(code, open, declared);
         open = code.opener(open)) {
      if (takes_address(code, open - 1)) return true;
    }
    return false;
  }

  /// Each loop has a threadIdx of its own.
  static void check_index(const Code& code, std::size_t at, const Variable* declared) {
    const bool binds =
        declared != nullptr && declared->is_reference && code.find({"["}) > at && code[1] != "*";
    if (binds || takes_address(code, at - 1)) throw Refusal("it keeps the address of threadIdx");
  }

  /// A variable may be spelled as an element of an array in the loops, which has another decltype.
  static void name_types(Code& code) {
    for (std::size_t at = 0; at < code.size(); ++at) {
      if (!code.is(at, {"decltype", "__typeof__", "__typeof", "typeof"})) continue;
      const Code operand = code.inside(at + 1);
      const auto is_moved = [](const Token& token) {
        return token.variable != nullptr && token.variable->home != Home::fixed;
      };
      if (std::ranges::none_of(operand.tokens, is_moved)) continue;
      if (operand.size() > 1 || code[at] != "decltype") {
        throw Refusal("it takes the type of an expression");
      }
      operand.variable(0)->type_is_named = true;
      code.replace(at, at + 4, Code(operand.text() + "_type"));
    }
  }

  Use use_at(const Code& code, std::size_t at, const Variable* declared) const {
    const Variable& variable = *code.variable(at);
    std::size_t begin = at, end = at + 1, subscripts = 0;
    for (; subscripts < variable.rank; ++subscripts, end = code.next(end)) {
      if (code[end] != "[") return lent;
    }
    Use use;
    for (;;) {
      if (code[end] == "->" || (code[end] == "[" && variable.sort == Sort::pointer)) return use;
      if (code[end] == "(") return lent;
      if (code.is(end, {"[", "."})) {
        use.escapes |= code[end] == "[" || outline_.is_array_member(code[end + 1]);
        end = code[end] == "[" ? code.next(end) : end + 2;
      } else if (code[begin - 1] == "(" && code[end] == ")" && groups(code, begin - 1, declared)) {
        --begin, ++end;
      } else {
        break;
      }
    }
    // A cast of an array in it would get around the const that reveals a missed write.
    const bool is_cast = may_end_cast(code, begin - 1) || code[begin - 2] == ">";
    if (use.escapes && is_cast && outline_.is_array_member(code[end - 1])) return lent;
    const Use more = use_between(code, begin, end, declared);
    return {more.writes, use.escapes || more.escapes};
  }

  static bool is_called(const Code& code, std::size_t open) {
    return code.is_word(open - 1) || code.is(open - 1, {">", ">>", "]"});
  }

  /// Whether a parenthesis is neither a call's nor an initialiser's.
  static bool groups(const Code& code, std::size_t open, const Variable* declared) {
    return code[open] == "(" && !is_called(code, open) && (open > 0 || declared == nullptr);
  }

  /// The use of the object that the tokens from `begin` up to `end` name.
  Use use_between(const Code& code, std::size_t begin, std::size_t end,
                  const Variable* declared) const {
    if (code.is(end, {"++", "--"}) || code.is(begin - 1, {"++", "--"})) return {.writes = true};
    if (code[begin - 1] == "*" && is_unary(code, begin - 1)) return {};
    if (code.is_assignment(end)) return {.writes = true};
    if (takes_address(code, begin - 1)) return lent;
    if (code[begin - 1] == ")" && code[begin - 2] == "&") return lent;

    const std::size_t open = code.opener(begin);
    if (code[open] == "[") return {};
    const bool is_alone = code.is(begin - 1, {"(", ",", "{", "=", "?", ":"}) &&
                          code.is(end, {")", ",", "}", ":", ""});
    if (!is_alone) return {};
    if (open < code.size() && is_called(code, open)) return use_as_argument(code, open);
    // As in "&(c ? a : b)".
    if (groups(code, open, declared)) return use_between(code, open, code.next(open), declared);
    if (declared == nullptr) return {};
    if (declared->is_reference) return lent;
    return {.escapes =
                declared->sort == Sort::unknown && outline_.borrows_any(declared->specifiers)};
  }

  Use use_as_argument(const Code& code, std::size_t open) const {
    std::size_t name = open - 1;
    if (!code.is_word(name)) {
      if (code[name - 1] == "&") return lent;
      while (name < open && (!code.is_word(name) || code.after_angles(name + 1) != open)) --name;
      // No template's name comes before, so that was a comparison or a table of functions.
      if (name > open) return {};
    }
    if (const Variable* callee = code.variable(name)) {
      return callee->is_type ? Use{.escapes = callee->sort == Sort::unknown} : lent;
    }
    if (code.is(name, {"bring", "vote"}) || is_wait(code[name])) return {};
    return {outline_.changes(code[name]), outline_.borrows(code[name])};
  }

  const Outline& outline_;
  int count_ = 0;
};

}  // namespace

void note_uses(Kernel& kernel, const Outline& outline) {
  for (Variable& variable : kernel.variables) variable.writes.clear();
  Uses(outline).visit(kernel.body);
}

}  // namespace ktune::plugin::host::loops
