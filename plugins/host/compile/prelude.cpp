#include "plugins/host/compile/prelude.hpp"

#include <algorithm>
#include <span>

#include "plugins/host/compile/rewriter.hpp"

namespace ktune::plugin::host {
namespace {

struct Header {
  const char* name;
  const char* text;
};

// clang-format off
constexpr Header common_headers[] = {
    {"abi.cuh",
#include "abi.inc"
    }, {"entry.cuh",
#include "entry.inc"
    }};

constexpr Header gpu_headers[] = {
    {"atomics.cuh",
#include "atomics.inc"
    }, {"bfloat16.cuh",
#include "bfloat16.inc"
    }, {"clock.cuh",
#include "clock.inc"
    }, {"complex.cuh",
#include "complex.inc"
    }, {"constants.cuh",
#include "constants.inc"
    }, {"exact.cuh",
#include "exact.inc"
    }, {"grid.cuh",
#include "grid.inc"
    }, {"half.cuh",
#include "half.inc"
    }, {"hip_vectors.cuh",
#include "hip_vectors.inc"
    }, {"intrinsics.cuh",
#include "intrinsics.inc"
    }, {"loops.cuh",
#include "loops.inc"
    }, {"math_constants.cuh",
#include "math_constants.inc"
    }, {"maths.cuh",
#include "maths.inc"
    }, {"narrow.cuh",
#include "narrow.inc"
    }, {"packed.cuh",
#include "packed.inc"
    }, {"prelude.cuh",
#include "prelude.inc"
    }, {"rounding.cuh",
#include "rounding.inc"
    }, {"runtime.cuh",
#include "runtime.inc"
    }, {"special.cuh",
#include "special.inc"
    }, {"vectors.cuh",
#include "vectors.inc"
    }, {"warp.cuh",
#include "warp.inc"
    }};
// clang-format on

constexpr const char* runtime_stand_ins[] = {"cuda.h",
                                             "cuda_runtime.h",
                                             "cuda_runtime_api.h",
                                             "device_atomic_functions.h",
                                             "device_functions.h",
                                             "device_launch_parameters.h",
                                             "math_functions.h",
                                             "vector_functions.h",
                                             "vector_types.h",
                                             "hip/device_functions.h",
                                             "hip/hip_runtime.h",
                                             "hip/hip_runtime_api.h",
                                             "hip/hip_vector_types.h",
                                             "hip/math_functions.h"};

constexpr const char* half_stand_ins[] = {"cuda_fp16.h", "hip/hip_fp16.h"};
constexpr const char* half_names = "typedef __half half;\ntypedef __half2 half2;\n";

/// The headers of which the prelude has all that they declare, once a source names them.
struct StandIn {
  const char* name;
  const char* declarations;  ///< For a reader that does not see the prelude.
};
constexpr const char* bfloat16_types =
    "#ifndef __KTUNE_BFLOAT16\n#define __KTUNE_BFLOAT16\n"
    "struct __nv_bfloat16 { unsigned short bits; __nv_bfloat16() = default; __nv_bfloat16(float); "
    "operator float() const; };\n"
    "struct alignas(4) __nv_bfloat162 { __nv_bfloat16 x, y; };\n"
    "typedef __nv_bfloat16 nv_bfloat16, __hip_bfloat16, hip_bfloat16;\n"
    "typedef __nv_bfloat162 nv_bfloat162, __hip_bfloat162;\n#endif\n";
constexpr StandIn library_stand_ins[] = {
    {"cuComplex.h", "#include <__ktune/complex.cuh>\n"},
    {"hip/hip_complex.h", "#include <__ktune/complex.cuh>\n"},
    {"math_constants.h", "#include <__ktune/math_constants.cuh>\n"},
    {"cuda_bf16.h", bfloat16_types},
    {"hip/hip_bf16.h", bfloat16_types},
    {"hip/hip_bfloat16.h", bfloat16_types}};

/// A part of the library that few kernels use, and whose reading would slow the others' compiles.
/// It comes before a source that has the text anywhere, and so the user's macros cannot reach it.
struct RarePart {
  const char* text;
  const char* header;
};
// clang-format off
constexpr RarePart rare_parts[] = {
    {"INFINITY", "constants.cuh"}, {"NAN", "constants.cuh"}, {"M_PI", "constants.cuh"},
    {"INT_M", "constants.cuh"}, {"LONG_M", "constants.cuh"}, {"CHAR_", "constants.cuh"},
    {"SHRT_M", "constants.cuh"},
    {"__half", "half.cuh"}, {"_fp16.h", "half.cuh"},
    {"_bf16.h", "bfloat16.cuh"}, {"hip_bfloat16.h", "bfloat16.cuh"},
    {"cuComplex.h", "complex.cuh"}, {"hip_complex.h", "complex.cuh"},
    {"math_constants.h", "math_constants.cuh"},
    {"erfcx", "special.cuh"}, {"erfinv", "special.cuh"}, {"erfcinv", "special.cuh"},
    {"cyl_bessel_i", "special.cuh"}, {"norm", "special.cuh"},
    {"_rz", "rounding.cuh"}, {"_ru", "rounding.cuh"}, {"_rd", "rounding.cuh"},
    {"__v", "packed.cuh"}, {"__dp", "packed.cuh"},
    {"clock", "clock.cuh"}, {"__nanosleep", "clock.cuh"}};
// clang-format on

// An installed toolkit may be on the compiler's own path, and would give pages of errors.
constexpr const char* unsupported_headers[] = {
    "cooperative_groups.h", "cuda_fp8.h", "cuda_pipeline.h",
    "curand_kernel.h",      "mma.h",      "hip/hip_cooperative_groups.h"};

void write_headers(const Workspace& workspace, std::span<const Header> headers) {
  for (const Header& header : headers) {
    workspace.write(std::string("include/__ktune/") + header.name, header.text);
  }
}

void write_stand_ins(const Workspace& workspace, const ktune_compile_request& request) {
  const auto write = [&](const std::string& name, const std::string& text) {
    if (may_mention(request, name)) workspace.write("include/" + name, text);
  };
  for (const char* name : runtime_stand_ins) write(name, "#include <__ktune/runtime.cuh>\n");
  for (const char* name : half_stand_ins)
    write(name, std::string("#include <__ktune/half.cuh>\n") + half_names);
  for (const StandIn& header : library_stand_ins) write(header.name, "");
  for (const std::string name : unsupported_headers) {
    write(name, "#error \"the host back end does not support <" + name + ">\"\n");
  }
}

}  // namespace

bool may_mention(const ktune_compile_request& request, std::string_view word) {
  const auto has = [&](std::string_view text) { return text.find(word) != std::string_view::npos; };
  return request.include_folder_count > 0 || has(request.source) ||
         std::ranges::any_of(std::span(request.headers, request.header_count),
                             [&](const ktune_file* header) { return has(header->text); });
}

void describe_prelude(std::uint32_t language, Environment& described) {
  described.predefines += gpu_predefines;
  described.prelude = "#include <__ktune/constants.cuh>\n";
  if (language == KTUNE_LANGUAGE_HIP) {
    described.predefines += hip_predefines;
    described.prelude += "#include <stdint.h>\n#include <__ktune/hip_vectors.cuh>\n";
  }
  for (const Header& header : gpu_headers)
    described.headers[std::string("__ktune/") + header.name] = header.text;
  for (const char* name : runtime_stand_ins)
    described.headers[name] = "#include <__ktune/runtime.cuh>\n";
  for (const char* name : half_stand_ins) described.headers[name] = half_names;
  for (const StandIn& header : library_stand_ins)
    described.headers[header.name] = header.declarations;
}

std::string write_prelude(const Workspace& workspace, const ktune_compile_request& request) {
  if (request.language == KTUNE_LANGUAGE_C) return {};
  write_headers(workspace, common_headers);
  if (!is_gpu_language(request.language)) return "#include <__ktune/entry.cuh>\n";

  write_headers(workspace, gpu_headers);
  write_stand_ins(workspace, request);
  std::string text = gpu_predefines;
  if (request.language == KTUNE_LANGUAGE_HIP) text += hip_predefines;
  text += "#include <__ktune/prelude.cuh>\n";
  for (const RarePart& part : rare_parts) {
    if (may_mention(request, part.text))
      text.append("#include <__ktune/").append(part.header).append(">\n");
  }
  return text.append(source_marker).append("\n");
}

}  // namespace ktune::plugin::host
