// Compiling with NVRTC.
#include "plugins/common/gpu/compiler.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/locate.hpp"
#include "plugins/common/gpu/rtc.hpp"
#include "plugins/common/options.hpp"
#include "plugins/cuda/cubin.hpp"
#include "plugins/cuda/target.hpp"

namespace ktune::plugin::gpu {
namespace {

constexpr const char* override_variable = "KTUNE_NVRTC";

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

/// NVRTC's files. `library` is empty if it is not installed.
struct Installation {
  Toolkit toolkit{{"CUDA_HOME", "CUDA_PATH"}, {KTUNE_CUDA_ROOT, "/usr/local/cuda"}};
  std::string library = toolkit.find_compiler(
      override_variable, {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"});
  std::string builtins = library.empty() ? "" : toolkit.find_companion(library, builtins_names());

  /// The soname of the builtins has the minor version, which the library's own name may lack.
  Strings builtins_names() const {
    const std::string version = version_in_name(library);
    const std::string stem = "libnvrtc-builtins.so";
    if (version.empty()) return {stem};
    const std::size_t dot = version.find('.');
    Strings names;
    if (dot != std::string::npos) {
      names.push_back(stem + '.' + version.substr(0, version.find('.', dot + 1)));
    }
    for (int minor = 9; minor >= 0; --minor) {
      names.push_back(fmt::format("{}.{}.{}", stem, version.substr(0, dot), minor));
    }
    return names;
  }

  std::string identity() const {
    if (library.empty()) return {};
    const std::string version = version_in_name(builtins);
    return fmt::format("NVRTC {}{}(build {}, builtins {})", version, version.empty() ? "" : " ",
                       read_library(library).fingerprint,
                       builtins.empty() ? "none" : read_library(builtins).fingerprint);
  }

  Strings include_folders() const {
    const std::string folder = toolkit.find_headers(library, "cuda_fp16.h");
    if (folder.empty()) return {};
    // CUDA 13 moved CUB, Thrust and libcu++ into a folder of their own.
    if (!is_file(folder + "/cccl/cuda/std/version")) return {folder};
    return {folder, folder + "/cccl"};
  }
};

/// NVRTC puts the current folder into line information, and a worker's has a random name.
class InRootFolder {
 public:
  InRootFolder() : previous_(open(".", O_PATH | O_CLOEXEC)) {
    if (previous_ >= 0) std::ignore = chdir("/");
  }
  InRootFolder(const InRootFolder&) = delete;
  InRootFolder& operator=(const InRootFolder&) = delete;
  ~InRootFolder() {
    if (previous_ < 0) return;
    std::ignore = fchdir(previous_);
    close(previous_);
  }

 private:
  int previous_;
};

class Nvrtc {
 public:
  explicit Nvrtc(const Installation& installation) : library_(open(installation)) {
    library_.require<int (*)(int*, int*)>("nvrtcVersion")(&major_, &minor_);
    int count = 0;
    library_.require<int (*)(int*)>("nvrtcGetNumSupportedArchs")(&count);
    architectures_.resize(count);
    library_.require<int (*)(int*)>("nvrtcGetSupportedArchs")(architectures_.data());
  }

  const Library& library() const { return library_; }
  bool has_cache() const { return std::pair(major_, minor_) >= std::pair(12, 9); }
  bool knows(int number) const { return std::ranges::count(architectures_, number) != 0; }

  [[noreturn]] void fail_on(const char* target) const {
    throw Failure(KTUNE_ERROR_UNKNOWN_TARGET,
                  fmt::format("NVRTC {}.{} does not know {}: it knows sm_{}", major_, minor_,
                              target, fmt::join(architectures_, ", sm_")));
  }

 private:
  static Library open(const Installation& installation) {
    if (installation.library.empty()) {
      fail_without_compiler("NVRTC", override_variable, "install the CUDA toolkit, set CUDA_HOME");
    }
    // NVRTC asks the loader for its builtins by name, and gets these once they are loaded.
    if (!installation.builtins.empty()) {
      const Library builtins("NVRTC's builtins", {installation.builtins});
    }
    return {"NVRTC", {installation.library}};
  }

  Library library_;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> architectures_;
};

Strings options_for(const ktune_compile_request& request, const Nvrtc& nvrtc,
                    const Strings& include_folders) {
  // ptxas's files of options, and precompiled headers.
  constexpr std::string_view file_options[] = {"-optf",       "--options-file", "-pch",
                                               "--pch",       "-use-pch",       "--use-pch",
                                               "-create-pch", "--create-pch"};
  refuse_file_options(request, file_options);
  Strings options;
  add_user_options(request, options);
  const auto given = [&](std::string_view short_name, std::string_view long_name) {
    return std::ranges::any_of(options, [&](std::string_view option) {
      const std::string_view name = option.substr(0, option.find_first_of("= "));
      return name == short_name || name == long_name;
    });
  };
  if (given("-arch", "--gpu-architecture")) {
    throw Failure(KTUNE_ERROR_COMPILE,
                  "the architecture comes from the target: remove -arch from the options");
  }
  // NVRTC objects to an option that it is given twice.
  const auto add = [&](std::string_view short_name, const char* long_name) {
    if (!given(short_name, long_name)) options.emplace_back(long_name);
  };
  add("-default-device", "--device-as-default-execution-space");
  if (!given("-std", "--std")) options.emplace_back("--std=c++17");
  if (request.fast_math != 0) add("-use_fast_math", "--use_fast_math");
  if (request.max_registers != 0) {
    if (given("-maxrregcount", "--maxrregcount")) {
      throw Failure(KTUNE_ERROR_COMPILE,
                    "the configuration caps the registers: remove -maxrregcount from the options");
    }
    options.push_back(fmt::format("--maxrregcount={}", request.max_registers));
  }
  if (nvrtc.has_cache()) add("-no-cache", "--no-cache");
  options.push_back(fmt::format("--gpu-architecture={}", request.target));
  for (const std::string& folder : include_folders) options.push_back("-I" + folder);
  return options;
}

Headers headers_for(const ktune_compile_request& request, bool has_toolkit_headers) {
  Headers headers = common_headers(request);
  for (const auto& [name, text] : stand_ins) headers.emplace(name, text);
  if (!has_toolkit_headers) {
    // All that a kernel takes from these is built into NVRTC.
    for (const char* name : {"cuda.h", "cuda_runtime.h", "cuda_runtime_api.h",
                             "device_launch_parameters.h", "vector_types.h"}) {
      headers.emplace(name, "");
    }
  }
  return headers;
}

}  // namespace

uint32_t codegen_version() { return 1; }

const char* const* scrubbed_variables() {
  static constexpr const char* names[] = {"NVRTC_*", "NVVM_*", "LIBNVVM_*",   "NV_NVVM_*",
                                          "PTXAS_*", "EDG_*",  "USR_INCLUDE", "SOURCE_DATE_EPOCH",
                                          nullptr};
  return names;
}

Target describe_target(std::string_view name) {
  const cuda::Architecture architecture(name);
  return {std::string(name), Installation().identity(), architecture.predefines()};
}

Compiled compile(const ktune_compile_request& request) {
  const cuda::Architecture architecture(request.target);
  const Installation installation;
  const Nvrtc nvrtc(installation);
  if (!nvrtc.knows(architecture.number)) nvrtc.fail_on(request.target);

  const Strings folders = installation.include_folders();
  const Headers headers = headers_for(request, !folders.empty());
  const std::string source = with_prelude(
      request.language == KTUNE_LANGUAGE_HIP ? "ktune/hip_prelude.h" : "ktune/cuda_prelude.h",
      request);
  // Quoted includes are looked for beside the program, so it is put where nothing can be.
  Program program(nvrtc.library(), "nvrtc", source, "/dev/null/source.cu", headers);
  for (std::size_t i = 0; i < request.entry_count; ++i) program.add_name(request.entries[i]->name);

  Compiled compiled;
  compiled.system_files = system_files(source, headers, folders);
  Strings options = options_for(request, nvrtc, folders);
  // libcu++ defines INT_MAX and its kin again in other words, which draws a warning for each.
  if (std::ranges::any_of(compiled.system_files, [](const std::string& file) {
        return file.ends_with("/cuda/std/climits");
      })) {
    options.emplace_back("--diag-suppress=47");
  }

  const InRootFolder in_root;
  const bool succeeded = program.compile(options);
  compiled.log = program.log();
  if (!succeeded) {
    // The list of architectures does not say which of them take a suffix.
    for (const char* sign : {"--nv_arch flag", "invalid value for --gpu-architecture"}) {
      if (compiled.log.find(sign) != std::string::npos) nvrtc.fail_on(request.target);
    }
    // The closing count of errors names the program, which is none of the user's files.
    const std::size_t count = compiled.log.find(" detected in the compilation of ");
    throw Failure(KTUNE_ERROR_COMPILE, compiled.log.substr(0, count));
  }
  compiled.binary = program.output(architecture.is_ptx ? "PTX" : "CUBIN");
  if (compiled.binary.empty()) {
    throw Failure(KTUNE_ERROR_COMPILE, "with these options NVRTC makes nothing that can be loaded");
  }
  for (std::size_t i = 0; i < request.entry_count; ++i) {
    const char* const name = request.entries[i]->name;
    const std::string symbol = program.lowered_name(name);
    const auto resources =
        architecture.is_ptx ? cuda::ptx_resources(compiled.binary, symbol)
                            : cuda::cubin_resources(compiled.binary, symbol, architecture.number);
    if (!resources) fail_as_no_kernel(name);
    compiled.entries.push_back({symbol, *resources});
  }
  return compiled;
}

}  // namespace ktune::plugin::gpu
