#include "core/inspect/prelude.hpp"

#include <fmt/format.h>

#include "core/source/language.hpp"

namespace ktune::detail::inspect {
namespace {

constexpr std::string_view standard =
#include "prelude_standard.cuh.inc"
    ;
constexpr std::string_view cuda =
#include "prelude_cuda.cuh.inc"
    ;
constexpr std::string_view opencl =
#include "prelude_opencl.cl.inc"
    ;

constexpr std::string_view cuda_macros = R"(
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
)";

constexpr std::string_view no_compiler_macros = R"(
#undef __CUDA__
#undef __CUDA_ARCH__
#undef __NVPTX__
)";

constexpr std::string_view hip_macros = R"(
#define __HIP__ 1
#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1
)";

constexpr std::string_view opencl_macros = R"(
#define __OPENCL_VERSION__ 120
#define __IMAGE_SUPPORT__ 1
)";

}  // namespace

std::string prelude_for(const InspectRequest& request) {
  const auto predefines = [&](std::string_view macro) {
    return request.predefines.find(macro) != std::string::npos;
  };
  if (is_plain(request.language)) {
    return fmt::format("{}\n{}", request.predefines, standard);
  }
  if (request.language == Language::opencl) {
    // clang claims every extension. A target that lists its own is believed instead.
    const auto* unclaimed = predefines("cl_khr_") ? "#undef cl_khr_fp16\n#undef cl_khr_fp64" : "";
    return fmt::format("{}{}{}\n{}\n", opencl, opencl_macros, unclaimed, request.predefines);
  }
  // Sources test for the compiler, which is the target's and not always the language's own.
  const bool described = predefines("__CUDACC__") || predefines("__HIPCC__");
  const bool is_hip = request.language == Language::hip;
  return fmt::format("{}{}{}\n{}{}", described || is_hip ? no_compiler_macros : "",
                     described ? ""
                     : is_hip  ? hip_macros
                               : cuda_macros,
                     request.predefines, standard, cuda);
}

}  // namespace ktune::detail::inspect
