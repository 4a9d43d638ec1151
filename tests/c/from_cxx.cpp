// <ktune/ktune.h> as C++, beside the other headers. Prints a result, and how often a thousand
// launches of each kind allocated.

#include <ktune/ktune.h>
#include <ktune/plugin.h>

#include <array>
#include <cstdio>
#include <ktune/ktune.hpp>

#include "tests/allocations.hpp"

int main() {
  std::array<float, 64> x{1};
  ktune_device_t* device = nullptr;
  ktune_kernel_t* kernel = nullptr;
  ktune_function_t* saxpy = nullptr;
  ktune_plan_t* plan = nullptr;
  ktune_buffer_t* y = nullptr;
  ktune_check(ktune_device_select("host", &device));
  ktune_check(ktune_kernel_from_file("kernels", "saxpy", &kernel));
  ktune_check(ktune_get(nullptr, kernel, device, &saxpy));
  ktune_check(ktune_function_plan(saxpy, KTUNE_RANGE(x.size()), nullptr, &plan));
  ktune_check(ktune_buffer_create(device, KTUNE_FLOAT, x.size(), x.data(), &y));

  std::size_t before = 0;
  for (int round = 0; round <= 1000; ++round) {
    if (round == 1) before = ktune::test::allocations();
    const ktune_arg_t host = ktune_host(KTUNE_FLOAT, x.data(), x.size());
    for (const ktune_arg_t& from : {ktune_buffer(y), host}) {
      const float a = from.kind == KTUNE_ARG_HOST ? 1 : 0;
      ktune_check(
          ktune_function_launch(saxpy, KTUNE_RANGE(x.size()),
                                KTUNE_ARGS(ktune_float(a), from, ktune_buffer(y), ktune_int(64))));
      ktune_check(ktune_plan_launch(
          plan, nullptr, KTUNE_ARGS(ktune_float(a), from, ktune_buffer(y), ktune_int(64))));
    }
  }
  const std::size_t allocated = ktune::test::allocations() - before;
  ktune_check(ktune_buffer_read(y, 0, 1, x.data()));
  std::printf("%.0f %zu\n", x[0], allocated);
  for (const void* handle : std::array<const void*, 5>{device, kernel, saxpy, plan, y})
    ktune_release(handle);
}
