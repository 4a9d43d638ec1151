#include "frontend/prelude.hpp"

#include <clang/Basic/Version.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <ktune/plugin.h>

#include <set>

#include "base/text.hpp"

namespace ktune::detail::frontend {
namespace {

using Strings = std::vector<std::string>;

constexpr std::string_view attributes_text =
#include "attributes.inc"
    ;
constexpr std::string_view language_text =
#include "language.inc"
    ;
constexpr std::string_view translated_text =
#include "translated.inc"
    ;
constexpr std::string_view long_double_text =
#include "long_double.inc"
    ;

/// Those of a translation. The last is Clang's own.
constexpr const char* translated_extensions =
    "-cl-ext=-all,+cl_khr_byte_addressable_store,+cl_khr_fp16,+cl_khr_fp64,"
    "+cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,"
    "+cl_khr_local_int32_base_atomics,+cl_khr_local_int32_extended_atomics,"
    "+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics,+__cl_clang_bitfields";

/// All that a kernel takes from these is among ktune's own declarations.
constexpr std::string_view language_headers[] = {
    "cuda_runtime.h",     "cuda_runtime_api.h", "device_functions.h", "device_launch_parameters.h",
    "vector_functions.h", "vector_types.h",     "hip/hip_runtime.h"};
/// These need no declarations at all.
constexpr std::string_view free_standing_headers[] = {"cuda.h", "math_constants.h"};

/// What glibc counts on GCC to have.
constexpr std::string_view gcc_features = R"(
#if defined(__GNUC__) && !defined(__clang__)
#define __malloc__(...) __malloc__
#if !defined(__cplusplus) || __GNUC__ >= 13
#define _Float32 float
#define _Float64 double
#define _Float32x double
#define _Float64x long double
#define _Float128 __float128
#endif
#endif
)";

/// Clang's own headers, such as <stddef.h>, which lie beside its libraries.
const std::string& resource_folder() {
  static const std::string& folder = *new std::string([] {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&clang::getClangFullVersion), &library);
    std::error_code ignored;
    const fs::path beside = fs::canonical(library.dli_fname, ignored).parent_path() / "clang" /
                            std::to_string(CLANG_VERSION_MAJOR);
    for (const fs::path& each : {beside, fs::path(KTUNE_CLANG_RESOURCE_DIR)}) {
      if (exists((each / "include/stddef.h").native())) return each.string();
    }
    throw Error(
        fmt::format("Clang's own headers are not in {}: install the package libclang-common-{}-dev",
                    KTUNE_CLANG_RESOURCE_DIR, CLANG_VERSION_MAJOR));
  }());
  return folder;
}

/// Another compiler's own headers are written for its built-ins, so Clang's go before them.
/// Those of another release of Clang have the same guards, and are left out.
Strings folders_for(const CompilerEnvironment& environment) {
  const std::string own = resource_folder() + "/include";
  Strings folders;
  for (const std::string& folder : environment.include_folders) {
    if (exists(folder + "/stdarg.h")) add_once(folders, own);
    if (exists(folder + "/__stddef_max_align_t.h")) continue;
    add_once(folders, folder.ends_with("/cuda_wrappers") ? own + "/cuda_wrappers" : folder);
  }
  return folders;
}

/// The last value that the predefines give a macro, or 0.
long predefined(const std::string& predefines, const std::string& name) {
  const std::string line = "#define " + name + ' ';
  const std::size_t at = predefines.rfind(line);
  return at == std::string::npos ? 0 : std::strtol(&predefines[at + line.size()], nullptr, 10);
}

std::string standard_of(const InspectRequest& request) {
  const std::string& predefines = request.environment.predefines;
  if (request.unit.language == Language::c)
    return predefined(predefines, "__STDC_VERSION__") > 201710 ? "-std=gnu2x" : "-std=gnu17";
  const long year = predefined(predefines, "__cplusplus") / 100;
  if (year == 0) return request.environment.is_described ? "-std=gnu++17" : "-std=gnu++20";
  return year > 2020   ? "-std=gnu++2b"
         : year > 2017 ? "-std=gnu++20"
         : year > 2014 ? "-std=gnu++17"
                       : "-std=gnu++14";
}

bool is_clang_hip(const InspectRequest& request) {
  return (request.environment.flags & KTUNE_ENVIRONMENT_CLANG_HIP) != 0;
}

void set_up_opencl(const InspectRequest& request, const Needs& needs, Setup& setup) {
  setup.arguments = {"-xcl", "--target=spir64", "-nostdlibinc",
                     !request.opencl_standard.empty() ? request.opencl_standard
                     : needs.opencl_2                 ? "-cl-std=CL2.0"
                                                      : "-cl-std=CL1.2"};
  const std::string& predefines = request.environment.predefines;
  setup.headers.push_back({"ktune_long_double.h", std::string(long_double_text)});
  if (needs.overloads) setup.prelude = "#include <opencl-c.h>\n";
  setup.prelude +=
      "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#pragma OPENCL EXTENSION cl_khr_fp64 : "
      "enable\n"
      "#define __OPENCL_VERSION__ 120\n#define __IMAGE_SUPPORT__ 1\n";
  // Clang claims every extension. A target that lists its own is believed instead.
  if (predefines.find("cl_khr_") != std::string::npos)
    setup.prelude += "#undef cl_khr_fp16\n#undef cl_khr_fp64\n";
  setup.prelude += predefines + '\n';
  if (!request.translates) return;
  setup.prelude += translated_text;
  setup.arguments.insert(setup.arguments.end(),
                         {"-Xclang", translated_extensions, "-U__SPIR__", "-U__SPIR64__"});
}

/// The macros of the language's usual compiler, where the target names none.
std::string assumed_macros(const InspectRequest& request) {
  const std::string& predefines = request.environment.predefines;
  if (has_word(predefines, "__CUDACC__") || has_word(predefines, "__HIPCC__")) return {};
  return request.unit.language == Language::hip
             ? "#define __HIP__ 1\n#define __HIPCC__ 1\n#define __HIPCC_RTC__ 1\n"
               "#define __HIP_DEVICE_COMPILE__ 1\n"
             : "#define __CUDACC__ 1\n#define __CUDACC_RTC__ 1\n#define __CUDA_ARCH__ 900\n";
}

/// Only Clang itself tells functions apart by where they run. For the others, every function is
/// made one for both sides and read as the host's, which leaves Clang nothing to object to.
void set_up_gpu(const InspectRequest& request, const Needs& needs, const std::string& macros,
                Setup& setup) {
  const CompilerEnvironment& environment = request.environment;
  setup.prelude = "#undef __CUDA__\n" + assumed_macros(request) + macros;
  if (is_clang_hip(request)) {
    // Whichever processor this is, the macros are the target's.
    setup.arguments = {"-xhip", "--cuda-device-only", "--offload-arch=gfx90a",
                       "--rocm-path=/nonexistent"};
    setup.prelude += "#define __KTUNE_CLANG_HIP__\n";
  } else {
    setup.arguments = {"-xcuda", "--cuda-host-only", "--cuda-path=/nonexistent"};
    setup.prelude += "#pragma clang force_cuda_host_device begin\n";
  }
  setup.arguments.insert(setup.arguments.end(), {"-nogpuinc", "-nogpulib"});
  const bool is_built_in = (environment.flags & KTUNE_ENVIRONMENT_BUILT_IN_RUNTIME) != 0;
  if (!environment.runtime.empty() && (!is_built_in || needs.real_runtime)) {
    setup.prelude += environment.runtime;
  } else {
    if (!is_built_in) setup.prelude += "#define __KTUNE_OWN_HALF__\n";
    setup.prelude += language_text;
    for (const std::string_view name : language_headers)
      setup.headers.push_back({std::string(name)});
  }
  if (!environment.is_described) {
    for (const char* name : {"cuda_fp16.h", "hip/hip_fp16.h"})
      setup.headers.push_back({name, "typedef __half half;\ntypedef __half2 half2;\n"});
  }
  setup.prelude += attributes_text;
}

}  // namespace

Setup setup_for(const InspectRequest& request, const Needs& needs,
                const std::string& first_macros) {
  const CompilerEnvironment& environment = request.environment;
  const Language language = request.unit.language;
  const std::string identity =
      fmt::format("#define __KTUNE_LANGUAGE__ {}\n", static_cast<int>(language));
  const std::string macros = environment.predefines + std::string(gcc_features) + first_macros;
  Setup setup{.headers = environment.headers};
  if (language == Language::opencl) {
    set_up_opencl(request, needs, setup);
  } else {
    if (language == Language::c || language == Language::cxx) {
      setup.arguments = {language == Language::c ? "-xc" : "-xc++"};
      setup.prelude = macros;
    } else {
      set_up_gpu(request, needs, macros, setup);
    }
    setup.arguments.emplace_back(standard_of(request));
    setup.arguments.emplace_back(environment.is_described ? "-nostdinc" : "-nobuiltininc");
    setup.folders = environment.is_described ? folders_for(environment)
                                             : Strings{resource_folder() + "/include"};
    if ((environment.flags & KTUNE_ENVIRONMENT_ALL_MACROS) != 0)
      setup.arguments.emplace_back("-undef");
  }
  setup.arguments.insert(setup.arguments.end(), {"-resource-dir", resource_folder()});
  setup.prelude =
      identity + setup.prelude + '\n' + environment.prelude + '\n' + request.prologue + '\n';
  return setup;
}

Setup setup_for_lowering(const CompilerEnvironment& environment) {
  const InspectRequest request{.environment = environment};
  // No function is marked as a device's, so all are the host's, and <<<>>> can still be read.
  return {{"-xcuda", "--cuda-host-only", "--cuda-path=/nonexistent", "-nogpuinc", "-nogpulib",
           standard_of(request), "-nostdinc", "-undef", "-resource-dir", resource_folder()},
          folders_for(environment),
          environment.headers,
          "#undef __CUDA__\n" + environment.predefines + std::string(gcc_features)};
}

bool has_real_runtime(const InspectRequest& request) {
  return !request.environment.runtime.empty() &&
         (request.environment.flags & KTUNE_ENVIRONMENT_BUILT_IN_RUNTIME) != 0;
}

bool includes_toolkit(const InspectRequest& request) {
  const CompilerEnvironment& environment = request.environment;
  std::vector<std::string_view> pending;
  pending.reserve(request.unit.headers.size() + 1);
  for (const UnitFile& header : request.unit.headers) pending.emplace_back(header.text);
  pending.emplace_back(request.unit.source);
  std::set<std::string> seen;
  while (!pending.empty()) {
    Mentions mentions;
    const std::vector<Directive> directives = lex(pending.back(), mentions);
    pending.pop_back();
    for (const Directive& directive : directives) {
      const std::string& name = directive.name;
      if (directive.kind == Directive::Kind::redefinition || is_rewritten_name(name) ||
          contains(language_headers, name) || contains(free_standing_headers, name) ||
          !seen.insert(name).second)
        continue;
      const auto own = std::ranges::find(environment.headers, name, &UnitFile::name);
      if (own != environment.headers.end()) {
        pending.emplace_back(own->text);
      } else if (std::ranges::any_of(environment.include_folders, [&](const std::string& folder) {
                   return exists(folder + '/' + name);
                 })) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace ktune::detail::frontend
