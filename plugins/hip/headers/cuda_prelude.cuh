// Comes before every CUDA source: CUDA's kernel language in HIP's terms. What has no equivalent
// is left undeclared, so a source that needs it does not compile.
#include <ktune/hip_prelude.h>

// Sources hide device code behind these. Pascal is the last to run a warp in lockstep, as AMD does.
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDACC_VER_MAJOR__ 11
#define __CUDACC_VER_MINOR__ 0
#define __CUDA_ARCH__ 600

// CUDA sources count on warps of 32 lanes, so a wavefront of 64 is taken as two of them.
#define warpSize 32

namespace __ktune {

#define __KTUNE_SHUFFLE(name, lane_type)                                                \
  template <class T>                                                                    \
  __device__ inline auto name##_sync(unsigned, T value, lane_type lane, int width = 32) \
      -> decltype(__##name(value, lane, width)) {                                       \
    return __##name(value, lane & 31, width);                                           \
  }
__KTUNE_SHUFFLE(shfl_up, unsigned)
__KTUNE_SHUFFLE(shfl_down, unsigned)
__KTUNE_SHUFFLE(shfl_xor, int)
#undef __KTUNE_SHUFFLE

template <class T>
__device__ inline auto shfl_sync(unsigned, T value, int lane, int width = 32)
    -> decltype(__shfl(value, lane, width)) {
  return __shfl(value, lane & (width - 1), width);
}

__device__ inline unsigned ballot_sync(unsigned mask, int predicate) {
  return (unsigned)(__ballot(predicate) >> (__lane_id() & 32)) & mask;
}
__device__ inline int any_sync(unsigned mask, int predicate) {
  return ballot_sync(mask, predicate) != 0;
}
__device__ inline int all_sync(unsigned mask, int predicate) { return !any_sync(mask, !predicate); }
__device__ inline unsigned activemask() { return ballot_sync(~0U, 1); }

// The lanes are in step already. This keeps the compiler from moving memory accesses across.
__device__ inline void syncwarp(unsigned = ~0U) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

}  // namespace __ktune

// Macros, because newer releases of HIP have these names with masks of 64 lanes.
#define __shfl_sync ::__ktune::shfl_sync
#define __shfl_up_sync ::__ktune::shfl_up_sync
#define __shfl_down_sync ::__ktune::shfl_down_sync
#define __shfl_xor_sync ::__ktune::shfl_xor_sync
#define __ballot_sync ::__ktune::ballot_sync
#define __any_sync ::__ktune::any_sync
#define __all_sync ::__ktune::all_sync
#define __activemask ::__ktune::activemask
#define __syncwarp ::__ktune::syncwarp
#define __trap __builtin_trap

// HIP would compile these with another meaning. Each becomes an error that gives the reason.
#define __KTUNE_WHOLE_WAVEFRONT this_would_span_an_AMD_wavefront_so_use_the_32_lane_sync_form
#define __KTUNE_NO_ROUNDING HIP_ignores_the_rounding_mode_of_this_conversion
#define __KTUNE_NO_EQUIVALENT this_warp_function_has_no_32_lane_form_on_AMD
#define __shfl __KTUNE_WHOLE_WAVEFRONT
#define __shfl_up __KTUNE_WHOLE_WAVEFRONT
#define __shfl_down __KTUNE_WHOLE_WAVEFRONT
#define __shfl_xor __KTUNE_WHOLE_WAVEFRONT
#define __ballot __KTUNE_WHOLE_WAVEFRONT
#define __any __KTUNE_WHOLE_WAVEFRONT
#define __all __KTUNE_WHOLE_WAVEFRONT
#define __match_any_sync __KTUNE_NO_EQUIVALENT
#define __match_all_sync __KTUNE_NO_EQUIVALENT
#define __reduce_add_sync __KTUNE_NO_EQUIVALENT
#define __reduce_min_sync __KTUNE_NO_EQUIVALENT
#define __reduce_max_sync __KTUNE_NO_EQUIVALENT
#define __reduce_and_sync __KTUNE_NO_EQUIVALENT
#define __reduce_or_sync __KTUNE_NO_EQUIVALENT
#define __reduce_xor_sync __KTUNE_NO_EQUIVALENT
#define __double2float_rd __KTUNE_NO_ROUNDING
#define __double2float_ru __KTUNE_NO_ROUNDING
#define __double2float_rz __KTUNE_NO_ROUNDING
#define __int2float_rd __KTUNE_NO_ROUNDING
#define __int2float_ru __KTUNE_NO_ROUNDING
#define __int2float_rz __KTUNE_NO_ROUNDING
#define __uint2float_rd __KTUNE_NO_ROUNDING
#define __uint2float_ru __KTUNE_NO_ROUNDING
#define __uint2float_rz __KTUNE_NO_ROUNDING
#define __ll2float_rd __KTUNE_NO_ROUNDING
#define __ll2float_ru __KTUNE_NO_ROUNDING
#define __ll2float_rz __KTUNE_NO_ROUNDING
#define __ull2float_rd __KTUNE_NO_ROUNDING
#define __ull2float_ru __KTUNE_NO_ROUNDING
#define __ull2float_rz __KTUNE_NO_ROUNDING
#define __ll2double_rd __KTUNE_NO_ROUNDING
#define __ll2double_ru __KTUNE_NO_ROUNDING
#define __ll2double_rz __KTUNE_NO_ROUNDING
#define __ull2double_rd __KTUNE_NO_ROUNDING
#define __ull2double_ru __KTUNE_NO_ROUNDING
#define __ull2double_rz __KTUNE_NO_ROUNDING
