// The cuda back end's two compilers, as the plugin's table shows them.
#include "plugins/common/gpu/compiler.hpp"

#include "plugins/cuda/compilers.hpp"
#include "plugins/cuda/installation.hpp"

namespace ktune::plugin::gpu {
namespace {

/// The macros that tell sm_90a from sm_90, and the instructions that only such targets have.
constexpr const char* specific_words =
    "_ARCH_FEAT_ _ARCH_HAS_FEATURE _ARCH_SPECIFIC _FAMILY_SPECIFIC NV_HAS_FEATURE_SM wgmma. "
    "tcgen05. setmaxnreg.";

}  // namespace

uint32_t codegen_version() { return 1; }

const char* const* scrubbed_variables() {
  static constexpr const char* names[] = {"NVRTC_*", "NVVM_*", "LIBNVVM_*",   "NV_NVVM_*",
                                          "PTXAS_*", "EDG_*",  "USR_INCLUDE", "SOURCE_DATE_EPOCH",
                                          nullptr};
  return names;
}

const char* usual_target() { return "sm_90"; }

std::array<CompilerFunctions, 2> compilers() {
  return {{{"nvrtc", cuda::nvrtc_variable, cuda::describe_nvrtc, cuda::compile_with_nvrtc,
            cuda::precompile_with_nvrtc},
           {"nvcc", "KTUNE_NVCC", cuda::describe_nvcc, cuda::compile_with_nvcc}}};
}

Target describe_target(std::string_view name) {
  const cuda::Architecture architecture(name);
  const cuda::NvrtcFiles nvrtc(architecture, nullptr);
  return {std::string(name),
          nvrtc.identity(),
          architecture.predefines(),
          nvrtc.library,
          architecture.has_specific_form() ? std::string(name) + 'a' : "",
          specific_words};
}

SecondCompiler describe_second_compiler(std::string_view target) {
  return cuda::find_nvcc(cuda::Architecture(target));
}

}  // namespace ktune::plugin::gpu
