// Compiling with NVRTC.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <tuple>

#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/locate.hpp"
#include "plugins/cuda/compilers.hpp"
#include "plugins/cuda/cubin.hpp"
#include "plugins/cuda/headers.hpp"
#include "plugins/cuda/installation.hpp"
#include "plugins/cuda/precompiled.hpp"

namespace ktune::plugin::cuda {
namespace {

/// Quoted includes are looked for beside the program, so it is put where nothing can be.
constexpr const char* program_name = "/dev/null/source.cu";
constexpr const char* preamble_name = "ktune_preamble.h";

/// NVRTC cannot list its macros, so it is asked for each that a release has been seen to define.
constexpr const char* possible_macros =
    "__cplusplus __LP64__ __EDG__ __EDG_VERSION__ __SIZEOF_INT128__ __CUDACC__ __CUDACC_RTC__ "
    "__CUDACC_VER_MAJOR__ __CUDACC_VER_MINOR__ __CUDACC_VER_BUILD__ __CUDA_API_VER_MAJOR__ "
    "__CUDA_API_VER_MINOR__ __CUDA_ARCH_LIST__ __CUDACC_RDC__ __CUDACC_EWP__ __CUDACC_DEBUG__ "
    "__CUDACC_RTC_INT128__ __CUDACC_RTC_FLOAT128__ __CUDACC_RTC_MINIMAL__ "
    "__CUDACC_DEVICE_ATOMIC_BUILTINS__ __CUDACC_EXTENDED_LAMBDA__ "
    "__NVCC__ __NVCC_DIAG_PRAGMA_SUPPORT__ __NV_BUILTIN_INITIALIZER_LIST __NV_BUILTIN_MOVE_FORWARD "
    "CUDART_VERSION __cpp_aligned_new __cpp_concepts __cpp_consteval __cpp_constexpr "
    "__cpp_char8_t __cpp_decltype_auto __cpp_deduction_guides __cpp_exceptions "
    "__cpp_fold_expressions "
    "__cpp_generic_lambdas __cpp_if_constexpr __cpp_impl_three_way_comparison "
    "__cpp_inline_variables "
    "__cpp_lambdas __cpp_noexcept_function_type __cpp_nontype_template_args "
    "__cpp_nontype_template_parameter_auto __cpp_rtti __cpp_rvalue_references __cpp_static_assert "
    "__cpp_structured_bindings __cpp_variable_templates __cpp_variadic_templates";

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
  Nvrtc(const NvrtcFiles& files, const Architecture& architecture, const char* target)
      : library_(open(files)) {
    library_.require<int (*)(int*, int*)>("nvrtcVersion")(&major_, &minor_);
    int count = 0;
    library_.require<int (*)(int*)>("nvrtcGetNumSupportedArchs")(&count);
    architectures_.resize(count);
    library_.require<int (*)(int*)>("nvrtcGetSupportedArchs")(architectures_.data());
    if (std::ranges::count(architectures_, architecture.number) == 0) fail_on(target);
  }

  const Library& library() const { return library_; }
  bool has_cache() const { return std::pair(major_, minor_) >= std::pair(12, 9); }

  /// The list of architectures does not say which of them take a suffix.
  void check_target(const std::string& log, const char* target) const {
    if (contains(log, "--nv_arch flag") || contains(log, "invalid value for --gpu-architecture"))
      fail_on(target);
  }

 private:
  [[noreturn]] void fail_on(const char* target) const {
    throw Failure(KTUNE_ERROR_UNKNOWN_TARGET,
                  fmt::format("NVRTC {}.{} does not know {}: it knows sm_{}", major_, minor_,
                              target, fmt::join(architectures_, ", sm_")));
  }

  static Library open(const NvrtcFiles& files) {
    if (files.library.empty()) {
      gpu::fail_without_compiler(
          "NVRTC", nvrtc_variable,
          "install the CUDA toolkit or run `pip install nvidia-cuda-nvrtc`, set CUDA_HOME");
    }
    // NVRTC asks the loader for its builtins by name, and gets these once they are loaded.
    if (!files.builtins.empty()) {
      const Library builtins("NVRTC's builtins", {files.builtins});
    }
    return {"NVRTC", {files.library}};
  }

  Library library_;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> architectures_;
};

Strings options_for(const ktune_compile_request& request, const Nvrtc& nvrtc,
                    const Strings& include_folders) {
  Strings options = common_options(request);
  const auto add = [&](std::string_view short_name, const char* long_name) {
    if (!has_option(options, short_name, long_name)) options.emplace_back(long_name);
  };
  add("-default-device", "--device-as-default-execution-space");
  if (nvrtc.has_cache()) add("-no-cache", "--no-cache");
  for (const std::string& folder : include_folders) options.push_back("-I" + folder);
  return options;
}

/// Has NVRTC spell out its macros in the message of a failed assertion.
std::string macros_of(const Nvrtc& nvrtc, const ktune_compile_request& request) {
  constexpr std::string_view mark = "macros: ";
  std::string source = fmt::format(
      "#define __KTUNE_QUOTE(...) #__VA_ARGS__\n"
      "#define __KTUNE_TEXT(name) __KTUNE_QUOTE(name)\nstatic_assert(false, \"{}\"\n",
      mark);
  for (const std::string& name : split(possible_macros, " "))
    source += fmt::format("#ifdef {0}\n\"{0} \" __KTUNE_TEXT({0}) \";\"\n#endif\n", name);
  gpu::Program program(nvrtc.library(), "nvrtc", source + ");\n", program_name, {});
  program.compile(options_for(request, nvrtc, {}));
  const std::string log = program.log();
  nvrtc.check_target(log, request.target);
  const std::size_t at = log.find(mark);
  if (at == std::string::npos) fail_with(log, Architecture(request.target));
  const std::size_t begin = at + mark.size();
  std::string macros;
  for (const std::string& macro : split(log.substr(begin, log.find('"', begin) - begin), ";"))
    macros += "#define " + macro + '\n';
  return macros;
}

/// The source with its preamble moved to a header, since no precompiled one can cover a #line of
/// the main file's. That is done always, so that it makes no difference whether one is used.
std::string split_preamble(const ktune_compile_request& request, Headers& headers) {
  const std::string prelude = prelude_for(request.language);
  if (request.preamble_size == 0) return gpu::with_prelude(prelude, request);
  headers.emplace(preamble_name, std::string(request.source, request.preamble_size));
  return fmt::format("{}#include \"{}\"\n#pragma nv_hdrstop\n{}\n", prelude, preamble_name,
                     request.source + request.preamble_size);
}

/// All that decides a precompiled header but the toolkit's files: the options, and the headers in
/// memory that the preamble can reach.
std::string preamble_key(const Headers& headers, const Strings& options, uint32_t language) {
  std::string key = fmt::format("{} {}\n", language, fmt::join(options, " "));
  for (const std::string& name : gpu::headers_reached(headers.at(preamble_name), headers))
    key += name + '\n' + headers.at(name);
  return key + headers.at(preamble_name);
}

/// One run of NVRTC.
class Job {
 public:
  Job(const ktune_compile_request& request, bool repeats)
      : request_(request),
        architecture_(request.target),
        files_(architecture_, request.compiler_path),
        nvrtc_(files_, architecture_, request.target),
        headers_(gpu::users_headers(request)) {
    const Strings folders = files_.include_folders();
    headers_.merge(headers_for_nvrtc(folders));
    source_ = split_preamble(request, headers_);
    compiled_.system_files = gpu::system_files(source_, headers_, folders);
    options_ = options_for(request, nvrtc_, folders);
    // libcu++ defines INT_MAX and its kin again in other words, which draws a warning for each.
    if (std::ranges::any_of(compiled_.system_files, [](const std::string& file) {
          return file.ends_with("/cuda/std/climits");
        }))
      options_.emplace_back("--diag-suppress=47");
    if (request.preamble_size == 0 || request.include_folder_count != 0) return;
    const Strings in_preamble = gpu::system_files(
        prelude_for(request.language) + headers_.at(preamble_name), headers_, folders);
    options_ = options_ + precompiled().options_for(
                              nvrtc_.library(),
                              files_.library + preamble_key(headers_, options_, request.language),
                              in_preamble, repeats);
  }

  static PrecompiledHeader& precompiled() {
    static auto& header = *new PrecompiledHeader;
    return header;
  }

  gpu::Compiled run() {
    gpu::Program program(nvrtc_.library(), "nvrtc", source_, program_name, headers_);
    for (std::size_t i = 0; i < request_.entry_count; ++i)
      program.add_name(request_.entries[i]->name);
    const InRootFolder in_root;
    const bool succeeded = program.compile(options_);
    precompiled().learn_from(program);
    compiled_.log = PrecompiledHeader::without_remarks(program.log());
    if (!succeeded) {
      nvrtc_.check_target(compiled_.log, request_.target);
      fail_with(compiled_.log, architecture_);
    }
    compiled_.binary = program.output(architecture_.is_ptx ? "PTX" : "CUBIN");
    if (compiled_.binary.empty())
      throw Failure(KTUNE_ERROR_COMPILE,
                    "with these options NVRTC makes nothing that can be loaded");
    const Output output(compiled_.binary, architecture_);
    for (std::size_t i = 0; i < request_.entry_count; ++i) {
      const char* const name = request_.entries[i]->name;
      const auto entry = output.kernel(program.lowered_name(name));
      if (!entry) gpu::fail_as_no_kernel(name);
      compiled_.entries.push_back(*entry);
    }
    return std::move(compiled_);
  }

 private:
  const ktune_compile_request& request_;
  Architecture architecture_;
  NvrtcFiles files_;
  Nvrtc nvrtc_;
  Headers headers_;
  std::string source_;
  Strings options_;
  gpu::Compiled compiled_;
};

}  // namespace

Environment describe_nvrtc(const ktune_compile_request& request) {
  const Architecture architecture(request.target);
  const NvrtcFiles files(architecture, request.compiler_path);
  const Nvrtc nvrtc(files, architecture, request.target);
  Environment described{KTUNE_ENVIRONMENT_ALL_MACROS | KTUNE_ENVIRONMENT_BUILT_IN_RUNTIME,
                        architecture.predefines() + macros_of(nvrtc, request)};
  described.prelude = prelude_for(request.language);
  described.include_folders = files.include_folders();
  described.headers = headers_for_nvrtc(described.include_folders);
  if (described.headers.contains("cuda_runtime.h")) return described;
  described.runtime =
#include "nvrtc_runtime.inc"
      ;
  // The runtime's header includes these under NVRTC, and no toolkit has them.
  for (const char* name : {"nvrtc_device_runtime.h", "target"}) described.headers.emplace(name, "");
  return described;
}

gpu::Compiled compile_with_nvrtc(const ktune_compile_request& request) {
  return Job(request, request.repeats != 0).run();
}

void precompile_with_nvrtc(const ktune_compile_request& request) {
  Job job(request, true);
  if (Job::precompiled().is_being_made()) job.run();
}

}  // namespace ktune::plugin::cuda
