#pragma once

#include <ktune/ktune.hpp>
#include <string>

namespace ktune::test {

// clang-format off
inline const std::string checks_source =
#include "checks.inc"
    ;
inline const std::string language_source = checks_source +
#include "language.inc"
    ;
inline const std::string vectors_source = checks_source +
#include "vectors.inc"
    ;
inline const std::string extensions_source = checks_source +
#include "extensions.inc"
    ;
inline const std::string groups_source =
#include "groups.inc"
    ;
inline const std::string library_source =
#include "library.inc"
    ;
// clang-format on

inline Kernel opencl(const std::string& text, const char* entry) {
  return Kernel::from_source(text, entry, {.language = Language::opencl});
}

/// One function in double, in each language. It stores facts about how it was built, and a value.
inline Kernel in_double(Language language) {
  const bool is_opencl = language == Language::opencl;
  const bool is_plain = language == Language::c || language == Language::cxx;
  const std::string head = is_opencl ? "#define KERNEL kernel\n#define GLOBAL global\n"
                                       "#define CONSTANT constant\n#define PAIR (double2)\n"
                           : is_plain
                               ? "#define KERNEL\n#define GLOBAL\n#define CONSTANT const\n"
                               : "#define KERNEL __global__\n#define GLOBAL\n"
                                 "#define CONSTANT __constant__\n#define PAIR make_double2\n";
  const char* maths =
      is_opencl ? ""
      : language == Language::c
          ? "#include <math.h>\n#include <float.h>\n"
          : "#include <cmath>\n#include <cfloat>\n#include <limits>\n#define LIMITS\n";
  return Kernel::from_source(head + maths + R"(
    #define THIRD (1.0 / 3.0)
    CONSTANT double weights[] = {0.5, -2.0};
    KERNEL void k(double x, GLOBAL double* out, GLOBAL dbl* facts) {
      const int I = 1;
      double y = x > 0 ? x : 0.0;
      y *= weights[0];
      out[0] = sqrt(y) * THIRD + fmax(pow(y, 2.0), 1e-3) / weights[I] + M_PI;
      facts[0] = sizeof(double);
      facts[1] = sizeof(0.1 * x + 2);
      facts[2] = sizeof(exp(x));
      facts[3] = DBL_MAX * DBL_MIN > 3.9 && DBL_MAX * DBL_MIN <= 4 ? DBL_EPSILON : 0.0;
    #ifdef LIMITS
      if (std::numeric_limits<double>::epsilon() != DBL_EPSILON) facts[3] = -1;
    #endif
      facts[4] = sqrt((dbl)0.1);
    #ifdef PAIR
      double2 pair = PAIR(x, 2.0);
    #ifdef __OPENCL_VERSION__
      pair = select(0.5 * pair + x, pair, pair > 0.0);
    #else
      double sine, cosine;
      sincos(x - 3.0, &sine, &cosine);
      __shared__ double sums[2];
      sums[0] = sums[1] = sine;
      atomicAdd(&sums[0], cosine);
      atomicAdd(&sums[1], 0.5);
      pair.y = atomicAdd(&sums[1], 0.5);
      pair.y += sums[0] + sums[1] / 2;
    #endif
      facts[5] = sizeof pair / pair.y;
    #else
      facts[5] = sizeof x;
    #endif
    })",
                             "k", {.language = language});
}

}  // namespace ktune::test
