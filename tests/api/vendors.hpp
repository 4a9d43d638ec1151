#pragma once

#include <dlfcn.h>

namespace ktune::test {

/// Calls the NVIDIA driver, whose handles are all pointers, and gives its status.
template <class... Arguments>
int cu(const char* name, Arguments... arguments) {
  void* function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

/// Calls OpenCL.
template <class Result, class... Arguments>
Result cl(const char* name, Arguments... arguments) {
  void* function = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

}  // namespace ktune::test
