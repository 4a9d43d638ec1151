#include "plugins/cuda/installation.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "plugins/common/fingerprint.hpp"
#include "plugins/common/gpu/locate.hpp"
#include "plugins/common/library.hpp"

namespace ktune::plugin::cuda {
namespace {

using namespace gpu;

constexpr const char* driver_name = "libcuda.so.1";

const Toolkit& toolkit() {
  static const Toolkit& places =
      *new Toolkit{{"CUDA_HOME", "CUDA_PATH"},
                   {KTUNE_CUDA_ROOT, "/usr/local/cuda"},
                   {"nvidia/cu13", "nvidia/cuda_nvrtc", "nvidia/cuda_runtime", "nvidia/cuda_nvcc"}};
  return places;
}

/// 1204 for 12040.
int release_of_cuda_version(int version) { return version / 1000 * 100 + version % 1000 / 10; }

/// The release of CUDA that the driver is from, as a version_number, or 0 if there is no driver.
/// Without `exact` its minor version may be missing, which spares loading it.
int driver_release(bool exact) {
  void* driver = dlopen(driver_name, RTLD_LAZY | RTLD_NOLOAD);
  if (driver == nullptr) {
    const std::string path = real_path(find_as_loader(driver_name));
    if (path.empty()) return 0;
    const int series = version_number(version_in_name(path)) / 100;
    if (!exact && series >= 450 && series < 600)
      return series >= 580 ? 1300 : series >= 525 ? 1200 : 1100;
    driver = dlopen(path.c_str(), RTLD_LAZY);
  }
  int version = 0;
  if (void* ask = driver == nullptr ? nullptr : dlsym(driver, "cuDriverGetVersion"))
    reinterpret_cast<int (*)(int*)>(ask)(&version);
  return release_of_cuda_version(version);
}

/// Of a compiler from that release. One whose release is not known gets the benefit of the doubt.
int unfitness_of(int release, const Architecture& architecture) {
  if (release == 0) return 0;
  // A driver loads no cubin from a later major release, and no PTX from any later release.
  const int driver = driver_release(architecture.is_ptx);
  const bool loads =
      driver == 0 || (architecture.is_ptx ? release <= driver : release / 100 <= driver / 100);
  return (architecture.is_known_to(release) ? 0 : 2) + (loads ? 0 : 1);
}

/// The soname of the builtins has the minor version, which the library's own name may lack.
std::string builtins_of(const std::string& library) {
  const std::string version = version_in_name(library);
  const std::string stem = "libnvrtc-builtins.so";
  if (version.empty()) return toolkit().find_companion(library, {stem});
  const std::size_t dot = version.find('.');
  Strings names;
  if (dot != std::string::npos)
    names.push_back(stem + '.' + version.substr(0, version.find('.', dot + 1)));
  for (int minor = 9; minor >= 0; --minor)
    names.push_back(fmt::format("{}.{}.{}", stem, version.substr(0, dot), minor));
  return toolkit().find_companion(library, names);
}

/// 0 if the folder has no runtime's headers.
int release_of_headers(const std::string& folder) {
  constexpr std::string_view macro = "#define CUDART_VERSION";
  const MappedFile file(folder + "/cuda_runtime_api.h");
  const std::size_t at = file.bytes().find(macro);
  if (at == std::string_view::npos) return 0;
  const int version = version_number(std::string(file.bytes().substr(at + macro.size(), 12))) / 100;
  return release_of_cuda_version(version);
}

/// The folders that belong with the one that has cuda_fp16.h.
Strings header_set(const std::string& folder) {
  Strings folders{folder};
  // CUDA 13 moved CUB, Thrust and libcu++ into a folder of their own.
  if (is_file(folder + "/cccl/cuda/std/version")) folders.push_back(folder + "/cccl");
  // The wheels for CUDA 12 have a folder each.
  if (folder.ends_with("/nvidia/cuda_runtime/include")) {
    for (const char* wheel : {"cuda_nvcc", "cuda_cccl", "curand"})
      folders.push_back(real_path(fmt::format("{}/../../{}/include", folder, wheel)));
    std::erase(folders, "");
  }
  // Where one Python environment sees another's packages, pip adds to it only the wheels that the
  // other lacks, so a set may lie in two folders.
  constexpr std::string_view wheels = "/nvidia/cu13/include";
  if (folder.ends_with(wheels) && !is_file(folder + "/crt/host_defines.h")) {
    for (const std::string& rest : toolkit().find_headers(folder + "/.", "crt/host_defines.h")) {
      if (rest.ends_with(wheels) && !is_file(rest + "/cuda_fp16.h"))
        return folders + header_set(rest);
    }
  }
  return folders;
}

}  // namespace

NvrtcFiles::NvrtcFiles(const Architecture& architecture, const char* path)
    : library(path == nullptr ? "" : path) {
  std::string judged;
  const auto unfitness = [&](const std::string& candidate) {
    judged = real_path(candidate);
    builtins = builtins_of(judged);
    return unfitness_of(version_number(version_in_name(builtins.empty() ? judged : builtins)),
                        architecture);
  };
  if (library.empty()) {
    library = toolkit().find_compiler(
        nvrtc_variable, {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"},
        unfitness);
  }
  if (library != judged) builtins = library.empty() ? "" : builtins_of(library);
}

std::string NvrtcFiles::identity() const {
  if (library.empty()) return {};
  const std::string version = version_in_name(builtins);
  return fmt::format("NVRTC {}{}(build {}, builtins {})", version, version.empty() ? "" : " ",
                     read_library(library).fingerprint,
                     builtins.empty() ? "none" : read_library(builtins).fingerprint);
}

Strings NvrtcFiles::include_folders() const {
  const int major = version_number(version_in_name(builtins)) / 100;
  Strings best;
  int best_score = -1;
  for (const std::string& folder : toolkit().find_headers(library, "cuda_fp16.h")) {
    const Strings folders = header_set(folder);
    int score = release_of_headers(folder) / 100 == major ? 1 : 0;
    for (const char* part : {"/crt/host_defines.h", "/cuda/std/version"}) {
      if (std::ranges::any_of(folders, [&](const auto& each) { return is_file(each + part); }))
        score += 2;
    }
    if (score <= best_score) continue;
    best = folders;
    best_score = score;
  }
  return best;
}

std::optional<Compiler> find_host_compiler() {
  const std::string chosen = environment("NVCC_CCBIN");
  std::optional<Compiler> found = Compiler::find(chosen, {"g++", "c++", "clang++"});
  // nvcc also takes a folder there.
  return found || chosen.empty() ? found : Compiler::find(chosen + "/g++");
}

std::string find_cupti() {
  constexpr const char* variable = "KTUNE_CUPTI";
  Toolkit places = toolkit();
  places.wheels.emplace_back("nvidia/cuda_cupti");
  for (const std::string& root : Strings{environment("CUDA_HOME")} + toolkit().roots) {
    if (!root.empty()) places.roots.push_back(root + "/extras/CUPTI");
  }
  const int driver = driver_release(false) / 100;
  const std::string path = places.find_compiler(
      variable, {"libcupti.so.13", "libcupti.so.12"}, [&](const std::string& each) {
        return driver != 0 && version_number(version_in_name(each)) / 100 > driver ? 1 : 0;
      });
  if (path.empty())
    fail_without_compiler("CUPTI", variable,
                          "install the CUDA toolkit or run `pip install nvidia-cuda-cupti`");
  return path;
}

SecondCompiler find_nvcc(const Architecture& architecture) {
  const std::string chosen = environment("KTUNE_NVCC");
  if (chosen.empty() && !environment(nvrtc_variable).empty() &&
      NvrtcFiles(architecture, nullptr).library.empty()) {
    return {.remedy =
                "set KTUNE_NVCC to its path, since KTUNE_NVRTC says that there is no compiler"};
  }
  const auto root_of = [](const std::string& nvcc) {
    return folder_of(folder_of(real_path(nvcc)));
  };
  std::string path;
  if (chosen.empty()) {
    path = real_path(toolkit().find_program({"bin/nvcc"}, [&](const std::string& nvcc) {
      return unfitness_of(release_of_headers(root_of(nvcc) + "/include"), architecture);
    }));
  } else if (const std::optional<Compiler> named = Compiler::find(chosen)) {
    path = real_path(named->program);
  }
  if (path.empty()) {
    return {.remedy = chosen.empty()
                          ? "install the CUDA toolkit or run `pip install 'cuda-toolkit[nvcc,"
                            "nvvm,cudart,crt,cccl]'`, or set KTUNE_NVCC to its path"
                          : "KTUNE_NVCC is \"" + chosen +
                                "\", which is not a program: correct or unset it. The CUDA toolkit "
                                "has nvcc, and so has `pip install nvidia-cuda-nvcc`"};
  }
  const std::optional<Compiler> host = find_host_compiler();
  if (!host)
    return {.remedy = "it is there, but it needs g++: install that, or name one in NVCC_CCBIN"};

  const std::string root = root_of(path);
  std::string builds = fingerprint_of_ends(path);
  for (const char* part : {"/bin/ptxas", "/nvvm/bin/cicc", "/nvvm/libdevice/libdevice.10.bc",
                           "/lib/nvidia-cuda-toolkit/bin/cicc"}) {
    if (const std::string build = fingerprint_of_ends(root + part); !build.empty())
      builds += ' ' + build.substr(0, 8);
  }
  const int release = release_of_headers(root + "/include");
  return {fmt::format("nvcc {}(builds {}) with {}",
                      release == 0 ? "" : fmt::format("{}.{} ", release / 100, release % 100),
                      builds, host->identity()),
          path};
}

}  // namespace ktune::plugin::cuda
