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
    }, {"constants.cuh",
#include "constants.inc"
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
    }, {"maths.cuh",
#include "maths.inc"
    }, {"prelude.cuh",
#include "prelude.inc"
    }, {"runtime.cuh",
#include "runtime.inc"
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

// An installed toolkit may be on the compiler's own path, and would give pages of errors.
constexpr const char* unsupported_headers[] = {
    "cooperative_groups.h", "cuda_bf16.h", "cuda_fp8.h",         "cuda_pipeline.h",
    "curand_kernel.h",      "mma.h",       "hip/hip_bfloat16.h", "hip/hip_cooperative_groups.h"};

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
  for (const char* word : {"INFINITY", "NAN", "M_PI", "INT_M", "LONG_M", "CHAR_", "SHRT_M"}) {
    if (may_mention(request, word)) text += "#include <__ktune/constants.cuh>\n";
  }
  // Included here and not by its stand-in, so that the user's macros cannot reach it.
  if (may_mention(request, "__half") || may_mention(request, "_fp16.h")) {
    text += "#include <__ktune/half.cuh>\n";
  }
  return text.append(source_marker).append("\n");
}

}  // namespace ktune::plugin::host
