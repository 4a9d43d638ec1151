#include "core/translate/preprocess/condition.hpp"

#include <fmt/core.h>

#include <compare>
#include <cstdlib>

#include "base/text.hpp"

namespace ktune::detail::translate {
namespace {

class Condition {
 public:
  Condition(TokenSpan tokens, const Place& place) : rest_(tokens), place_(place) {}

  bool evaluate() {
    const Integer value = conditional(true);
    if (!rest_.empty()) reject(rest_[0]);
    return value.bits != 0;
  }

 private:
  struct Integer {
    std::uint64_t bits = 0;
    bool is_unsigned = false;

    std::int64_t with_sign() const { return static_cast<std::int64_t>(bits); }
  };

  static Integer truth(bool value) { return {value ? 1U : 0U}; }

  [[noreturn]] void reject(const Token& token) const {
    fail(place_, fmt::format("{} is not expected there in an #if", token.text));
  }
  const Token& next() {
    if (rest_.empty()) fail(place_, "the expression of this #if is not complete");
    const Token& token = rest_[0];
    rest_ = rest_.subspan(1);
    return token;
  }
  void expect(std::string_view text) {
    if (const Token& token = next(); token != text) reject(token);
  }

  Nesting nest() { return {depth_, place_, "this #if is"}; }

  /// What is not `live` is parsed only, so it may divide by zero.
  Integer conditional(bool live) {
    const Integer test = binary(1, live);
    if (rest_.empty() || rest_[0] != "?") return test;
    next();
    const Nesting nesting = nest();
    const Integer yes = conditional(live && test.bits != 0);
    expect(":");
    const Integer no = conditional(live && test.bits == 0);
    return {test.bits != 0 ? yes.bits : no.bits, yes.is_unsigned || no.is_unsigned};
  }

  Integer binary(int least, bool live) {
    Integer left = unary(live);
    while (!rest_.empty() && precedence_of(rest_[0]) >= least) {
      const Nesting nesting = nest();
      const Token& sign = next();
      const bool settled = sign == (left.bits == 0 ? "&&" : "||");
      left = apply(sign, left, binary(precedence_of(sign) + 1, live && !settled), live);
    }
    return left;
  }

  Integer apply(const Token& sign, Integer a, Integer b, bool live) const {
    const bool is_unsigned = a.is_unsigned || b.is_unsigned;
    const auto order = is_unsigned ? a.bits <=> b.bits : a.with_sign() <=> b.with_sign();
    if (sign == "||") return truth(a.bits != 0 || b.bits != 0);
    if (sign == "&&") return truth(a.bits != 0 && b.bits != 0);
    if (sign == "==" || sign == "!=") return truth(std::is_eq(order) == (sign == "=="));
    if (sign == "<" || sign == ">=") return truth(std::is_lt(order) == (sign == "<"));
    if (sign == ">" || sign == "<=") return truth(std::is_gt(order) == (sign == ">"));
    if (sign == "<<") return {a.bits << b.bits % 64, a.is_unsigned};
    if (sign == ">>" && a.is_unsigned) return {a.bits >> b.bits % 64, true};
    if (sign == ">>") return {static_cast<std::uint64_t>(a.with_sign() >> b.bits % 64)};
    if (sign == "|") return {a.bits | b.bits, is_unsigned};
    if (sign == "^") return {a.bits ^ b.bits, is_unsigned};
    if (sign == "&") return {a.bits & b.bits, is_unsigned};
    if (sign == "+") return {a.bits + b.bits, is_unsigned};
    if (sign == "-") return {a.bits - b.bits, is_unsigned};
    if (sign == "*") return {a.bits * b.bits, is_unsigned};
    if (b.bits == 0 && live) fail(place_, "this #if divides by zero");
    if (b.bits == 0) return {0, is_unsigned};
    const std::uint64_t quotient = is_unsigned ? a.bits / b.bits
                                   : b.with_sign() == -1
                                       ? -a.bits
                                       : static_cast<std::uint64_t>(a.with_sign() / b.with_sign());
    return {sign == "/" ? quotient : a.bits - quotient * b.bits, is_unsigned};
  }

  Integer unary(bool live) {
    const Nesting nesting = nest();
    const Token& token = next();
    if (token.kind == Token::Kind::word) return truth(token == "true");
    if (token.kind == Token::Kind::number) return number(token);
    if (token.kind == Token::Kind::character && token.text.size() == 3) {
      return {static_cast<std::uint64_t>(token.text[1])};
    }
    if (token == "(") {
      const Integer value = conditional(live);
      expect(")");
      return value;
    }
    if (token != "+" && token != "-" && token != "~" && token != "!") reject(token);
    const Integer value = unary(live);
    if (token == "!") return truth(value.bits == 0);
    return {token == "+"   ? value.bits
            : token == "-" ? -value.bits
                           : ~value.bits,
            value.is_unsigned};
  }

  Integer number(const Token& token) const {
    char* rest = nullptr;
    const std::uint64_t bits = std::strtoull(token.text.c_str(), &rest, 0);
    const std::string suffix = lower_case(rest);
    if (suffix.find_first_not_of("ul") != std::string::npos) reject(token);
    return {bits, contains(suffix, 'u') || bits > INT64_MAX};
  }

  TokenSpan rest_;
  Place place_;
  int depth_ = 0;
};

}  // namespace

int precedence_of(const Token& token) {
  constexpr std::pair<std::string_view, int> operators[] = {
      {"||", 1}, {"&&", 2}, {"|", 3}, {"^", 4},  {"&", 5},  {"==", 6},
      {"!=", 6}, {"<", 7},  {">", 7}, {"<=", 7}, {">=", 7}, {"<<", 8},
      {">>", 8}, {"+", 9},  {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10}};
  for (const auto& [sign, precedence] : operators) {
    if (token == sign) return precedence;
  }
  return 0;
}

bool evaluate_condition(TokenSpan tokens, const Place& place) {
  return Condition(tokens, place).evaluate();
}

}  // namespace ktune::detail::translate
