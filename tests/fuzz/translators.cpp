// The precision converter.

#include "core/translate/precision/precision.hpp"
#include "core/translate/tokens.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace ktune::fuzz {
namespace {

using namespace detail;
using translate::Token;

bool check_precision(const std::string& input) {
  if (input.empty()) return false;
  const std::string text = input.substr(1);
  const auto choice = static_cast<unsigned char>(input[0]);
  const auto language = static_cast<Language>(1U << choice % 5);
  const auto wanted = static_cast<Precision>(choice / 5 % 5);
  const std::string converted = in_precision(text, language, wanted);
  require(std::ranges::count(converted, '\n') == std::ranges::count(text, '\n'),
          "a conversion keeps the lines");
  const translate::Tokens tokens = translate::split_tokens(text);
  const bool keeps_some = std::ranges::any_of(
      tokens, [](const Token& token) { return token.text.find("dbl") != std::string::npos; });
  require(keeps_some || wanted != Precision::double_ || converted == text, "double stays as it is");
  require(keeps_some || wanted != Precision::single ||
              in_precision(converted, language, wanted) == converted,
          "a second conversion to single finds nothing");
  for (const Token& token : tokens) {
    const auto line = std::ranges::count(std::string_view(text).substr(0, token.begin), '\n') + 1;
    require(std::cmp_equal(token.place.line, line) && text.at(token.begin) == token.text.front() &&
                text.at(token.end - 1) == token.text.back(),
            "a token knows where it is");
  }
  return true;
}

Inputs precision_seeds() {
  const std::string text = R"x(#include <math.h>
#include <cmath>
#ifndef M_PI
#define M_PI 3.14 \
  + 0x1.8p-3
#error 1.0 double
#endif
double4 f(long double a) { /* 2.0 */ return make_double2(.5e+3, 1'000.f) * DBL_EPSILON; }
double g = convert_double8_rte(__dadd_rn(M_E, __double2hiint(1.))), h = R"(1.0)"; // 3.0
)x";
  Inputs seeds;
  for (char choice = 0; choice < 25; ++choice)
    seeds.push_back(choice + text + (choice % 2 == 0 ? "dbl2 k = (dbl)-1.0;" : ""));
  return seeds;
}

}  // namespace

const Subject precision{"precision", check_precision, precision_seeds, 1500};

}  // namespace ktune::fuzz
