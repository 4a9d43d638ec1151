// The part of Reader that knows C++'s statements.
#include "plugins/host/loops/read/declarations.hpp"
#include "plugins/host/loops/read/reader.hpp"

namespace ktune::plugin::host::loops {
namespace {

void check_condition(const Code& code) {
  const bool declares = code.is_word(1) && looks_like_declaration(code);
  if (declares || code.find({";"}) < code.size()) {
    throw Refusal("the condition `" + code.text() + "` declares something");
  }
}

}  // namespace

void Reader::read(Kernel& kernel, const Definition& definition, const Code& arguments,
                  const Outline& outline) {
  Reader reader(kernel, definition, outline);
  reader.read_signature(arguments, kernel.body.parts);
  reader.read_all(definition.body, kernel.body.parts);
}

void Reader::read_all(const Code& code, Statements& out) {
  for (std::size_t at = 0; at < code.size();) at = read_one(code, at, out);
}

/// Returns where the next statement starts.
std::size_t Reader::read_one(const Code& code, std::size_t at, Statements& out) {
  const Nesting nesting(kernel_.depth);
  if (code[at] == "if") return read_branch(code, at, out);
  if (code.is(at, {"for", "while", "do"})) return read_loop(code, at, out);
  if (code[at] == "{") {
    out.push_back(read_scoped(code, at));
    return at;
  }
  if (code[at] == "switch") {
    check_condition(code.inside(at + 1));
    Statement choice{Kind::choice, hoist(resolve(code.inside(at + 1)), out)};
    at = code.next(at + 1);
    ++choices_;
    choice.parts.push_back(read_scoped(code, at));
    --choices_;
    out.push_back(std::move(choice));
    return at;
  }
  if (code.is(at, {"case", "default"})) {
    const std::size_t end = code.find({":"}, at) + 1;
    out.push_back({Kind::label, resolve(code.slice(at, end))});
    return end;
  }
  if (code.is(at, {"goto", "try", "asm", "__asm__", "__asm"}) || code[at + 1] == ":") {
    throw Refusal("it has " +
                  (code[at + 1] == ":" ? "a label" : "`" + std::string(code[at]) + "`"));
  }
  const std::size_t end = code.find({";"}, at);
  if (code[at] == "return") {
    read_expression(code.slice(at + 1, end), out);
    out.push_back({Kind::leave});
  } else if (code.is(at, {"break", "continue"})) {
    out.push_back({Kind::jump, code.slice(at, end)});
  } else {
    read_simple(code.slice(at, end), out);
  }
  return end + 1;
}

/// Reads a statement as a block, and moves `at` past it.
Statement Reader::read_scoped(const Code& code, std::size_t& at) {
  Statement block;
  scopes_.emplace_back();
  if (code[at] == "{") {
    read_all(code.inside(at), block.parts);
    at = code.next(at);
  } else {
    at = read_one(code, at, block.parts);
  }
  scopes_.pop_back();
  return block;
}

std::size_t Reader::read_branch(const Code& code, std::size_t at, Statements& out) {
  Statement branch{.kind = Kind::branch, .is_constexpr = code[++at] == "constexpr"};
  if (branch.is_constexpr) ++at;
  check_condition(code.inside(at));
  branch.code = resolve(code.inside(at));
  if (!branch.is_constexpr) branch.code = hoist(branch.code, out);
  at = code.next(at);
  branch.parts.push_back(read_scoped(code, at));
  branch.parts.push_back(code[at] == "else" ? read_scoped(code, ++at) : Statement());
  out.push_back(std::move(branch));
  return at;
}

std::size_t Reader::read_loop(const Code& code, std::size_t at, Statements& out) {
  Statement block, loop{.kind = Kind::loop, .parts = Statements(3), .tests_last = code[at] == "do"};
  Statements &before_test = loop.parts[0].parts, &step = loop.parts[2].parts;
  scopes_.emplace_back();
  if (loop.tests_last) loop.parts[1] = read_scoped(code, ++at);
  Code condition = code.inside(at + 1), steps;
  if (code[at] == "for") {
    const std::size_t first = condition.find({";"}), second = condition.find({";"}, first + 1);
    if (second == condition.size()) throw Refusal("it has a range-based for loop");
    read_simple(condition.slice(0, first), block.parts);
    steps = resolve(condition.slice(second + 1));
    condition = second == first + 1 ? Code("true") : condition.slice(first + 1, second);
  }
  check_condition(condition);
  loop.code = hoist(resolve(condition), loop.tests_last ? step : before_test);
  read_expression(steps, step);
  at = code.next(at + 1);
  if (loop.tests_last) {
    ++at;
  } else {
    loop.parts[1] = read_scoped(code, at);
  }
  scopes_.pop_back();
  block.parts.push_back(std::move(loop));
  out.push_back(std::move(block));
  return at;
}

/// A declaration or an expression.
void Reader::read_simple(const Code& code, Statements& out) {
  const Variable* first = look_up(code[0]);
  if (code[0] == "static_assert" || code.after_attribute(0) == code.size()) {
    // The kernel is also compiled as it was written, which checks these.
  } else if (code[0] == "using" && code[2] == "=") {
    std::vector<Declaration> alias = read_declarations("typedef" + code.slice(3));
    if (alias.size() != 1) throw Refusal("`" + code.text() + "` is not understood");
    alias[0].name = code[1];
    declare(alias[0], out);
  } else if ((first != nullptr && !first->is_type) || !looks_like_declaration(code)) {
    if (code[0] == "using") throw Refusal("it has `" + code.text() + "`");
    read_expression(code, out);
  } else {
    const std::vector<Declaration> declarations = read_declarations(code);
    const bool defines_type = code[after_specifiers(code)] == "{";
    if (declarations.empty() || declarations[0].name.empty() || defines_type ||
        code[0] == "using") {
      throw Refusal("the declaration `" + code.text() + "` is not understood");
    }
    for (const Declaration& declaration : declarations) declare(declaration, out);
  }
}

void Reader::read_expression(const Code& code, Statements& out) {
  const Code resolved = resolve(code);
  // The comma in "a ? b, c : d" ends nothing.
  const std::size_t last_colon = resolved.find({":"}, resolved.find({","}));
  for (const Code& item : last_colon < resolved.size() ? std::vector{resolved} : resolved.list()) {
    Code rest = hoist(item, out);
    if (!rest.empty()) out.push_back({Kind::expression, std::move(rest)});
  }
}

}  // namespace ktune::plugin::host::loops
