// The preprocessor with the OpenCL translator, and the precision converter.

#include <set>

#include "base/text.hpp"
#include "core/runtime/device/backend.hpp"
#include "core/translate/opencl/opencl.hpp"
#include "core/translate/precision/precision.hpp"
#include "core/translate/preprocess/preprocessor.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace ktune::fuzz {
namespace {

using namespace detail;
using translate::Token;

/// The lines on which each integer of four digits or more stands. A translation adds none of those.
std::set<std::pair<std::string, std::uint32_t>> landmarks_of(const translate::Tokens& tokens) {
  std::set<std::pair<std::string, std::uint32_t>> found;
  for (const Token& token : tokens) {
    if (token.text.size() >= 4 && std::ranges::all_of(token.text, is_digit))
      found.emplace(token.text, token.place.line);
  }
  return found;
}

bool check_opencl(const std::string& input) {
  if (contains(input, '\0') || contains(input, '\r')) return false;  // Sources are normalized.
  const Unit unit{
      Language::opencl, input, {{"h.h", "#pragma once\n#define H(a) a##f\n#include \"h.h\"\n"}}};
  std::string text;
  try {
    text = translate_opencl(unit);
  } catch (const PluginFailure& failure) {
    require(failure.code() == KTUNE_ERROR_COMPILE &&
                std::string_view(failure.what()).find(": error: ") != std::string::npos,
            "a refusal is a compile error with a place");
    return false;
  }
  require(!contains(text, '\0'), "no mark is left in a translation");
  require(translate_opencl(unit) == text, "a translation is the same each time");
  // A raw string is no OpenCL C, and is copied with whatever it holds.
  if (input.find("R\"") != std::string::npos) return true;

  const translate::Tokens made =
      translate::preprocess("", {.source = text.substr(text.find("namespace __opencl {"))}).tokens;
  for (const char* pair : {"()", "[]", "{}"}) {
    require(std::ranges::count(made, std::string(1, pair[0]), &Token::text) ==
                std::ranges::count(made, std::string(1, pair[1]), &Token::text),
            "a translation's brackets pair up");
  }
  require(std::ranges::includes(
              landmarks_of(translate::preprocess(translator_predefines(), unit).tokens),
              landmarks_of(made)),
          "each number stays on its line");
  return true;
}

Inputs opencl_seeds() {
  return {R"(#include "h.h"
#define CAT(a, b) a##b
#define SAY(format, ...) printf(#format, ##__VA_ARGS__)
#define TWICE(x) (x + x)
#if defined(TWICE) && (0x10 >> 2) % 3 == 1 ? !__has_include(<no.h>) : -1 / 0
kernel void CAT(k, 1)(global int* out) {
#elif 'a' <= ~0u
#error no
#endif
#line 70 "other.cl"
  _Pragma("unroll 2") for (int i = __LINE__; i < 1001; ++i)
    SAY(%f, TWICE(TWICE(H(1.0))), __FILE__);
#undef CAT
}
)",
          R"(typedef struct S { float4 v; union { int i; char c[1002]; }; struct S* next; } T;
struct __attribute__((packed, aligned(8))) P { struct Q { uchar a; } q; long b; };
enum E { first = -1003, second };
constant T table[] = {{.v = (float4)(1004.0f)}, {{0}}, {{1005}}};
static inline int f(const int a[2][3], void* p, enum E e) {
  struct P w = {1, 1006}, *z = p;
  return sizeof(T) + z->q.a + (struct Q){1007}.a + a[0][1] / e << second;
}
)",
          R"(void g(float x);
__attribute__((reqd_work_group_size(1008, 1, 1)))
kernel void k(global float* restrict y, local half* t, uint n) {
  local float a[4], *p;
  float4 v = vload4(get_global_id(0), y), w = (float4)(v.lo, 1, 2);
  v.xy = v.s32 > w.hi ? w.odd : convert_float2_rte(as_int2(v.even));
  switch (n) { case 1009: default: break; }
  if (n) goto end; else if (!y) return; else
    do t[1010] *= 0.5h; while (n-- > 1011, *y);
  barrier(CLK_LOCAL_MEM_FENCE);
end:
  vstore_half4_rtz(native_sin(v) * dot(v, w), vec_step(v), t);
}
)"};
}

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

const Subject opencl{"opencl", check_opencl, opencl_seeds, 1200};
const Subject precision{"precision", check_precision, precision_seeds, 1500};

}  // namespace ktune::fuzz
