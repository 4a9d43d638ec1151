#include "plugins/opencl/drivers.hpp"

#include <dlfcn.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "plugins/common/failure.hpp"
#include "plugins/common/library.hpp"

namespace ktune::plugin::opencl {
namespace {

std::string library_named_in(const std::string& icd_file) {
  std::ifstream file(icd_file);
  if (!file) {
    throw Failure(KTUNE_ERROR_UNAVAILABLE,
                  std::string("cannot read the file: ") + std::strerror(errno));
  }
  std::string line;
  std::getline(file, line);
  if (line.empty()) throw Failure(KTUNE_ERROR_UNAVAILABLE, "the file names no library");
  return line;
}

}  // namespace

Strings installed_drivers() {
  namespace fs = std::filesystem;
  fs::path usual = environment("OPENCL_VENDOR_PATH");
  if (usual.empty()) usual = "/etc/OpenCL/vendors";
  const fs::path chosen = environment("OCL_ICD_VENDORS");

  Strings drivers;
  std::error_code error;
  if (chosen.empty() || fs::is_directory(chosen, error)) {
    for (fs::directory_iterator entry(chosen.empty() ? usual : chosen, error), end; entry != end;
         entry.increment(error)) {
      if (entry->path().extension() == ".icd") drivers.push_back(entry->path());
    }
    std::ranges::sort(drivers);
  } else if (chosen.extension() == ".icd") {
    drivers.push_back(fs::exists(usual / chosen, error) ? usual / chosen : chosen);
  } else if (contains(chosen.filename().native(), ".so")) {
    drivers.push_back(chosen);
  }
  return drivers + split(environment("OCL_ICD_FILENAMES"), ":");
}

void check_driver(const std::string& name) {
  const std::string path = name.ends_with(".icd") ? library_named_in(name) : name;
  // Lazily, as the loader does: a driver may work though some symbol of it is missing.
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw Failure(KTUNE_ERROR_UNAVAILABLE, dlerror());
  if (dlsym(library, "clGetExtensionFunctionAddress") == nullptr &&
      dlsym(library, "clIcdGetPlatformIDsKHR") == nullptr) {
    throw Failure(KTUNE_ERROR_UNAVAILABLE,
                  path + " is no OpenCL driver: it lacks clGetExtensionFunctionAddress");
  }
}

}  // namespace ktune::plugin::opencl
