#include "cli/mpi.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace ktune::cli {

bool is_second_rank() {
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_RANK", "PMI_RANK"}, [](const char* name) {
    const char* rank = std::getenv(name);
    return rank != nullptr && std::string_view(rank) == "1";
  });
}

void with_mpi(const TransportUser& use) {
  namespace fs = std::filesystem;
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&share_work), &library);
  const fs::path module = fs::absolute(library.dli_fname).parent_path() / "ktune/ktune-mpi.so";
  if (!fs::exists(module))
    throw InputError(
        "--mpi: this ktune was built without MPI; install MPI's headers, and build it again");
  // Some MPIs' own plugins expect to find their library's symbols.
  void* handle = dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* entry = handle == nullptr ? nullptr : dlsym(handle, "ktune_with_mpi");
  if (entry == nullptr)
    throw InputError(fmt::format("--mpi needs the MPI that ktune was built with: {}", dlerror()));
  reinterpret_cast<decltype(&with_mpi)>(entry)(use);
}

}  // namespace ktune::cli
