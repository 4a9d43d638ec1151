#include "plugins/hip/source.hpp"

#include <fmt/core.h>

#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/rtc.hpp"
#include "plugins/common/options.hpp"

namespace ktune::plugin::hip {
namespace {

constexpr std::pair<const char*, const char*> stand_ins[] = {
    {
        "ktune/cuda_prelude.h",
#include "cuda_prelude.inc"
    },
    {
        "ktune/cuda_vectors.h",
#include "cuda_vectors.inc"
    },
    {
        "ktune/hip_prelude.h",
#include "hip_prelude.inc"
    },
    {
        "math_constants.h",
#include "math_constants.inc"
    },
    {"cuda_fp16.h", "#include <hip/hip_fp16.h>\n"},
};

/// All that a kernel takes from these is in HIP's runtime header or in a prelude.
constexpr const char* cuda_headers[] = {"cuda.h",
                                        "cuda_runtime.h",
                                        "cuda_runtime_api.h",
                                        "device_functions.h",
                                        "device_launch_parameters.h",
                                        "vector_functions.h",
                                        "vector_types.h"};

/// The compiler has no option for it, only an attribute of kernels.
std::string register_cap(const ktune_compile_request& request) {
  if (request.max_registers == 0) return {};
  // Where accumulation registers share the file, the compiler allows twice what it is told.
  const std::string_view target = request.target;
  const bool doubles =
      target.starts_with("gfx90a") || target.starts_with("gfx94") || target.starts_with("gfx95");
  return fmt::format(
      "#undef __global__\n#define __global__ __attribute__((global, amdgpu_num_vgpr({})))\n",
      doubles ? request.max_registers / 2 : request.max_registers);
}

/// Whether a CUDA source may define operators of its own, which HIP's vectors would clash with.
bool needs_plain_vectors(const ktune_compile_request& request) {
  const auto defines_any = [](const char* text) { return contains(text, "operator"); };
  return request.language == KTUNE_LANGUAGE_CUDA &&
         (defines_any(request.source) ||
          std::any_of(request.headers, request.headers + request.header_count,
                      [&](const ktune_file* header) { return defines_any(header->text); }));
}

}  // namespace

Headers own_headers() {
  Headers headers = gpu::hip_names();
  headers.insert(std::begin(stand_ins), std::end(stand_ins));
  for (const char* name : cuda_headers) headers.emplace(name, "");
  for (const std::string& lane :
       split("char uchar short ushort int uint long ulong longlong ulonglong float double", " ")) {
    for (int lanes = 1; lanes <= 4; ++lanes) {
      headers["ktune/cuda_vectors.h"] += fmt::format(
          "#define {0}{1} __ktune_{0}{1}\n#define make_{0}{1} __ktune_make_{0}{1}\n", lane, lanes);
    }
  }
  return headers;
}

std::string prelude_for(uint32_t language) {
  return fmt::format("#include <ktune/{}_prelude.h>\n",
                     language == KTUNE_LANGUAGE_HIP ? "hip" : "cuda");
}

std::string source_for(const ktune_compile_request& request, std::string_view runtime) {
  const std::string prelude =
      fmt::format("{}{}{}{}", runtime, register_cap(request), prelude_for(request.language),
                  needs_plain_vectors(request) ? "#include <ktune/cuda_vectors.h>\n" : "");
  // hiprtc's own name expressions miss kernels in unnamed namespaces, and blame the user's last
  // file for a wrong name.
  return gpu::with_prelude(prelude, request) + gpu::entry_pointers(request);
}

Strings options_for(const ktune_compile_request& request) {
  refuse_file_options(request, clang_file_options);
  // -fuse-cuid=none keeps a hash of the temporary file's name out of the symbols.
  Strings options{"-std=c++17", "-fuse-cuid=none"};
  if (request.fast_math != 0) options.emplace_back("-ffast-math");
  if (has_explicit_fma(request))
    options.insert(options.end(), {"-ffp-contract=off", "-D__KTUNE_FMA__=1"});
  gpu::add_user_options(request, options);
  for (const std::string& option : options) {
    for (const char* name : {"--offload-arch", "--gpu-architecture", "--amdgpu-target", "-mcpu"}) {
      if (!option.starts_with(name)) continue;
      throw Failure(
          KTUNE_ERROR_COMPILE,
          fmt::format("the architecture comes from the target: remove {} from the options",
                      option));
    }
  }
  options.push_back(fmt::format("--offload-arch={}", request.target));
  return options;
}

}  // namespace ktune::plugin::hip
