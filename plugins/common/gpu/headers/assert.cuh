// <assert.h>. NVRTC has the macro built in; hiprtc has only the function behind it.
#ifndef __KTUNE_ASSERT
#define __KTUNE_ASSERT

#ifndef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) \
  ((condition) ? (void)0 : __assert_fail(#condition, __FILE__, __LINE__, __func__))
#endif
#endif

#endif
