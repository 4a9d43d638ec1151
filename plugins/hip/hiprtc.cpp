// Compiling with hiprtc.
#include <fmt/format.h>

#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/locate.hpp"
#include "plugins/common/gpu/rtc.hpp"
#include "plugins/hip/code_object.hpp"
#include "plugins/hip/compilers.hpp"
#include "plugins/hip/installation.hpp"
#include "plugins/hip/source.hpp"

namespace ktune::plugin::hip {
namespace {

/// All that a kernel takes from these is in hiprtc.
constexpr const char* built_in_headers[] = {
    "hip/device_functions.h",
    "hip/hip_fp16.h",
    "hip/hip_runtime.h",
    "hip/hip_runtime_api.h",
    "hip/hip_vector_types.h",
    "hip/math_functions.h",
    "hip/amd_detail/amd_device_functions.h",
    "hip/amd_detail/amd_hip_vector_types.h",
};

/// Fails unless comgr knows the target, for hiprtc crashes on one that it does not.
void check_known(const Library& comgr, const Architecture& architecture) {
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

Headers headers_for_hiprtc() {
  Headers headers = own_headers();
  headers.merge(gpu::standard_stand_ins());
  for (const char* name : built_in_headers) headers.emplace(name, "");
  return headers;
}

HiprtcFiles installed_hiprtc(const ktune_compile_request& request) {
  HiprtcFiles files(Architecture(request.target), request.compiler_path);
  if (files.library.empty())
    gpu::fail_without_compiler("hiprtc", hiprtc_variable, "install ROCm, set ROCM_PATH");
  if (files.comgr.empty())
    throw Failure(KTUNE_ERROR_UNAVAILABLE, "hiprtc needs libamd_comgr, which is not installed");
  return files;
}

}  // namespace

/// hiprtc takes half a second to answer anything, so its macros are worked out and not asked for.
Environment describe_hiprtc(const ktune_compile_request& request) {
  const HiprtcFiles files = installed_hiprtc(request);
  // It stays loaded for the compile, and meanwhile another worker is loading Clang.
  const Library comgr("AMD's compiler", {files.comgr});
  Environment described{0, Architecture(request.target).predefines() + "#define __HIP__ 1\n"};
  const Strings version = split(gpu::version_in_name(files.library), ".");
  for (std::size_t i = 0; i < std::min<std::size_t>(version.size(), 2); ++i)
    described.predefines +=
        fmt::format("#define HIP_VERSION_{} {}\n", i == 0 ? "MAJOR" : "MINOR", version[i]);
  for (const std::string& option : options_for(request)) {
    const std::size_t year = option.find("++");
    if (option == "-ffast-math") described.predefines += "#define __FAST_MATH__ 1\n";
    if (option.starts_with("-U")) described.predefines += "#undef " + option.substr(2) + '\n';
    if (contains(option, "-std=") && year != std::string::npos && option[year + 2] == '2')
      described.predefines += "#define __cplusplus 202002L\n";
  }
  described.prelude = prelude_for(request.language);
  described.headers = headers_for_hiprtc();
  described.include_folders = files.include_folders();
  return described;
}

gpu::Compiled compile_with_hiprtc(const ktune_compile_request& request) {
  const HiprtcFiles files = installed_hiprtc(request);
  const Strings folders = files.include_folders();
  // comgr would search its include folder first, although it may belong to another release.
  const ScopedVariable no_other_headers("ROCM_PATH", nullptr);
  const std::string temporary = gpu::real_path(".");
  const ScopedVariable temporary_folder("TMPDIR", temporary.c_str());
  const ScopedVariable no_cache("AMD_COMGR_CACHE", "0");
  check_known(Library("AMD's compiler", {files.comgr}), Architecture(request.target));
  const Library hiprtc("hiprtc", {files.library});

  Headers headers = gpu::users_headers(request);
  headers.merge(headers_for_hiprtc());
  const std::string source = source_for(request, "");
  Strings options = Strings{"-nostdinc"} + options_for(request);
  for (const std::string& folder : folders) options.push_back("-idirafter" + folder);

  gpu::Program program(hiprtc, "hiprtc", source, "source.hip", headers);
  const bool succeeded = program.compile(options);
  gpu::Compiled compiled;
  compiled.log = without_temporary_folders(program.log(), temporary);
  if (!succeeded) {
    throw Failure(KTUNE_ERROR_COMPILE,
                  compiled.log.empty() ? "hiprtc failed and gave no reason" : compiled.log);
  }
  compiled.binary = program.output("Code");
  compiled.entries = entries_in(compiled.binary, request);
  compiled.system_files = gpu::system_files(source, headers, folders);
  return compiled;
}

}  // namespace ktune::plugin::hip
