// Follows the declarations of CUDA's language. Clang knows some attributes late or not at all, so
// these become annotations, which keep their arguments.
// clang-format off
#undef __launch_bounds__
#undef __cluster_dims__
#undef __managed__
#undef __noinline__
#define __launch_bounds__(...) __attribute__((annotate("ktune_bounds", __VA_ARGS__)))
#define __cluster_dims__(...) __attribute__((annotate("ktune_cluster", ##__VA_ARGS__)))
#define __managed__ __attribute__((device))

// What Clang turns <<<grid, block>>> into, by the release of CUDA that it assumes.
#ifndef __KTUNE_CLANG_HIP__
struct __ktune_extent { template <class... Parts> constexpr __ktune_extent(const Parts&...) {} };
int cudaConfigureCall(__ktune_extent, __ktune_extent, unsigned long = 0, void* = 0);
int __cudaPushCallConfiguration(__ktune_extent, __ktune_extent, unsigned long = 0, void* = 0);
#endif

#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false
