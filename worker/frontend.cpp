#include "worker/frontend.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <ktune/error.hpp>

#include "base/process.hpp"
#include "base/text.hpp"

namespace ktune::detail {

FrontendFunction& load_frontend() {
  static FrontendFunction* const function = [] {
    // The loader takes a library that is open already for the one of that name that is needed.
    const std::string chosen = environment("KTUNE_LIBCLANG");
    if (!chosen.empty() && dlopen(chosen.c_str(), RTLD_LAZY | RTLD_LOCAL) == nullptr)
      throw Error(fmt::format("cannot load the libclang-cpp in KTUNE_LIBCLANG: {}", dlerror()));
    void* module = dlopen((private_folder() / frontend_file).c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* address = module == nullptr ? nullptr : dlsym(module, frontend_symbol);
    if (address == nullptr) {
      throw Error(fmt::format(
          "cannot load Clang, which reads kernels ({}): install the package "
          "libclang-cpp{}, or set KTUNE_LIBCLANG to that library's path{}",
          dlerror(), KTUNE_CLANG_VERSION, chosen.empty() ? "" : " and not to " + chosen));
    }
    return reinterpret_cast<FrontendFunction*>(address);
  }();
  return *function;
}

}  // namespace ktune::detail
