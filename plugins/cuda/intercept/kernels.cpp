#include "plugins/cuda/intercept/kernels.hpp"

#include <dlfcn.h>
#include <execinfo.h>

#include <set>

#include "base/system/elf.hpp"
#include "plugins/common/symbol_names.hpp"
#include "plugins/common/variable_symbols.hpp"

namespace ktune::plugin::cuda {
namespace {

using Names = std::pair<std::string_view, const char*>;

constexpr Names libraries_by_file[] = {
    {"libcublas", "cuBLAS"},     {"libcudnn", "cuDNN"},       {"libcufft", "cuFFT"},
    {"libcurand", "cuRAND"},     {"libcusparse", "cuSPARSE"}, {"libcusolver", "cuSOLVER"},
    {"libcutensor", "cuTENSOR"}, {"libnccl", "NCCL"},         {"libnpp", "NPP"},
    {"libnvjpeg", "nvJPEG"},     {"libtorch_cuda", "PyTorch"}};
constexpr Names libraries_by_namespace[] = {{"cub::", "CUB"}, {"thrust::", "Thrust"}};

std::string library_of(std::string_view name) {
  for (const auto& [start, library] : libraries_by_namespace) {
    if (name.starts_with(start)) return library;
  }
  // The innermost caller that is not the driver or the runtime has made the launch.
  std::array<void*, 32> callers{};
  const int count = backtrace(callers.data(), callers.size());
  for (void* caller : std::span(callers).first(count)) {
    Dl_info info{};
    if (dladdr(caller, &info) == 0 || info.dli_fname == nullptr) continue;
    const std::string file = std::filesystem::path(info.dli_fname).filename();
    for (const auto& [start, library] : libraries_by_file) {
      if (file.starts_with(start)) return library;
    }
    if (!file.starts_with("libcu") && !file.starts_with("ktune-")) break;
  }
  return {};
}

}  // namespace

CUfunction function_of(const InterceptedDriver& driver, CUfunction launched) {
  CUmodule module = nullptr;
  CUfunction function = launched;
  if (driver.function_module(&module, launched) != CUDA_SUCCESS)
    driver.kernel_function(&function, reinterpret_cast<CUkernel>(launched));
  return function;
}

intercept::Kernel describe_kernel(const InterceptedDriver& driver, CUfunction function,
                                  const std::string& symbol) {
  intercept::Kernel kernel{kernel_name(symbol)};
  kernel.library = library_of(kernel.name);
  for (intercept::Slot slot;
       kernel.library.empty() && driver.parameter_info(function, kernel.slots.size(), &slot.offset,
                                                       &slot.size) == CUDA_SUCCESS;)
    kernel.slots.push_back(slot);
  return kernel;
}

void Modules::add(std::string_view cubin) {
  Module module;
  for (const auto& [name, entry] : Elf(cubin).symbols(".symtab")) {
    if (ELF64_ST_TYPE(entry.st_info) == STT_FUNC) module.code_bytes.emplace(name, entry.st_size);
  }
  for (VariableSymbol& variable : variable_symbols(cubin))
    module.variables.push_back(std::move(variable.symbol));
  const std::scoped_lock lock(mutex_);
  modules_.push_back(std::move(module));
}

void Modules::describe(const InterceptedDriver& driver, CUfunction function,
                       const std::string& symbol, intercept::Launch& launch) {
  std::set<std::string> names;
  {
    const std::scoped_lock lock(mutex_);
    for (const Module& module : modules_) {
      const auto code = module.code_bytes.find(symbol);
      if (code == module.code_bytes.end()) continue;
      launch.code_bytes = code->second;
      names.insert(module.variables.begin(), module.variables.end());
    }
  }
  CUmodule module = nullptr;
  driver.check(driver.function_module(&module, function), "its module is not known");
  for (const std::string& name : names) {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    if (driver.module_global(&address, &bytes, module, name.c_str()) == CUDA_SUCCESS)
      launch.variables.push_back({variable_name(name), {address, bytes}});
  }
}

}  // namespace ktune::plugin::cuda
