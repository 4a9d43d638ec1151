#include "plugins/cuda/interception.hpp"

#include <dlfcn.h>

#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/locate.hpp"
#include "plugins/cuda/installation.hpp"

namespace ktune::plugin::cuda {
namespace {

constexpr const char* options_of_code[] = {"--use_fast_math",
                                           "-use_fast_math",
                                           "--std=",
                                           "-std=",
                                           "--ftz=",
                                           "-ftz=",
                                           "--fmad=",
                                           "-fmad=",
                                           "--prec-div=",
                                           "-prec-div=",
                                           "--prec-sqrt=",
                                           "-prec-sqrt=",
                                           "--maxrregcount=",
                                           "-maxrregcount=",
                                           "--restrict",
                                           "-restrict",
                                           "--extra-device-vectorization",
                                           "-extra-device-vectorization",
                                           "--ptxas-options=",
                                           "-Xptxas=",
                                           nullptr};

std::string interceptor_path() {
  Dl_info plugin{};
  dladdr(reinterpret_cast<void*>(&describe_interception), &plugin);
  const std::string path =
      gpu::real_path(gpu::folder_of(plugin.dli_fname) + "/../ktune-intercept-cuda.so");
  if (path.empty())
    throw Failure(KTUNE_ERROR_UNAVAILABLE,
                  "this ktune was built without CUPTI. Build it again with the cupti.h of CUDA "
                  "12.5 or later");
  return path;
}

}  // namespace

ktune_error* describe_interception(void* user,
                                   void (*receive)(void* user, const ktune_interception* how)) {
  return guarded([&] {
    const std::string interceptor = "CUDA_INJECTION64_PATH=" + interceptor_path();
    const std::string cupti = "KTUNE_CUPTI=" + find_cupti();
    const char* const variables[] = {interceptor.c_str(), cupti.c_str(), nullptr};
    const ktune_interception how{sizeof how, variables, options_of_code, options_of_code[0]};
    receive(user, &how);
  });
}

}  // namespace ktune::plugin::cuda
