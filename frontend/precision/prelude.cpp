#include "frontend/precision/prelude.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "core/work/source/language.hpp"
#include "frontend/outline.hpp"

namespace ktune::detail::frontend {
namespace {

constexpr std::string_view overloads_text =
#include "precision_overloads.inc"
    ;
constexpr std::string_view half_limits_text =
#include "precision_limits.inc"
    ;

// clang-format off
constexpr std::string_view functions_of_one[] = {
    "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "ceil", "cos", "cosh", "erf", "erfc",
    "exp", "exp10", "exp2", "expm1", "fabs", "floor", "lgamma", "log", "log10", "log1p", "log2",
    "logb", "nearbyint", "rint", "round", "sin", "sinh", "sqrt", "tan", "tanh", "tgamma", "trunc"};
constexpr std::string_view functions_of_several[] = {
    "atan2", "copysign", "fdim", "fma", "fmax", "fmin", "fmod", "frexp", "hypot", "ldexp", "modf",
    "pow", "remainder", "scalbn"};
/// CUDA has these for double, and C for no wider type.
constexpr std::string_view functions_without_long[] = {
    "cospi", "sinpi", "sincospi", "rcbrt", "rhypot", "norm3d", "rnorm3d", "normcdf", "j0", "j1", "y0",
    "y1", "erfcx", "erfinv", "erfcinv", "normcdfinv", "cyl_bessel_i0", "cyl_bessel_i1", "jn", "yn",
    "norm4d", "rnorm4d"};
// clang-format on

/// The vectors of a type that no compiler has them for, laid out as `double4` and its kin are.
std::string vectors_of(std::string_view lane) {
  std::string text;
  for (std::size_t lanes = 1; lanes <= 4; ++lanes) {
    const std::string_view names = std::string_view("x, y, z, w").substr(0, 3 * lanes - 2);
    text += fmt::format("struct alignas({0} * sizeof({1})) {1}{2} {{ {1} {3}; }};\n",
                        lanes == 3 ? 1 : lanes, lane, lanes, names);
    text += fmt::format("__device__ inline {0}{1} make_{0}{1}({0} {2}) {{ return {{{3}}}; }}\n",
                        lane, lanes,
                        replace_all(std::string(names), ", ", fmt::format(", {} ", lane)), names);
  }
  return text;
}

/// The overloads that C++ lacks for the type, of the functions that the unit calls.
std::string overloads_for(const Unit& unit, Precision precision) {
  Words called;
  const auto note = [&](const std::string& text) {
    for (const Token& token : tokens_of(text)) called.insert(token.text);
  };
  note(unit.source);
  for (const UnitFile& header : unit.headers) note(header.text);
  const bool is_half = precision == Precision::half;
  std::string text = fmt::format("#define __KTUNE_REAL_TYPE {}\n{}",
                                 is_half ? "__ktune_half" : "long double", overloads_text);
  if (is_half && called.contains("numeric_limits")) text += half_limits_text;
  if (called.contains("rsqrt")) called.insert("sqrt");
  if (called.contains("sincos")) called.insert({"sin", "cos"});
  const auto add = [&](std::string_view name) {
    if (!called.contains(name)) return;
    text += fmt::format(fmt::runtime(is_half ? "__KTUNE_OVERLOAD_AS({0}, {1}{0}f)\n"
                                             : "__KTUNE_OVERLOAD_AS({0}, __builtin_{0}l)\n"),
                        name, is_plain(unit.language) ? "__builtin_" : "");
  };
  for (const std::string_view name : functions_of_one) add(name);
  for (const std::string_view name : functions_of_several) add(name);
  if (is_plain(unit.language)) return text;
  text += "__KTUNE_CUDA_OVERLOADS\n";
  if (called.contains("atomicAdd"))
    text += is_half ? "__KTUNE_ATOMIC_ADD_HALF\n" : "__KTUNE_ATOMIC_ADD_LONG\n";
  for (const std::string_view name : functions_without_long) {
    if (!is_half && called.contains(name)) text += fmt::format("__KTUNE_NO_OVERLOAD({})\n", name);
  }
  return text;
}

/// Its declarations, if the converted unit calls it.
std::string real_like_for(const Unit& unit, std::string_view type) {
  const auto calls_it = [](const std::string& text) { return text.find(real_like) != text.npos; };
  if (!calls_it(unit.source) && std::ranges::none_of(unit.headers, calls_it, &UnitFile::text))
    return {};
  return fmt::format("\n{0}double {1}(double);\ntemplate <class T> {0}{2} {1}(const T&);\n",
                     is_plain(unit.language) ? "" : "__host__ __device__ ", real_like, type);
}

}  // namespace

std::string_view half_type() {
  return
#include "precision_half.inc"
      ;
}

UnitFile generic_maths(Precision precision) {
  std::string text = fmt::format(
      "#pragma once\n#include <math.h>\n"
      "#define __KTUNE_GENERIC(name, x) _Generic((x) + 0.0{}, float: __builtin_##name##f, "
      "double: __builtin_##name, long double: __builtin_##name##l)\n",
      precision == Precision::long_double ? 'L' : 'f');
  for (const std::string_view name : functions_of_one)
    text += fmt::format("#define {0}(x) __KTUNE_GENERIC({0}, x)(x)\n", name);
  for (const std::string_view name : functions_of_several) {
    // C only warns of a pointer to another type, so that must choose the function.
    const char* choice = name == "modf"
                             ? "_Generic(y, float*: modff, double*: modf, long double*: modfl)"
                         : name == "frexp" ? "__KTUNE_GENERIC({0}, x)"
                                           : "__KTUNE_GENERIC({0}, (x) + (y))";
    text += fmt::format("#define {}(x, y, ...) {}(x, y, ##__VA_ARGS__)\n", name,
                        fmt::format(fmt::runtime(choice), name));
  }
  text +=
      "#define sincos(x, s, c) "
      "_Generic(c, float*: __builtin_sincosf, double*: __builtin_sincos, "
      "long double*: __builtin_sincosl)(x, s, c)\n";
  return {"ktune_math.h", text};
}

std::string prelude_for_reading(const Unit& unit, Precision precision) {
  if (unit.language != Language::opencl) return precision_prelude(unit, precision);
  return precision == Precision::long_double ? "#include <ktune_long_double.h>\n" : "";
}

std::string precision_prelude(const Unit& unit, Precision precision) {
  const bool is_half = precision == Precision::half;
  if (unit.language == Language::opencl) {
    const std::string enable =
        "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n";
    return is_half ? enable + "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" : enable;
  }
  if (!is_half && precision != Precision::long_double) return real_like_for(unit, "float");
  std::string text = "#line 1 \"<precision>\"\n";
  if (!is_half) text += "typedef long double __ktune_long_double;\n";
  if (unit.language == Language::c || (unit.language == Language::cxx && !is_half)) return text;
  if (is_half) text.append(half_type()) += real_like_for(unit, "__ktune_half");
  if (!is_plain(unit.language))
    text += vectors_of(is_half ? "__ktune_half" : "__ktune_long_double");
  return text + overloads_for(unit, precision);
}

}  // namespace ktune::detail::frontend
