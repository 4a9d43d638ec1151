// <assert.h>. NVRTC has the macro built in; hiprtc has only the function behind it.
#ifdef NDEBUG
#undef assert
#define assert(condition) ((void)0)
#elif !defined(assert)
#define assert(condition) \
  ((condition) ? (void)0 : __assert_fail(#condition, __FILE__, __LINE__, __func__))
#endif
