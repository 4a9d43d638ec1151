#include "plugins/cuda/headers.hpp"

#include <fmt/core.h>

#include "plugins/common/gpu/locate.hpp"

namespace ktune::plugin::cuda {
namespace {

constexpr std::pair<const char*, const char*> stand_ins[] = {
    {
        "ktune/cuda_prelude.h",
#include "cuda_prelude.inc"
    },
    {
        "ktune/hip_prelude.h",
#include "hip_prelude.inc"
    },
    {
        "ktune/hip_vectors.h",
#include "hip_vectors.inc"
    },
    {"hip/hip_runtime.h", "#include <ktune/hip_names.h>\n"},
    {"hip/hip_runtime_api.h", ""},
    {"hip/hip_vector_types.h", ""},
    {"hip/device_functions.h", ""},
    {"hip/math_functions.h", ""},
    {"hip/hip_fp16.h", "#include <cuda_fp16.h>\n"},
    {"hip/hip_bf16.h",
     "#include <cuda_bf16.h>\n"
     "typedef __nv_bfloat16 __hip_bfloat16;\ntypedef __nv_bfloat162 __hip_bfloat162;\n"},
    {"hip/hip_cooperative_groups.h", "#include <cooperative_groups.h>\n"},
};

/// The C++ library's headers that libcu++ has too. It includes <version> itself, if there is one.
constexpr const char* headers_of_libcudacxx[] = {
    "algorithm",   "array",   "bit",     "complex",  "concepts", "functional", "initializer_list",
    "iterator",    "numbers", "numeric", "optional", "ratio",    "span",       "tuple",
    "type_traits", "utility", "variant"};

void add_libcudacxx(const std::string& folder, Headers& headers) {
  for (const std::string name : headers_of_libcudacxx) {
    // Some releases keep the algorithms under a name of their own.
    for (const std::string& file : {name, "__" + name + "_", "__" + name}) {
      if (!gpu::is_file(fmt::format("{}/cuda/std/{}", folder, file))) continue;
      // The host's library orders a tuple's members, and aligns a complex number, in another way.
      const bool foreign = name == "tuple" || name == "complex";
      headers.emplace(name,
                      fmt::format("#include <cuda/std/{}>\n"
                                  "namespace std {{ using namespace ::cuda::std; }}\n{}",
                                  file, foreign ? "#define __KTUNE_FOREIGN_LAYOUTS__\n" : ""));
    }
  }
}

}  // namespace

std::string prelude_for(uint32_t language) {
  return fmt::format("#include <ktune/{}_prelude.h>\n",
                     language == KTUNE_LANGUAGE_HIP ? "hip" : "cuda");
}

Headers own_headers() {
  Headers headers = gpu::hip_names();
  headers.insert(std::begin(stand_ins), std::end(stand_ins));
  return headers;
}

Headers headers_for_nvrtc(const Strings& folders) {
  Headers headers = own_headers();
  headers.merge(gpu::standard_stand_ins());
  headers.emplace("new", "");  // Its placement forms are built in.
  const auto has = [&](const char* name) {
    return std::ranges::find_if(folders, [&](auto& folder) { return gpu::is_file(folder + name); });
  };
  if (const auto folder = has("/cuda/std/version"); folder != folders.end())
    add_libcudacxx(*folder, headers);
  if (folders.empty()) headers.emplace("cuda.h", "");
  if (has("/crt/host_defines.h") == folders.end()) {
    // All that a kernel takes from these is built into NVRTC.
    for (const char* name : {"cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h",
                             "vector_types.h", "vector_functions.h"}) {
      headers.emplace(name, "");
    }
  }
  return headers;
}

}  // namespace ktune::plugin::cuda
