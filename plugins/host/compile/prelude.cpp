#include "plugins/host/compile/prelude.hpp"

#include <algorithm>
#include <iterator>
#include <span>
#include <sstream>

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
    }, {"groups.cuh",
#include "groups.inc"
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
                                             "builtin_types.h",
                                             "channel_descriptor.h",
                                             "cuda_device_runtime_api.h",
                                             "driver_functions.h",
                                             "driver_types.h",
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

/// The toolkit's headers whose contents are among the rare parts.
struct StandIn {
  const char* name;
  const char* declarations;  ///< For signatures, which are read without those parts.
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
/// It comes before a source that has one of the words anywhere, so the user's macros cannot reach
/// it.
struct RarePart {
  const char* header;
  const char* words;
  const char* stand_in = "";  ///< A library that brings this header along counts as a word.
};
constexpr RarePart rare_parts[] = {{"constants.cuh", "INFINITY NAN M_PI INT_M LONG_M CHAR_ SHRT_M"},
                                   {"half.cuh", "__half _fp16.h", "cuda_fp16.h"},
                                   {"bfloat16.cuh", "_bf16.h hip_bfloat16.h", "cuda_bf16.h"},
                                   {"complex.cuh", "cuComplex.h hip_complex.h", "cuComplex.h"},
                                   {"math_constants.cuh", "math_constants.h"},
                                   {"special.cuh", "erfcx erfinv erfcinv cyl_bessel_i norm"},
                                   {"rounding.cuh", "_rz _ru _rd"},
                                   {"packed.cuh", "__v __dp"},
                                   {"clock.cuh", "clock __nanosleep"},
                                   {"groups.cuh", "cooperative_groups"}};

constexpr const char* group_stand_ins[] = {"cooperative_groups.h", "cooperative_groups/reduce.h",
                                           "cooperative_groups/scan.h",
                                           "hip/hip_cooperative_groups.h"};

// An installed toolkit may be on the compiler's own path, and would give pages of errors.
constexpr const char* unsupported_headers[] = {"cuda_fp8.h",
                                               "cuda_pipeline.h",
                                               "curand_kernel.h",
                                               "cub/cub.cuh",
                                               "cub/block/block_reduce.cuh",
                                               "cub/block/block_scan.cuh",
                                               "cub/warp/warp_reduce.cuh",
                                               "mma.h"};

/// Only host code calls these, and that is dropped. What is left is what a kernel may count on: the
/// headers that they include, and the types that a structure may share with host code.
struct HostLibrary {
  const char* headers;
  const char* includes = "";
  const char* declarations = "";
};
constexpr const char* blas_includes = "cuda_runtime.h cuComplex.h cuda_fp16.h cuda_bf16.h";
constexpr HostLibrary host_libraries[] = {
    {"cublas.h cublas_api.h cublas_v2.h cublasLt.h cublasXt.h", blas_includes,
     "typedef struct cublasContext* cublasHandle_t;\n"
     "typedef struct cublasLtContext* cublasLtHandle_t;\n"},
    {"cusolverDn.h cusolverSp.h", blas_includes,
     "typedef struct cublasContext* cublasHandle_t;\n"
     "typedef struct cusolverDnContext* cusolverDnHandle_t;\n"},
    {"cusparse.h cusparse_v2.h", "cuda_runtime.h cuComplex.h cuda_fp16.h",
     "typedef struct cusparseContext* cusparseHandle_t;\n"},
    {"cufft.h cufftXt.h", "cuda_runtime.h cuComplex.h",
     "typedef int cufftHandle;\ntypedef float cufftReal;\ntypedef double cufftDoubleReal;\n"
     "typedef float2 cufftComplex;\ntypedef double2 cufftDoubleComplex;\n"},
    {"curand.h", "cuda_runtime.h", "typedef struct curandGenerator_st* curandGenerator_t;\n"},
    {"cudnn.h", "cuda_runtime.h", "typedef struct cudnnContext* cudnnHandle_t;\n"},
    {"nccl.h", "cuda_runtime.h cuda_fp16.h cuda_bf16.h", "typedef struct ncclComm* ncclComm_t;\n"},
    {"cuda_gl_interop.h cuda_occupancy.h cuda_profiler_api.h cudaProfiler.h cudnn_frontend.h "
     "cupti.h nvml.h nvrtc.h nvToolsExt.h nvToolsExtCuda.h nvToolsExtCudaRt.h nvtx3/nvToolsExt.h "
     "nvtx3/nvToolsExtCuda.h nvtx3/nvToolsExtCudaRt.h nvtx3/nvtx3.hpp"},
    {"hipblas/hipblas.h hipfft/hipfft.h rocblas/rocblas.h"},
    {"thrust/binary_search.h thrust/copy.h thrust/count.h thrust/device_ptr.h "
     "thrust/device_vector.h thrust/execution_policy.h thrust/extrema.h thrust/fill.h "
     "thrust/for_each.h thrust/functional.h thrust/generate.h thrust/host_vector.h "
     "thrust/inner_product.h thrust/reduce.h thrust/remove.h thrust/scan.h thrust/sequence.h "
     "thrust/sort.h thrust/transform.h thrust/transform_reduce.h thrust/unique.h"}};

Strings words_in(const char* text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string words_for(const RarePart& part) {
  std::string words = part.words;
  for (const HostLibrary& library : host_libraries) {
    if (std::ranges::count(words_in(library.includes), part.stand_in) != 0)
      words += std::string(" ") + library.headers;
  }
  return words;
}

Headers stand_ins() {
  Headers headers;
  for (const char* name : runtime_stand_ins) headers[name] = "#include <__ktune/runtime.cuh>\n";
  for (const char* name : half_stand_ins) headers[name] = half_names;
  for (const StandIn& header : library_stand_ins) headers[header.name] = header.declarations;
  for (const char* name : group_stand_ins) headers[name] = "#include <__ktune/groups.cuh>\n";
  for (const HostLibrary& library : host_libraries) {
    // As text, since a stand-in is written only for a source that names it.
    std::string text;
    for (const std::string& name : words_in(library.includes)) text += headers.at(name);
    for (const std::string& name : words_in(library.headers))
      headers[name] = text + library.declarations;
  }
  for (const std::string name : unsupported_headers)
    headers[name] = "#error \"the host back end does not support <" + name + ">\"\n";
  return headers;
}

void write_headers(const Workspace& workspace, std::span<const Header> headers) {
  for (const Header& header : headers) {
    workspace.write(std::string("include/__ktune/") + header.name, header.text);
  }
}

}  // namespace

bool may_mention(const ktune_compile_request& request, std::string_view word) {
  const auto has = [&](std::string_view text) { return text.find(word) != std::string_view::npos; };
  return request.include_folder_count > 0 || has(request.source) ||
         std::ranges::any_of(std::span(request.headers, request.header_count),
                             [&](const ktune_file* header) { return has(header->text); });
}

void describe_prelude(std::uint32_t language, const std::string& macros, Environment& described) {
  described.predefines += gpu_predefines;
  described.prelude = "#include <__ktune/constants.cuh>\n";
  if (language == KTUNE_LANGUAGE_HIP) {
    described.predefines += hip_predefines;
    described.prelude += "#include <stdint.h>\n#include <__ktune/hip_vectors.cuh>\n";
  }
  described.prelude += macros;
  described.headers = stand_ins();
  for (const std::span<const Header> headers :
       {std::span<const Header>(common_headers), std::span<const Header>(gpu_headers)}) {
    for (const Header& header : headers)
      described.headers[std::string("__ktune/") + header.name] = header.text;
  }
  described.lowering_parts = {{"", "#include <__ktune/prelude.cuh>\n"}};
  for (const RarePart& part : rare_parts)
    described.lowering_parts.emplace_back(words_for(part),
                                          std::string("#include <__ktune/") + part.header + ">\n");
  described.lowering_parts.emplace_back("", "#line 1 \"<options>\"\n" + macros);
}

std::string write_prelude(const Workspace& workspace, const ktune_compile_request& request) {
  if (request.language == KTUNE_LANGUAGE_C) return {};
  write_headers(workspace, common_headers);
  if (!is_gpu_language(request.language)) return "#include <__ktune/entry.cuh>\n";

  write_headers(workspace, gpu_headers);
  for (const auto& [name, text] : stand_ins()) {
    if (may_mention(request, name)) workspace.write("include/" + name, text);
  }
  return std::string(gpu_predefines) +
         (request.language == KTUNE_LANGUAGE_HIP ? hip_predefines : "");
}

}  // namespace ktune::plugin::host
