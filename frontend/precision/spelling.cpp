#include "frontend/precision/spelling.hpp"

#include <fmt/core.h>

#include <cfloat>
#include <cmath>

#include "base/text.hpp"
#include "core/work/source/language.hpp"
#include "frontend/precision/format.hpp"

namespace ktune::detail::frontend {
namespace {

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
constexpr std::string_view bit_intrinsics[] = {
    "__double_as_longlong", "__longlong_as_double", "__double2hiint", "__double2loint",
    "__hiloint2double"};
// clang-format on

/// What follows DBL_, and its value for a half, a float, a long double, which is the host's, and a
/// double.
const std::string* limits_of(std::string_view name) {
  static const std::string limits[][5] = {
      {"MAX", "65504.0", "0x1.fffffep127", fmt::format("{:.40e}", LDBL_MAX),
       "0x1.fffffffffffffp1023"},
      {"MIN", "0x1p-14", "0x1p-126", fmt::format("0x1p{}", LDBL_MIN_EXP - 1), "0x1p-1022"},
      {"EPSILON", "0x1p-10", "0x1p-23", fmt::format("0x1p{}", 1 - LDBL_MANT_DIG), "0x1p-52"},
      {"DIG", "3", "6", std::to_string(LDBL_DIG), "15"},
      {"MANT_DIG", "11", "24", std::to_string(LDBL_MANT_DIG), "53"},
      {"MAX_EXP", "16", "128", std::to_string(LDBL_MAX_EXP), "1024"},
      {"MIN_EXP", "-13", "-125", std::to_string(LDBL_MIN_EXP), "-1021"},
      {"MAX_10_EXP", "4", "38", std::to_string(LDBL_MAX_10_EXP), "308"},
      {"MIN_10_EXP", "-4", "-37", std::to_string(LDBL_MIN_10_EXP), "-307"}};
  if (!name.starts_with("DBL_")) return nullptr;
  for (const auto& row : limits) {
    if (name.substr(4) == row[0]) return row;
  }
  return nullptr;
}

std::optional<std::string> narrower_intrinsic(std::string_view name) {
  for (const auto& [prefix, narrower] : narrower_intrinsics) {
    if (name.starts_with(prefix) &&
        contains(std::array{"rn", "rz", "ru", "rd"}, name.substr(prefix.size())))
      return std::string(narrower).append(name.substr(prefix.size()));
  }
  return std::nullopt;
}

/// Whether the word after these two is the subject of a directive, and so is no use of the name.
bool is_macro_name(std::string_view second, std::string_view first) {
  if (second == "#") return first == "define" || first == "undef" || first.ends_with("def");
  return first == "defined" || (second == "defined" && first == "(");
}

/// The header that has the maths functions for every type, in place of the one for double.
std::optional<std::string> generic_header(std::string_view name, Language language) {
  if (language == Language::c && name == "<math.h>") return "\"ktune_math.h\"";
  if (language == Language::cxx && name == "<cmath>") return "<math.h>";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> standard_constant(std::string_view name) {
  for (const auto& [known, digits] : real_constants) {
    if (name == known) return std::string(digits);
  }
  const std::string* limits = limits_of(name);
  return limits == nullptr ? std::nullopt : std::optional(limits[4]);
}

std::string_view limit_named_by(double value) {
  if (std::abs(value / DBL_MAX - 1) < 1e-2) return "DBL_MAX";
  return std::abs(value / DBL_MIN - 1) < 1e-2 ? "DBL_MIN" : "";
}

bool is_rounding_intrinsic(std::string_view name) { return narrower_intrinsic(name).has_value(); }
bool is_bit_intrinsic(std::string_view name) { return contains(bit_intrinsics, name); }

std::string Spelling::vector_stem() const {
  if (precision_ == Precision::long_double) return "__ktune_long_double";
  if (precision_ != Precision::half) return "float";
  return language_ == Language::opencl ? "half" : "__ktune_half";
}

std::string Spelling::scalar() const {
  return precision_ == Precision::half && language_ == Language::c ? "_Float16" : vector_stem();
}

/// Changes the stem of "double", "double4", "make_double2" or "convert_double8_rte".
std::optional<std::string> Spelling::retyped(std::string_view name, std::string_view stem,
                                             std::string_view wanted) const {
  const std::size_t at = name.find(stem);
  if (at == name.npos || kept_.contains(name)) return std::nullopt;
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

std::optional<std::string> Spelling::always_double(std::string_view name) const {
  return retyped(name, "dbl", "double");
}

std::string Spelling::literal(std::string_view digits) const {
  if (precision_ == Precision::long_double) return fmt::format("{}L", digits);
  // No kernel uses its value as it stands here, but a compiler may refuse 1e300f wherever it is.
  if (!NarrowFormat(Precision::single).holds(double_literal(digits).value_or(0)))
    return fmt::format("(({}){})", scalar(), digits);
  if (precision_ != Precision::half) return fmt::format("{}f", digits);
  return language_ == Language::opencl ? fmt::format("{}h", digits)
                                       : fmt::format("(({}){}f)", scalar(), digits);
}

std::optional<std::string> Spelling::limit(std::string_view name) const {
  const std::string* limits = limits_of(name);
  if (limits == nullptr) return std::nullopt;
  const std::string& value = limits[precision_ == Precision::half          ? 1
                                    : precision_ == Precision::long_double ? 3
                                                                           : 2];
  // A bare number could join the tokens beside it.
  return '(' + (double_literal(value) ? literal(value) : value) + ')';
}

std::optional<std::string> Spelling::word(std::string_view name) const {
  if (auto stays = always_double(name)) return stays;
  if (precision_ == Precision::double_ || kept_.contains(name)) return std::nullopt;
  if (name == "double") return scalar();
  if (auto vector = retyped(name, "double", vector_stem())) return vector;
  if (auto value = limit(name)) return value;
  if (auto digits = standard_constant(name)) return literal(*digits);
  return precision_ == Precision::long_double ? std::nullopt : narrower_intrinsic(name);
}

std::optional<std::string> Spelling::token(const std::vector<Token>& tokens, std::size_t at) const {
  const auto before = [&](std::size_t steps) {
    return steps <= at ? std::string_view(tokens[at - steps].text) : "";
  };
  const std::string& text = tokens[at].text;
  const std::size_t sign = before(1) == "-" ? 1 : 0;
  const bool is_cast_to_dbl = before(sign + 3) == "(" && before(sign + 2) == "dbl" &&
                              before(sign + 1) == ")" && !kept_.contains("dbl");
  if (!tokens[at].is_word) {
    const std::optional<double> value = double_literal(text);
    if (!value || precision_ == Precision::double_ || is_cast_to_dbl) return std::nullopt;
    const std::string_view name = limit_named_by(*value);
    return name.empty() || precision_ == Precision::long_double ? literal(text) : limit(name);
  }
  const bool is_long =
      text == "double" &&
      (before(1) == "long" || (at + 1 < tokens.size() && tokens[at + 1].text == "long"));
  if (is_long || is_macro_name(before(2), before(1)) || (is_cast_to_dbl && standard_constant(text)))
    return std::nullopt;
  return word(text);
}

std::string Spelling::convert(const std::string& text, const Replacements& replacements) const {
  const std::vector<Token> tokens = tokens_of(text);
  std::string result;
  std::size_t copied = 0;
  const auto replace = [&](std::size_t begin, std::size_t end,
                           const std::optional<std::string>& replacement) {
    if (!replacement) return;
    result.append(text, copied, begin - copied).append(*replacement);
    // What is replaced may have run over several lines.
    for (copied = begin; copied < end; ++copied) {
      if (text[copied] == '\n') result += "\\\n";
    }
  };
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const Token& first = tokens[at];
    if (first.begin < copied) continue;
    const bool is_directive = first.is_hash && first.starts_line && at + 2 < tokens.size();
    if (is_directive && (tokens[at + 1].text == "include" || tokens[at + 1].text == "error")) {
      const std::size_t keyword = ++at;
      std::string operands;
      while (at + 1 < tokens.size() && !tokens[at + 1].starts_line) operands += tokens[++at].text;
      if (precision_ != Precision::double_)
        replace(tokens[keyword + 1].begin, tokens[at].end, generic_header(operands, language_));
    } else if (const auto given = replacements.find(first.begin); given != replacements.end()) {
      replace(first.begin, given->second.end, given->second.text);
    } else {
      replace(first.begin, first.end, token(tokens, at));
    }
  }
  return result.append(text, copied);
}

}  // namespace ktune::detail::frontend
