#include "plugins/hip/installation.hpp"

#include <fmt/format.h>

#include "plugins/common/library.hpp"
#include "plugins/common/tools/compiler.hpp"
#include "plugins/hip/toolkit.hpp"

namespace ktune::plugin::hip {
namespace {

using namespace gpu;

int release_of(const std::string& library) {
  return version_number(version_in_name(real_path(library)));
}

/// The major release of the runtime that the process has loaded, or 0.
int loaded_runtime() {
  for (const std::string& path : loaded_libraries()) {
    if (contains(path, "/libamdhip64.so")) return release_of(path) / 100;
  }
  return 0;
}

int unfitness_of(const std::string& library, const Architecture& architecture) {
  const int release = release_of(library);
  if (release == 0) return 0;
  // A wheel's file may be named for the major release alone.
  const bool has_minor = contains(version_in_name(real_path(library)), ".");
  const int runtime = loaded_runtime();
  return (architecture.is_known_to(has_minor ? release : release + 99) ? 0 : 2) +
         (runtime == 0 || release / 100 <= runtime ? 0 : 1);
}

Strings comgr_names(const std::string& library) {
  const std::string version = version_in_name(library);
  if (version.empty()) return {"libamd_comgr.so", "libamd_comgr.so.3", "libamd_comgr.so.2"};
  const bool before_6_4 =
      version.starts_with("5") || (version.starts_with("6.") && version < "6.4");
  if (before_6_4) return {"libamd_comgr.so.2"};
  return {"libamd_comgr.so.3", "libamd_comgr.so.2"};
}

/// A distribution's device libraries suit only the LLVM that its comgr uses.
std::string distributions_clang(const HiprtcFiles& hiprtc) {
  for (const std::string& name : read_library(hiprtc.comgr).needed) {
    const std::size_t digits = name.find_first_of("0123456789");
    if (!name.starts_with("libLLVM") || digits == std::string::npos) continue;
    const auto found =
        Compiler::find(fmt::format("clang++-{}", version_number(name.substr(digits)) / 100));
    if (found) return found->program;
  }
  return {};
}

}  // namespace

HiprtcFiles::HiprtcFiles(const Architecture& architecture, const char* path)
    : library(path == nullptr ? "" : path) {
  // Early releases of HIP 5 have hiprtc inside the runtime, and PyTorch's wheels drop the version.
  if (library.empty()) {
    library = rocm().find_compiler(
        hiprtc_variable,
        {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5", "libamdhip64.so.5", "libhiprtc.so"},
        [&](const std::string& candidate) { return unfitness_of(candidate, architecture); });
  }
  if (!library.empty()) comgr = rocm().find_companion(library, comgr_names(library));
}

std::string HiprtcFiles::identity() const {
  if (library.empty() || comgr.empty()) return {};
  const LibraryFacts facts = read_library(comgr);
  std::string parts =
      fmt::format("build {}, comgr {}", read_library(library).fingerprint, facts.fingerprint);
  // A distribution's comgr leaves code generation to an LLVM that is updated separately.
  for (const std::string& name : facts.needed) {
    if (!name.starts_with("libLLVM") && !name.starts_with("libclang")) continue;
    parts += fmt::format(", {} {}", name.substr(0, name.find(".so")),
                         read_library(rocm().find_companion(comgr, {name})).fingerprint);
  }
  const std::string version = version_in_name(library);
  return fmt::format("hiprtc {}{}({})", version, version.empty() ? "" : " ", parts);
}

Strings HiprtcFiles::include_folders() const {
  Strings folders = rocm().find_headers(library, "hip/hip_version.h");
  folders.resize(std::min<std::size_t>(folders.size(), 1));
  return folders;
}

SecondCompiler find_clang(const Architecture& architecture) {
  const std::string chosen = environment("KTUNE_HIPCC");
  std::string path = chosen;
  if (chosen.empty()) {
    const HiprtcFiles hiprtc(architecture, nullptr);
    if (hiprtc.library.empty() && !environment(hiprtc_variable).empty())
      return {.remedy =
                  "set KTUNE_HIPCC to its path, since KTUNE_HIPRTC says that there is no compiler"};
    path = folder_of(hiprtc.library) + "/llvm/bin/clang++";
    if (!is_file(path)) path = distributions_clang(hiprtc);
    if (path.empty())
      path = rocm().find_program({"llvm/bin/amdclang++", "lib/llvm/bin/amdclang++", "bin/hipcc"});
  }
  if (const std::optional<Compiler> found = path.empty() ? std::nullopt : Compiler::find(path))
    return {found->identity(), found->program};
  return {
      .remedy =
          chosen.empty()
              ? "install ROCm or the package hipcc, or set KTUNE_HIPCC to a Clang that compiles HIP"
              : "KTUNE_HIPCC is \"" + chosen + "\", which is not a program: correct or unset it"};
}

}  // namespace ktune::plugin::hip
