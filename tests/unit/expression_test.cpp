#include "core/work/expression/expression.hpp"

#include <gtest/gtest.h>

#include <ktune/error.hpp>

#include "tests/allocations.hpp"

namespace ktune::detail {
namespace {

class SampleScope : public Scope {
 public:
  const Value* find(std::string_view name) const override {
    const auto found = values_.find(name);
    return found == values_.end() ? nullptr : &found->second;
  }

 private:
  Values values_{
      {"x", 4}, {"y", 48}, {"r", 2.5}, {"on", true}, {"mode", "longer_than_a_short_string"}};
};

const SampleScope scope;

Expression parsed(const std::string& text) { return {text, "ktune.toml:14"}; }

std::string error_of(const std::string& text) {
  try {
    parsed(text).list(scope);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

std::string repeated(const std::string& text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

void expect_values(std::initializer_list<std::pair<const char*, Value>> cases) {
  for (const auto& [text, value] : cases) EXPECT_EQ(parsed(text).evaluate(scope), value) << text;
}

void expect_errors(std::initializer_list<std::pair<std::string, const char*>> cases) {
  for (const auto& [text, cause] : cases) {
    const std::string error = error_of(text);
    EXPECT_TRUE(error.starts_with("ktune.toml:14: ")) << error;
    EXPECT_NE(error.find(cause), std::string::npos) << error << "\nlacks: " << cause;
    EXPECT_LT(error.size(), 500U);
  }
}

TEST(Expression, ReadsLiterals) {
  expect_values({{"0x1F + 0o17 + 0b11", 49},
                 {"1_000", 1000},
                 {"1e3", 1000.0},
                 {".5", 0.5},
                 {"2.", 2.0},
                 {"25e-1", 2.5},
                 {"True", true},
                 {R"('a\'b' + "c")", "a'bc"}});
}

TEST(Expression, FollowsPythonsPrecedence) {
  expect_values({{"1 + 2 * 3", 7},
                 {"-2 ** 2", -4},
                 {"2 ** 3 ** 2", 512},
                 {"2 ** -1", 0.5},
                 {"1 << 2 + 1", 8},
                 {"6 & 3 == 2", true},
                 {"1 | 6 ^ 3 & 2", 5},
                 {"10 - 3 - 2", 5},
                 {"not 1 == 2", true},
                 {"~x", -5},
                 {"1 or 0 and 0", 1},
                 {"-[3][0] ** 2", -9}});
}

TEST(Expression, DividesAsPythonDoes) {
  expect_values({{"8 / 2", 4.0},
                 {"-7 // 2", -4},
                 {"-7 % 3", 2},
                 {"7 % -3", -2},
                 {"-7.5 % 2", 0.5},
                 {"1 // 0.1", 9.0},
                 {"(-2**62 * 2) % -1", 0},
                 {"9007199254740993 / 3", 3002399751580331.0}});
}

TEST(Expression, ComparesAndShortCircuits) {
  expect_values({{"32 <= x * y <= 1024", true},
                 {"3 > 2 > 2", false},
                 {"1 > 2 > missing", false},
                 {"0 and missing", 0},
                 {"x or missing", 4},
                 {"1 if on else 1 // 0", 1},
                 {"1 == 1.0 == True", true},
                 {"2**53 + 1 > 2.0**53", true},
                 {"'4' == x", false},
                 {"[1, 2] < [1, 3]", true},
                 {"[1] == (1,)", false},
                 {"x not in (1, 2)", true},
                 {"'than' in mode", true},
                 {"10**17 in range(0, 10**18, 5)", true},
                 {"on & True", true},
                 {"on + on", 2}});
}

TEST(Expression, CallsFunctions) {
  expect_values({{"min(x, r, 3)", 2.5},
                 {"max([1, y])", 48},
                 {"abs(-r)", 2.5},
                 {"len(range(1, 10, 4))", 3},
                 {"len('µs')", 2},
                 {"sum(i for i in range(5))", 10},
                 {"int(-r)", -2},
                 {"int(' 12 ')", 12},
                 {"float('1.5')", 1.5},
                 {"bool([])", false},
                 {"round(r)", 2},
                 {"round(3.5)", 4},
                 {"round(2.675, 2)", 2.67},
                 {"round(250, -2)", 200},
                 {"round(51.0, -2)", 100.0},
                 {"pow(2, 10)", 1024},
                 {"pow(3, 200, 7)", 2},
                 {"sorted((3, 1, 2))[-1]", 3},
                 {"all([])", true},
                 {"any(1 // i for i in [1, 0])", true},
                 {"math.ceil(y / 32)", 2},
                 {"floor(-r)", -3},
                 {"sqrt(x)", 2.0},
                 {"math.log2(1024)", 10.0}});
}

TEST(Expression, BuildsLists) {
  const std::pair<const char*, std::vector<Value>> cases[] = {
      {"[1, 2] + list(range(32, 96+1, 32))", {1, 2, 32, 64, 96}},
      {"[2**i for i in range(3)]", {1, 2, 4}},
      {"[a * b for a in (1, 2, 3) if a != 2 for b in range(a) if b]", {3, 6}},
      {"[a + b for a, b in [(1, 2), (3, 4)]]", {3, 7}},
      {"[x for x in range(x)] + [x]", {0, 1, 2, 3, 4}},
      {"range(3, 0, -2)", {3, 1}},
      {"2 * [r]", {2.5, 2.5}},
      {"'a', True,", {"a", true}},
      {"'text'", {"text"}},
      {"[]", {}}};
  for (const auto& [text, values] : cases) EXPECT_EQ(parsed(text).list(scope), values) << text;
}

TEST(Expression, ListsOnlyFreeNames) {
  EXPECT_EQ(parsed("[min(i, a) * math.ceil(b) for i in range(a)] + [j for j in j]").names(),
            (std::vector<std::string>{"a", "b", "j"}));
}

TEST(Expression, ConvertsResults) {
  EXPECT_EQ(parsed("y / x").integer(scope), 12);
  EXPECT_THROW(parsed("r").integer(scope), InputError);
  EXPECT_THROW(parsed("1e30").integer(scope), InputError);
  EXPECT_THROW(parsed("mode").integer(scope), InputError);
  EXPECT_THROW(parsed("[1]").evaluate(scope), InputError);
  EXPECT_TRUE(parsed("[0]").holds(scope));
  EXPECT_FALSE(parsed("''").holds(scope));
}

TEST(Expression, ErrorsGivePlaceColumnAndText) {
  EXPECT_EQ(error_of("x * wdth"),
            R"(ktune.toml:14: the name "wdth" is not defined, at column 5 of "x * wdth")");
  EXPECT_EQ(error_of("x // (y - y)"),
            R"text(ktune.toml:14: division by zero, at column 3 of "x // (y - y)")text");
}

TEST(Expression, RefusesBadSyntax) {
  expect_errors({{"", "expected a value"},
                 {"(1", "found the end"},
                 {"1 2", "column 3"},
                 {"x && y", R"(write "and")"},
                 {"'a", "not closed"},
                 {"010", "not a valid number"},
                 {"1.0f", "not a valid number"},
                 {"[1][0:1]", "slices"},
                 {"x.real", "column 2"},
                 {"open('a')", R"(no function "open")"},
                 {"abs()", "at least 1 argument"},
                 {"1 + not x", "expected a value"},
                 {"x × y", "ASCII"}});
}

TEST(Expression, RefusesBadValues) {
  expect_errors({{"2**63", "64"},
                 {"9223372036854775807 + 1", "64"},
                 {"9223372036854775808", "64"},
                 {"1 << 63", "64"},
                 {"(-2**62 * 2) // -1", "64"},
                 {"abs(-2**62 * 2)", "64"},
                 {"int(1e19)", "64"},
                 {"1 << -1", "negative"},
                 {"1.0 % 0", "zero"},
                 {"(-8) ** 0.5", "fractional"},
                 {"10.0 ** 400", "too large"},
                 {"r & 1", "integers"},
                 {"mode + 1", "str and int"},
                 {"mode < 1", "cannot order"},
                 {"[1][1]", "range"},
                 {"min([])", "empty"},
                 {"range(1, 2, 0)", "zero"},
                 {"sqrt(-1)", "negative"},
                 {"[[1]]", "single value"},
                 {"[b for a in [1] for b in [b]]", "not defined"},
                 {"sorted([1, float('nan')])", "nan"}});
}

TEST(Expression, EnforcesLimits) {
  expect_errors({{repeated("1+", 40'000) + "1", "longer than"},
                 {repeated("(", 5000), "deeper than"},
                 {repeated("-", 5000) + "1", "deeper than"},
                 {repeated("not ", 5000) + "1", "deeper than"},
                 {repeated("1**", 5000) + "1", "deeper than"},
                 {"[1" + repeated(" if 1 else 1", 4000) + "]", "deeper than"},
                 {"[1" + repeated(" for a in [1]", 4000) + "]", "deeper than"},
                 {"range(10**12)", "items"},
                 {"[0] * 10**18", "items"},
                 {"'ab' * 10**18", "items"},
                 {"['a' * 10**6] * 10**4", "steps"},
                 {"sum(range(10**15))", "steps"},
                 {"[0 for a in range(10**9) for b in range(10**9) if 0]", "steps"}});
  EXPECT_EQ(parsed(repeated("1+", 10'000) + "1").integer(scope), 10'001);
  EXPECT_EQ(parsed("[2 * i for i in range(100000)]").list(scope).size(), 100'000U);
}

TEST(Expression, ScalarsAllocateNothing) {
  for (const char* text :
       {"32 <= x * y <= 1024 and y % x == 0", "x in [1, 2, 4]", "y in (x, 12 * x)",
        "x in range(1, y)", "min(x, y) + max([x, r])", "ceil(y / x) if on else -1",
        "mode == 'longer_than_a_short_string'", "mode not in ['a', 'b']", "round(r, 1)"}) {
    const std::size_t at_start = test::allocations();
    const Expression expression = parsed(text);
    const std::size_t after_parsing = test::allocations();
    const bool holds = expression.holds(scope);
    const double value = expression.evaluate(scope).real();
    EXPECT_EQ(test::allocations(), after_parsing) << text;
    EXPECT_GT(after_parsing, at_start) << "allocations are not being counted";
    EXPECT_TRUE(holds && value > 0) << text;
  }
}

}  // namespace
}  // namespace ktune::detail
