#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/work/expression/builtins.hpp"
#include "core/work/expression/lexer.hpp"
#include "core/work/expression/syntax.hpp"

namespace ktune::detail::expr {
namespace {

using Kind = Node::Kind;

struct Infix {
  std::string_view symbol;
  int level;  ///< Higher binds tighter.
  Operator meaning;
};

constexpr int or_level = 0;
constexpr int and_level = 1;
constexpr int comparison_level = 2;
constexpr int sign_level = 9;

// clang-format off
constexpr Infix infixes[] = {
    {"or", 0, {}},
    {"and", 1, {}},
    {"<", 2, Operator::less}, {"<=", 2, Operator::less_equal},
    {">", 2, Operator::greater}, {">=", 2, Operator::greater_equal},
    {"==", 2, Operator::equal}, {"!=", 2, Operator::not_equal},
    {"in", 2, Operator::in}, {"not", 2, Operator::not_in},
    {"|", 3, Operator::bit_or},
    {"^", 4, Operator::bit_xor},
    {"&", 5, Operator::bit_and},
    {"<<", 6, Operator::shift_left}, {">>", 6, Operator::shift_right},
    {"+", 7, Operator::add}, {"-", 7, Operator::subtract},
    {"*", 8, Operator::multiply}, {"/", 8, Operator::divide},
    {"//", 8, Operator::floor_divide}, {"%", 8, Operator::modulo},
};

constexpr std::pair<std::string_view, std::string_view> hints[] = {
    {"&&", R"(write "and")"}, {"||", R"(write "or")"}, {"!", R"(write "not")"},
    {"is", R"(write "==")"}, {"?", R"(write "a if condition else b")"},
    {"=", R"(compare with "=="; arguments have no keywords)"},
    {":", "slices are not supported"},
};
// clang-format on

Node leaf(Kind kind, std::string_view token) { return {.kind = kind, .token = token}; }

Node parent_of(Node child, Kind kind, std::string_view token) {
  Node node = leaf(kind, token);
  node.children.push_back(std::move(child));
  return node;
}

void join(Node& chain, Operator joint, std::string_view token, Node operand) {
  operand.joint = joint;
  operand.joint_token = token;
  chain.children.push_back(std::move(operand));
}

class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  Node whole() {
    Node node = expression();
    if (at(",")) node = items(std::move(node), Kind::tuple, "");
    if (peek().kind != Token::Kind::end) unexpected("an operator");
    return node;
  }

 private:
  const Token& peek() const { return tokens_[next_]; }
  bool at(std::string_view symbol) const { return peek().text == symbol; }
  std::string_view take() { return tokens_[next_++].text; }

  bool accept(std::string_view symbol) {
    if (!at(symbol)) return false;
    ++next_;
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) unexpected(fmt::format("\"{}\"", symbol));
  }

  std::string_view name() {
    if (peek().kind != Token::Kind::name) unexpected("a name");
    return take();
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    std::string found = at("") ? "the end" : fmt::format("\"{}\"", peek().text);
    for (const auto& [symbol, hint] : hints) {
      if (at(symbol)) found += fmt::format(" ({})", hint);
    }
    throw Fault(fmt::format("expected {} but found {}", wanted, found), peek().text);
  }

  /// Every recursion passes through here, which bounds the stack of each walk over the tree.
  template <class Parse>
  Node nested(Parse parse) {
    if (++depth_ > max_nesting) {
      throw Fault(fmt::format("nesting is deeper than {} levels", max_nesting), peek().text);
    }
    Node node = parse();
    --depth_;
    return node;
  }

  Node expression() {
    return nested([&] {
      Node value = operation(or_level);
      if (!at("if")) return value;
      Node node = parent_of(std::move(value), Kind::conditional, take());
      node.children.push_back(operation(or_level));
      expect("else");
      node.children.push_back(expression());
      return node;
    });
  }

  const Infix* infix() const {
    const auto* found = std::ranges::find(infixes, peek().text, &Infix::symbol);
    return found == std::end(infixes) ? nullptr : found;
  }

  /// Operands joined by operators of level `lowest` and above.
  Node operation(int lowest) {
    Node node = lowest <= comparison_level && at("not") ? negation() : signed_power();
    for (const Infix* next = infix(); next != nullptr && next->level >= lowest;) {
      const int level = next->level;
      const Kind kind = level == or_level           ? Kind::disjunction
                        : level == and_level        ? Kind::conjunction
                        : level == comparison_level ? Kind::comparison
                                                    : Kind::chain;
      node = parent_of(std::move(node), kind, peek().text);
      for (; next != nullptr && next->level == level; next = infix()) {
        const auto token = take();
        if (next->meaning == Operator::not_in) expect("in");
        join(node, next->meaning, token, operation(level + 1));
      }
    }
    return node;
  }

  Node negation() {
    const auto token = take();
    return parent_of(nested([&] { return operation(comparison_level); }), Kind::negation, token);
  }

  Node signed_power() {
    const auto operand = [&] { return operation(sign_level); };
    if (at("+") || at("-") || at("~")) {
      const auto sign = take();
      return parent_of(nested(operand), Kind::sign, sign);
    }
    Node node = atom();
    if (!at("[") && !at("**")) return node;
    node = parent_of(std::move(node), Kind::chain, peek().text);
    while (at("[")) {
      const auto token = take();
      join(node, Operator::index, token, expression());
      expect("]");
    }
    if (at("**")) {
      const auto token = take();
      join(node, Operator::power, token, nested(operand));
    }
    return node;
  }

  Node atom() {
    const Token token = peek();
    if (token.kind == Token::Kind::literal) return {.token = take(), .constant = token.value};
    if (accept("(")) return bracketed(Kind::tuple, ")", token.text);
    if (accept("[")) return bracketed(Kind::list, "]", token.text);
    if (token.kind != Token::Kind::name) unexpected("a value");
    take();
    if (token.text == "math" && accept(".")) return call(name(), true);
    return at("(") ? call(token.text, false) : leaf(Kind::name, token.text);
  }

  Node bracketed(Kind kind, std::string_view closer, std::string_view opener) {
    if (accept(closer)) return leaf(kind, opener);
    Node node = expression();
    if (kind == Kind::list && at("for")) {
      node = clauses(std::move(node), Kind::comprehension);
    } else if (kind == Kind::list || at(",")) {
      node = items(std::move(node), kind, closer);
    }
    expect(closer);
    return node;
  }

  Node items(Node first, Kind kind, std::string_view closer) {
    const auto token = first.token;
    Node node = parent_of(std::move(first), kind, token);
    while (accept(",") && !at(closer)) node.children.push_back(expression());
    return node;
  }

  Node call(std::string_view function, bool in_math) {
    const Builtin& builtin = find_builtin(function, in_math);
    expect("(");
    Node node;
    if (!at(")")) {
      Node first = expression();
      node = builtin.takes_generator && at("for")
                 ? parent_of(clauses(std::move(first), Kind::generator), Kind::call, function)
                 : items(std::move(first), Kind::call, ")");
    }
    expect(")");
    check_arguments(builtin, node.children.size(), function);
    return {.kind = Kind::call,
            .token = function,
            .builtin = &builtin,
            .children = std::move(node.children)};
  }

  Node clauses(Node item, Kind kind) {
    Node node = parent_of(std::move(item), kind, peek().text);
    const int outer_depth = depth_;
    const auto operand = [&] { return operation(or_level); };
    // Each clause runs inside those before it.
    for (; at("for") || at("if"); ++depth_) {
      const auto token = take();
      Node clause = leaf(token == "for" ? Kind::loop : Kind::filter, token);
      if (clause.kind == Kind::loop) {
        clause.children.push_back(target());
        expect("in");
      }
      clause.children.push_back(nested(operand));
      node.children.push_back(std::move(clause));
    }
    depth_ = outer_depth;
    return node;
  }

  Node target() {
    const bool parenthesised = accept("(");
    Node node = leaf(Kind::local, name());
    if (at(",")) node = parent_of(std::move(node), Kind::tuple, peek().text);
    while (accept(",") && peek().kind == Token::Kind::name) {
      node.children.push_back(leaf(Kind::local, take()));
    }
    if (parenthesised) expect(")");
    return node;
  }

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace

void parse(std::string_view text, Syntax& syntax) {
  if (text.size() > max_length) {
    throw Fault(fmt::format("the expression is longer than {} bytes", max_length));
  }
  syntax.root = Parser(tokenize(text, syntax.texts)).whole();
}

}  // namespace ktune::detail::expr
