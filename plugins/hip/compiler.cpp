// Compiling with hiprtc.
#include "plugins/common/gpu/compiler.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/rtc.hpp"
#include "plugins/common/library.hpp"
#include "plugins/common/options.hpp"
#include "plugins/hip/code_object.hpp"
#include "plugins/hip/target.hpp"
#include "plugins/hip/toolkit.hpp"

namespace ktune::plugin::gpu {
namespace {

constexpr const char* override_variable = "KTUNE_HIPRTC";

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
        "math_constants.h",
#include "math_constants.inc"
    },
};

/// All that a kernel takes from these is in hiprtc or a prelude.
constexpr const char* built_in_headers[] = {
    "cuda.h",
    "cuda_fp16.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "device_functions.h",
    "device_launch_parameters.h",
    "vector_functions.h",
    "vector_types.h",
    "hip/device_functions.h",
    "hip/hip_fp16.h",
    "hip/hip_runtime.h",
    "hip/hip_runtime_api.h",
    "hip/hip_vector_types.h",
    "hip/math_functions.h",
    "hip/amd_detail/amd_device_functions.h",
    "hip/amd_detail/amd_hip_vector_types.h",
};

/// hiprtc's files. `library` is empty if it is not installed.
struct Installation {
  Toolkit toolkit = hip::rocm();
  // Early releases of HIP 5 have hiprtc inside the runtime.
  std::string library = toolkit.find_compiler(
      override_variable,
      {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5", "libamdhip64.so.5"});
  /// The compiler proper, which hiprtc opens by name.
  std::string comgr = library.empty() ? "" : toolkit.find_companion(library, comgr_names());

  Strings comgr_names() const {
    const std::string version = version_in_name(library);
    const bool before_6_4 =
        version.starts_with("5") || (version.starts_with("6.") && version < "6.4");
    if (before_6_4) return {"libamd_comgr.so.2"};
    return {"libamd_comgr.so.3", "libamd_comgr.so.2"};
  }

  std::string identity() const {
    if (library.empty() || comgr.empty()) return {};
    const LibraryFacts facts = read_library(comgr);
    std::string parts =
        fmt::format("build {}, comgr {}", read_library(library).fingerprint, facts.fingerprint);
    // A distribution's comgr leaves code generation to an LLVM that is updated separately.
    for (const std::string& name : facts.needed) {
      if (!name.starts_with("libLLVM") && !name.starts_with("libclang")) continue;
      parts += fmt::format(", {} {}", name.substr(0, name.find(".so")),
                           read_library(toolkit.find_companion(comgr, {name})).fingerprint);
    }
    const std::string version = version_in_name(library);
    return fmt::format("hiprtc {}{}({})", version, version.empty() ? "" : " ", parts);
  }
};

/// Fails unless comgr knows the target, for hiprtc crashes on one that it does not.
void check_known(const Library& comgr, const hip::Architecture& architecture) {
  const std::string triple = "amdgcn-amd-amdhsa--";
  const auto name_at = comgr.require<int (*)(std::size_t, const char**)>("amd_comgr_get_isa_name");
  Strings known;
  for (const char* name = nullptr; name_at(known.size(), &name) == 0;) {
    known.push_back(std::string(name).substr(triple.size()));
  }
  if (std::ranges::count(known, architecture.processor) == 0) {
    throw Failure(KTUNE_ERROR_UNKNOWN_TARGET,
                  fmt::format("this hiprtc does not know {}: it knows {}", architecture.processor,
                              fmt::join(known, ", ")));
  }
  struct Metadata {
    uint64_t handle;
  } metadata{};
  const auto describe =
      comgr.require<int (*)(const char*, Metadata*)>("amd_comgr_get_isa_metadata");
  if (describe((triple + architecture.name()).c_str(), &metadata) != 0) {
    throw Failure(KTUNE_ERROR_UNKNOWN_TARGET,
                  fmt::format("{} names a feature that {} does not have", architecture.name(),
                              architecture.processor));
  }
  comgr.require<int (*)(Metadata)>("amd_comgr_destroy_metadata")(metadata);
}

/// Takes "TEMPORARY/comgr-XXXXXX/include/" and the like off the file names in a log.
std::string without_temporary_folders(std::string log, const std::string& temporary) {
  const std::string prefix = temporary + "/comgr-";
  for (std::size_t at = log.find(prefix); at != std::string::npos; at = log.find(prefix, at)) {
    const std::size_t inner = log.find('/', at + prefix.size());
    const std::size_t name = inner == std::string::npos ? inner : log.find('/', inner + 1);
    if (name == std::string::npos) break;
    log.erase(at, name + 1 - at);
  }
  return log;
}

std::string pointer_name(std::size_t index) { return fmt::format("__ktune_entry_{}", index); }

/// Instantiates each entry and keeps its address in a variable, which leads to its symbol.
/// hiprtc's own name expressions miss kernels in unnamed namespaces, and blame the user's last
/// file for a wrong name.
std::string entry_pointers(const ktune_compile_request& request) {
  std::string text = "\n#line 1 \"kernel names\"\n";
  for (std::size_t i = 0; i < request.entry_count; ++i) {
    text += fmt::format("extern \"C\" {{ __device__ auto* {} = &{}; }}\n", pointer_name(i),
                        request.entries[i]->name);
  }
  return text;
}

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

Strings options_for(const ktune_compile_request& request, const Strings& include_folders) {
  refuse_file_options(request, clang_file_options);
  // -fuse-cuid=none keeps a hash of the temporary file's name out of the symbols.
  Strings options{"-std=c++17", "-nostdinc", "-fuse-cuid=none"};
  if (request.fast_math != 0) options.emplace_back("-ffast-math");
  add_user_options(request, options);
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
  for (const std::string& folder : include_folders) options.push_back("-idirafter" + folder);
  return options;
}

}  // namespace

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

Target describe_target(std::string_view name) {
  const hip::Architecture architecture(name);
  return {architecture.name(), Installation().identity(), architecture.predefines()};
}

Compiled compile(const ktune_compile_request& request) {
  const hip::Architecture architecture(request.target);
  const Installation installation;
  if (installation.library.empty()) {
    fail_without_compiler("hiprtc", override_variable, "install ROCm, set ROCM_PATH");
  }
  if (installation.comgr.empty()) {
    throw Failure(KTUNE_ERROR_UNAVAILABLE, "hiprtc needs libamd_comgr, which is not installed");
  }
  Strings folders{installation.toolkit.find_headers(installation.library, "hip/hip_version.h")};
  std::erase(folders, "");
  // comgr would search its include folder first, although it may belong to another release.
  const ScopedVariable no_other_headers("ROCM_PATH", nullptr);
  const std::string temporary = real_path(".");
  const ScopedVariable temporary_folder("TMPDIR", temporary.c_str());
  const ScopedVariable no_cache("AMD_COMGR_CACHE", "0");
  check_known(Library("AMD's compiler", {installation.comgr}), architecture);
  const Library hiprtc("hiprtc", {installation.library});

  Headers headers = common_headers(request);
  for (const auto& [name, text] : stand_ins) headers.emplace(name, text);
  for (const char* name : built_in_headers) headers.emplace(name, "");
  const std::string source =
      register_cap(request) +
      with_prelude(
          request.language == KTUNE_LANGUAGE_HIP ? "ktune/hip_prelude.h" : "ktune/cuda_prelude.h",
          request) +
      entry_pointers(request);

  Program program(hiprtc, "hiprtc", source, "source.hip", headers);
  const bool succeeded = program.compile(options_for(request, folders));
  Compiled compiled;
  compiled.log = without_temporary_folders(program.log(), temporary);
  if (!succeeded) {
    throw Failure(KTUNE_ERROR_COMPILE,
                  compiled.log.empty() ? "hiprtc failed and gave no reason" : compiled.log);
  }
  compiled.binary = program.output("Code");
  if (!Elf::has_magic(compiled.binary)) {
    throw Failure(KTUNE_ERROR_COMPILE,
                  "with these options hiprtc makes nothing that can be loaded");
  }
  if (request.entry_count != 0) {
    const hip::CodeObject code(compiled.binary);
    for (std::size_t i = 0; i < request.entry_count; ++i) {
      const auto entry = code.kernel_behind(pointer_name(i));
      if (!entry) fail_as_no_kernel(request.entries[i]->name);
      compiled.entries.push_back(*entry);
    }
  }
  compiled.system_files = system_files(source, headers, folders);
  return compiled;
}

}  // namespace ktune::plugin::gpu
