#include <fmt/core.h>

#include <cfloat>
#include <optional>

#include "base/text.hpp"
#include "core/translate/precision/precision.hpp"
#include "core/translate/tokens.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

using translate::Token;
using translate::TokenSpan;

// clang-format off
constexpr std::pair<std::string_view, std::string_view> real_constants[] = {
    {"M_E", "2.718281828459045235360287471352662498"},
    {"M_LOG2E", "1.442695040888963407359924681001892137"},
    {"M_LOG10E", "0.434294481903251827651128918916605082"},
    {"M_LN2", "0.693147180559945309417232121458176568"},
    {"M_LN10", "2.302585092994045684017991454684364208"},
    {"M_PI", "3.141592653589793238462643383279502884"},
    {"M_PI_2", "1.570796326794896619231321691639751442"},
    {"M_PI_4", "0.785398163397448309615660845819875721"},
    {"M_1_PI", "0.318309886183790671537767526745028724"},
    {"M_2_PI", "0.636619772367581343075535053490057448"},
    {"M_2_SQRTPI", "1.128379167095512573896158903121545172"},
    {"M_SQRT2", "1.414213562373095048801688724209698079"},
    {"M_SQRT1_2", "0.707106781186547524400844362104849039"}};

constexpr std::pair<std::string_view, std::string_view> narrower_intrinsics[] = {
    {"__dadd_", "__fadd_"}, {"__dsub_", "__fsub_"}, {"__dmul_", "__fmul_"}, {"__ddiv_", "__fdiv_"},
    {"__drcp_", "__frcp_"}, {"__dsqrt_", "__fsqrt_"}, {"__fma_", "__fmaf_"},
    {"__double2int_", "__float2int_"}, {"__double2uint_", "__float2uint_"},
    {"__double2ll_", "__float2ll_"}, {"__double2ull_", "__float2ull_"}};
/// Code that uses these counts on a value's having 64 bits.
constexpr std::string_view bit_intrinsics[] = {
    "__double_as_longlong", "__longlong_as_double", "__double2hiint", "__double2loint",
    "__hiloint2double"};
// clang-format on

class Converter {
 public:
  Converter(Language language, Precision precision)
      : language_(language),
        precision_(precision == Precision::fast ? Precision::single : precision) {}

  /// What stands for the token at `at`, if not the token itself.
  std::optional<std::string> replacement(TokenSpan tokens, std::size_t at) const {
    const auto before = [&](std::size_t steps) -> std::string_view {
      return steps <= at ? std::string_view(tokens[at - steps].text) : "";
    };
    const std::string& text = tokens[at].text;
    const bool is_word = tokens[at].kind == Token::Kind::word;
    if (!is_word && tokens[at].kind != Token::Kind::number) return std::nullopt;
    if (is_word && is_macro_name(before(2), before(1))) return std::nullopt;
    if (auto kept = retyped(text, "dbl", "double")) return kept;
    if (precision_ == Precision::double_) return std::nullopt;

    const std::size_t sign = before(1) == "-" ? 1 : 0;
    const bool stays = before(sign + 2) == "dbl" && before(sign + 1) == ")";
    if (!is_word) return stays ? std::nullopt : literal(text);
    if (text == "double" &&
        (before(1) == "long" || (at + 1 < tokens.size() && tokens[at + 1] == "long")))
      return std::nullopt;
    if (text == "double") return scalar();
    if (auto name = retyped(text, "double", vector_stem())) return name;
    for (const auto& [name, digits] : real_constants) {
      if (text == name && !stays) return literal(digits);
    }
    return text.starts_with("DBL_") && !stays ? limit(text.substr(4)) : intrinsic(text);
  }

 private:
  static bool is_macro_name(std::string_view second, std::string_view first) {
    if (second == "#") return first == "define" || first == "undef" || first.ends_with("def");
    return first == "defined" || (second == "defined" && first == "(");
  }

  std::string vector_stem() const {
    if (precision_ == Precision::single) return "float";
    if (precision_ == Precision::long_double) return "__ktune_long_double";
    return language_ == Language::opencl ? "half" : "__ktune_half";
  }

  std::string scalar() const {
    return precision_ == Precision::half && language_ == Language::c ? "_Float16" : vector_stem();
  }

  /// Changes the stem of "double", "double4", "make_double2" or "convert_double8_rte".
  std::optional<std::string> retyped(std::string_view name, std::string_view stem,
                                     std::string_view wanted) const {
    const std::size_t at = name.find(stem);
    if (at == name.npos) return std::nullopt;
    const std::string_view prefix = name.substr(0, at);
    const std::string_view suffix = name.substr(at + stem.size());
    const bool is_opencl = language_ == Language::opencl;
    const std::string_view lanes =
        prefix == "convert_" ? suffix.substr(0, suffix.find("_rt")) : suffix;
    const bool has_lanes =
        !is_plain(language_) && (lanes == "2" || lanes == "3" || lanes == "4" ||
                                 (is_opencl ? lanes == "8" || lanes == "16" : lanes == "1"));
    const bool is_known =
        prefix.empty() ? lanes.empty() || has_lanes
        : is_opencl    ? (prefix == "convert_" || prefix == "as_") && (lanes.empty() || has_lanes)
                       : prefix == "make_" && has_lanes;
    return is_known ? std::optional(fmt::format("{}{}{}", prefix, wanted, suffix)) : std::nullopt;
  }

  std::optional<std::string> literal(std::string_view number) const {
    if (translate::floating_length(number) != number.size()) return std::nullopt;
    if (precision_ == Precision::single) return fmt::format("{}f", number);
    if (precision_ == Precision::long_double) return fmt::format("{}L", number);
    return language_ == Language::opencl ? fmt::format("{}h", number)
                                         : fmt::format("(({}){}f)", scalar(), number);
  }

  std::optional<std::string> limit(std::string_view name) const {
    // What follows DBL_, and its value for a half, a float and a long double, which is the host's.
    static const std::string limits[][4] = {
        {"MAX", "65504.0", "0x1.fffffep127", fmt::format("{:.40e}", LDBL_MAX)},
        {"MIN", "0x1p-14", "0x1p-126", fmt::format("0x1p{}", LDBL_MIN_EXP - 1)},
        {"EPSILON", "0x1p-10", "0x1p-23", fmt::format("0x1p{}", 1 - LDBL_MANT_DIG)},
        {"DIG", "3", "6", std::to_string(LDBL_DIG)},
        {"MANT_DIG", "11", "24", std::to_string(LDBL_MANT_DIG)},
        {"MAX_EXP", "16", "128", std::to_string(LDBL_MAX_EXP)},
        {"MIN_EXP", "-13", "-125", std::to_string(LDBL_MIN_EXP)},
        {"MAX_10_EXP", "4", "38", std::to_string(LDBL_MAX_10_EXP)},
        {"MIN_10_EXP", "-4", "-37", std::to_string(LDBL_MIN_10_EXP)}};
    for (const auto& row : limits) {
      if (name != row[0]) continue;
      const std::string& value = row[precision_ == Precision::half     ? 1
                                     : precision_ == Precision::single ? 2
                                                                       : 3];
      // A bare number could join the tokens beside it.
      return '(' + literal(value).value_or(value) + ')';
    }
    return std::nullopt;
  }

  /// One that has no counterpart becomes an error that gives the reason, if it is compiled.
  std::optional<std::string> intrinsic(const std::string& name) const {
    std::string refusal = name + "_needs_double_precision";
    if (contains(bit_intrinsics, name)) return refusal;
    for (const auto& [prefix, narrower] : narrower_intrinsics) {
      if (!name.starts_with(prefix)) continue;
      if (precision_ == Precision::long_double) return refusal;
      return std::string(narrower) + name.substr(prefix.size());
    }
    return std::nullopt;
  }

  Language language_;
  Precision precision_;
};

/// The header that has the maths functions for every type, in place of the one for double.
std::optional<std::string> generic_header(TokenSpan line, Language language) {
  const std::string name = translate::spell(line.subspan(2));
  if (language == Language::c && name == "<math.h>") return "\"ktune_math.h\"";
  if (language == Language::cxx && name == "<cmath>") return "<math.h>";
  return std::nullopt;
}

}  // namespace

std::string in_precision(std::string_view text, Language language, Precision precision) {
  const Converter converter(language, precision);
  const translate::Tokens tokens = translate::split_tokens(text);
  std::string result;
  std::size_t copied = 0;
  const auto replace = [&](TokenSpan old, const std::optional<std::string>& replacement) {
    if (!replacement) return;
    result.append(text.substr(copied, old.front().begin - copied)).append(*replacement);
    copied = old.back().end;
    // What is replaced may have run over several lines.
    for (const char c : text.substr(old.front().begin, copied - old.front().begin)) {
      if (c == '\n') result += "\\\n";
    }
  };
  for (std::size_t first = 0, end = 0; first < tokens.size(); first = end) {
    end = translate::end_of_line(tokens, first);
    const TokenSpan line = TokenSpan(tokens).subspan(first, end - first);
    if (line.size() > 2 && line[0] == "#" && line[1] == "include") {
      if (precision != Precision::double_) replace(line.subspan(2), generic_header(line, language));
    } else if (line.size() < 2 || line[0] != "#" || line[1] != "error") {
      for (std::size_t at = first; at < end; ++at)
        replace({&tokens[at], 1}, converter.replacement(tokens, at));
    }
  }
  return result.append(text.substr(copied));
}

}  // namespace ktune::detail
