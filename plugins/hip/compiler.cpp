// The hip back end's two compilers, as the plugin's table shows them.
#include "plugins/common/gpu/compiler.hpp"

#include "plugins/hip/compilers.hpp"
#include "plugins/hip/installation.hpp"

namespace ktune::plugin::gpu {

uint32_t codegen_version() { return 2; }

const char* const* scrubbed_variables() {
  static constexpr const char* names[] = {"AMD_COMGR_*",
                                          "AMD_OCL_*",
                                          "HIPRTC_*",
                                          "HIP_PATH",
                                          "HIP_CLANG_PATH",
                                          "HIP_DEVICE_LIB_PATH",
                                          "DEVICE_LIB_PATH",
                                          "LLVM_PATH",
                                          "GPU_ENABLE_WAVE32_MODE",
                                          "GPU_ENABLE_WGP_MODE",
                                          "CCC_OVERRIDE_OPTIONS",
                                          "CPATH",
                                          "C_INCLUDE_PATH",
                                          "CPLUS_INCLUDE_PATH",
                                          "SOURCE_DATE_EPOCH",
                                          nullptr};
  return names;
}

const char* usual_target() { return "gfx90a"; }

std::array<CompilerFunctions, 2> compilers() {
  return {{{"hiprtc", hip::hiprtc_variable, hip::describe_hiprtc, hip::compile_with_hiprtc},
           {"hipcc", "KTUNE_HIPCC", hip::describe_clang, hip::compile_with_clang}}};
}

Target describe_target(std::string_view name) {
  const hip::Architecture architecture(name);
  const hip::HiprtcFiles hiprtc(architecture, nullptr);
  return {architecture.name(), hiprtc.identity(), architecture.predefines(), hiprtc.library};
}

SecondCompiler describe_second_compiler(std::string_view target) {
  return hip::find_clang(hip::Architecture(target));
}

}  // namespace ktune::plugin::gpu
