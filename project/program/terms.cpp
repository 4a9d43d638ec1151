#include "project/program/terms.hpp"

#include <fmt/core.h>

#include <bit>
#include <ranges>

#include "base/text.hpp"
#include "core/work/expression/expression.hpp"

namespace ktune::detail {
namespace {

constexpr int tightest_binding = 11;
constexpr int adding = 9;
constexpr int comparing = 4;

int binding_of(const Term& term) {
  constexpr std::string_view levels[] = {
      " if ", " or ", " and ",   " not ", " < <= > >= == != ", " | ",
      " ^ ",  " & ",  " << >> ", " + - ", " * / // % "};
  if (term.kind != Term::Kind::operation) return term.value < 0 ? 0 : tightest_binding;
  const auto has_it = [word = ' ' + term.text + ' '](std::string_view level) {
    return level.find(word) != std::string_view::npos;
  };
  return static_cast<int>(std::ranges::find_if(levels, has_it) - levels);
}

Term opposite(Term comparison) {
  constexpr std::array<std::string_view, 6> pairs{"==", "!=", "<", ">=", ">", "<="};
  comparison.text = pairs.at((std::ranges::find(pairs, comparison.text) - pairs.begin()) ^ 1);
  return comparison;
}

}  // namespace

bool has_part(const Term& term, const TermTest& test) {
  return test(term) ||
         std::ranges::any_of(term.operands, [&](const Term& each) { return has_part(each, test); });
}

bool has_name(const Term& term, std::string_view name) {
  return has_part(
      term, [&](const Term& part) { return part.kind == Term::Kind::name && part.text == name; });
}

void for_each_part(const Term& term, const std::function<void(const Term&)>& visit) {
  visit(term);
  for (const Term& operand : term.operands) for_each_part(operand, visit);
}

Term rewritten(const Term& term, const std::function<std::optional<Term>(const Term&)>& replace) {
  if (std::optional<Term> other = replace(term)) return std::move(*other);
  if (term.kind != Term::Kind::operation) return term;
  Term result = term;
  for (Term& operand : result.operands) operand = rewritten(operand, replace);
  if (result.text == "*") return product(result.operands[0], result.operands[1]);
  if (contains(std::array{"+", "-"}, result.text) && result.operands[1] == Term::number(0))
    return result.operands[0];
  if (result.text == "//" && result.operands[1] == Term::number(1)) return result.operands[0];
  if (result.text == "%" && result.operands[1] == Term::number(1)) return Term::number(0);
  if (result.text == "if" && result.operands[0].kind == Term::Kind::number)
    return result.operands[result.operands[0].value != 0 ? 1 : 2];
  const std::optional<std::int64_t> value = value_of(result);
  return value ? Term::number(*value) : result;
}

Term with_values(const Term& term, const Values& values) {
  return rewritten(term, [&](const Term& part) -> std::optional<Term> {
    const auto found = part.kind == Term::Kind::name ? values.find(part.text) : values.end();
    return found == values.end() ? std::nullopt
                                 : std::optional(Term::number(found->second.integer()));
  });
}

std::vector<Term> divisors_in(const Term& term) {
  std::vector<Term> divisors;
  for_each_part(term, [&](const Term& part) {
    if (part.kind == Term::Kind::operation && contains(std::array{"/", "//", "%"}, part.text))
      add_once(divisors, part.operands[1]);
  });
  return divisors;
}

Term product(Term a, Term b) {
  if (a == Term::number(1)) return b;
  if (b == Term::number(1)) return a;
  const Term whole = Term::of("*", {std::move(a), std::move(b)});
  const std::optional<std::int64_t> value = value_of(whole);
  return value ? Term::number(*value) : whole;
}

Term quotient_rounded_up(const Term& dividend, const Term& divisor) {
  const Term padded = divisor.kind == Term::Kind::number
                          ? Term::of("+", {dividend, Term::number(divisor.value - 1)})
                          : Term::of("-", {Term::of("+", {dividend, divisor}), Term::number(1)});
  return with_values(Term::of("//", {padded, divisor}), {});
}

std::vector<Term> conditions_to_keep(const Term& term, const Values& present, const Values& sizes) {
  const auto varies = [&](const auto& each) { return has_name(term, each.first); };
  if (std::ranges::none_of(present, varies)) return {};
  const bool is_test = term.kind == Term::Kind::operation && binding_of(term) == comparing;
  std::vector<Term> all;
  if (term.text == "bool" && term.kind == Term::Kind::operation) {
    all = conditions_to_keep(Term::of("!=", {term.operands[0], Term::number(0)}), present, sizes);
  } else if (has_part(term, [](const Term& part) { return part.kind == Term::Kind::leaf; })) {
    for (const Term& operand : term.operands)
      std::ranges::move(conditions_to_keep(operand, present, sizes), std::back_inserter(all));
  } else if (is_test) {
    const Term holding = value_of(with_values(term, present), sizes) == 0 ? opposite(term) : term;
    all = {holding, with_values(holding, present)};
  } else {
    all = {Term::of("==", {term, with_values(term, present)})};
  }
  return all;
}

std::string text_of(const Term& term) {
  if (term.kind != Term::Kind::operation)
    return term.kind == Term::Kind::name ? term.text : std::to_string(term.value);
  const int own = binding_of(term);
  const auto operand = [&](std::size_t index, int least) {
    const Term& inner = term.operands[index];
    return binding_of(inner) < least ? '(' + text_of(inner) + ')' : text_of(inner);
  };
  if (own == tightest_binding) {
    std::vector<std::string> arguments;
    std::ranges::transform(term.operands, std::back_inserter(arguments), text_of);
    return fmt::format("{}({})", term.text, join(arguments));
  }
  if (term.text == "if")
    return fmt::format("{} if {} else {}", operand(1, 1), operand(0, 1), operand(2, 1));
  if (term.text == "not") return "not " + operand(0, own);
  // Comparisons would chain.
  return fmt::format("{} {} {}", operand(0, own == comparing ? own + 1 : own), term.text,
                     operand(1, own + 1));
}

std::string as_cpp(const Term& term) {
  if (term.kind != Term::Kind::operation) return text_of(term);
  const int own = binding_of(term);
  // Below sums, the two languages bind differently.
  const auto operand = [&](std::size_t index) {
    const Term& inner = term.operands[index];
    const int least = std::max(own + static_cast<int>(index), adding);
    return binding_of(inner) < least ? '(' + as_cpp(inner) + ')' : as_cpp(inner);
  };
  if (own == tightest_binding) {
    std::vector<std::string> arguments;
    std::ranges::transform(term.operands, std::back_inserter(arguments), as_cpp);
    return fmt::format("{}({})", term.text, join(arguments));
  }
  if (term.text == "if") return fmt::format("{} ? {} : {}", operand(0), operand(1), operand(2));
  if (term.text == "not") return fmt::format("!({})", as_cpp(term.operands[0]));
  if (term.text == "/") return fmt::format("double({}) / {}", as_cpp(term.operands[0]), operand(1));
  return fmt::format("{} {} {}", operand(0), term.text == "//" ? "/" : term.text, operand(1));
}

std::optional<std::int64_t> value_of(const Term& term, const Values& values) {
  if (has_part(term, [&](const Term& part) {
        return part.kind == Term::Kind::leaf ||
               (part.kind == Term::Kind::name && !values.contains(part.text));
      }))
    return std::nullopt;
  try {
    return Expression(text_of(term), {}).integer(ValuesScope(values));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<std::pair<std::int64_t, std::int64_t>> solve_for(const std::string& name,
                                                               const Term& term, Values others,
                                                               std::int64_t result) {
  constexpr std::int64_t beyond = std::int64_t{1} << 40;
  const auto at = [&](std::int64_t value) {
    others[name] = value;
    return value_of(term, others).value_or(INT64_MAX);
  };
  const auto all = std::views::iota(std::int64_t{1}, beyond);
  const auto [first, last] = std::ranges::equal_range(all, result, {}, at);
  if (first == last || at(*first) != result) return std::nullopt;
  return std::pair(*first, *(last - 1));
}

std::int64_t roundest_in(std::pair<std::int64_t, std::int64_t> range) {
  const auto [least, most] = range;
  // A range with no end comes from a bound, and the least is nearest to that.
  if (most / 2 > least + 1024) return least;
  const int differing =
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>((least - 1) ^ most)));
  return most >> (differing - 1) << (differing - 1);
}

}  // namespace ktune::detail
