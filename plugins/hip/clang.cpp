// Compiling whole programs with Clang, which is what hipcc runs.
#include <fmt/core.h>

#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/locate.hpp"
#include "plugins/common/options.hpp"
#include "plugins/common/tools/system_files.hpp"
#include "plugins/common/tools/workspace.hpp"
#include "plugins/hip/code_object.hpp"
#include "plugins/hip/compilers.hpp"
#include "plugins/hip/installation.hpp"
#include "plugins/hip/source.hpp"
#include "plugins/hip/toolkit.hpp"

namespace ktune::plugin::hip {
namespace {

/// hiprtc has half precision built in, and a CUDA source's prelude would break its header.
std::string runtime_for(uint32_t language) {
  return fmt::format("#include <hip/hip_runtime.h>\n{}",
                     language == KTUNE_LANGUAGE_CUDA ? "#include <hip/hip_fp16.h>\n" : "");
}

Compiler installed_clang(const ktune_compile_request& request) {
  gpu::SecondCompiler found{.path = request.compiler_path == nullptr ? "" : request.compiler_path};
  if (found.path.empty()) found = find_clang(Architecture(request.target));
  if (std::optional<Compiler> clang = Compiler::find(found.path)) return *clang;
  throw Failure(KTUNE_ERROR_UNAVAILABLE, "there is no hipcc: " + found.remedy);
}

class Clang {
 public:
  explicit Clang(const ktune_compile_request& request)
      : request_(request), clang_(installed_clang(request)), workspace_(clang_) {
    for (const std::string_view option : std::span(request.options, request.option_count)) {
      if (option.starts_with("-o") || option.starts_with("--output") || contains(option, "-ld=") ||
          contains(option, "-path"))
        refuse_option(option, "it would make Clang use or make what the cache cannot see");
    }
    // ROCm keeps Clang in ROOT/llvm/bin or ROOT/lib/llvm/bin.
    const std::string above = gpu::folder_of(gpu::folder_of(gpu::real_path(clang_.program)));
    const Strings includes = rocm().find_headers(above, "hip/hip_runtime.h");
    if (includes.empty())
      throw Failure(KTUNE_ERROR_UNAVAILABLE,
                    "HIP's headers are not installed: install ROCm, or set ROCM_PATH");
    const std::string root = gpu::folder_of(includes.front());
    options_ = Strings{"-x",
                       "hip",
                       "-O3",
                       "--cuda-device-only",
                       "--rocm-path=" + root,
                       "-D__HIP_PLATFORM_AMD__",
                       "-fno-caret-diagnostics",
                       "-Qunused-arguments",
                       "-fdebug-prefix-map=/proc/self/cwd=."} +
               options_for(request);
    for (const char* place : {"", "/lib/llvm", "/lib/" KTUNE_LIBRARY_ARCHITECTURE}) {
      const std::string folder = root + place + "/amdgcn/bitcode";
      if (!gpu::is_file(folder + "/ocml.bc")) continue;
      options_.push_back("--rocm-device-lib-path=" + folder);
      libraries_ = {folder + "/ocml.bc", folder + "/ockl.bc", folder + "/hip.bc"};
      break;
    }
    headers_ = includes.front();
  }

  Environment describe() const {
    workspace_.write("empty.hip", "");
    try {
      // Without -nogpuinc, the macros would be those of the runtime's wrapper too.
      Environment described = workspace_.ask_preprocessor(
          options_ + Strings{"-E", "-dM", "-v", "-nogpuinc", "--no-gpu-bundle-output",
                             Workspace::path("empty.hip"), "-o", Workspace::path("macros")});
      described.flags |= KTUNE_ENVIRONMENT_CLANG_HIP;
      described.runtime =
          "#include <__clang_hip_runtime_wrapper.h>\n" + runtime_for(request_.language);
      described.prelude = prelude_for(request_.language);
      described.headers = own_headers();
      described.include_folders.push_back(headers_);
      return described;
    } catch (const Failure& failure) {
      check_target(failure.what());
      throw;
    }
  }

  gpu::Compiled compile() const {
    for (const auto& [name, text] : own_headers()) workspace_.write("include/" + name, text);
    workspace_.write("source.hip", source_for(request_, runtime_for(request_.language)));
    const Outcome outcome = workspace_.run(
        options_ + Strings{"-I.", "-I" + Workspace::path("include"), "-c", "--no-gpu-bundle-output",
                           "-MD", "-MF", Workspace::path("rule"), Workspace::path("source.hip"),
                           "-o", Workspace::path("source.co")});
    if (!outcome.succeeded) {
      check_target(outcome.output);
      throw Failure(KTUNE_ERROR_COMPILE, outcome.output);
    }
    gpu::Compiled compiled{workspace_.read("source.co"), outcome.output};
    compiled.entries = entries_in(compiled.binary, request_);
    compiled.system_files =
        files_in_rule(workspace_.read("rule"), request_, {headers_}) + libraries_;
    return compiled;
  }

 private:
  void check_target(const std::string& log) const {
    if (contains(log, "invalid target ID") || contains(log, "unsupported HIP gpu architecture"))
      throw Failure(KTUNE_ERROR_UNKNOWN_TARGET,
                    fmt::format("this Clang does not know {}", request_.target));
  }

  const ktune_compile_request& request_;
  Compiler clang_;
  Workspace workspace_;
  Strings options_;
  Strings libraries_;
  std::string headers_;
};

}  // namespace

Environment describe_clang(const ktune_compile_request& request) {
  return Clang(request).describe();
}

gpu::Compiled compile_with_clang(const ktune_compile_request& request) {
  return Clang(request).compile();
}

}  // namespace ktune::plugin::hip
