// <stdint.h>. The 64-bit types are long long, as hiprtc and libcu++ declare them too.
#ifndef __KTUNE_STDINT
#define __KTUNE_STDINT

#define __KTUNE_INTEGER(name, type) \
  typedef signed type name;         \
  typedef unsigned type u##name;    \
  namespace std {                   \
  using ::name;                     \
  using ::u##name;                  \
  }
#define __KTUNE_WIDTH(bits, type)      \
  __KTUNE_INTEGER(int##bits##_t, type) \
  __KTUNE_INTEGER(int_least##bits##_t, type) __KTUNE_INTEGER(int_fast##bits##_t, type)
__KTUNE_WIDTH(8, char)
__KTUNE_WIDTH(16, short)
__KTUNE_WIDTH(32, int)
__KTUNE_WIDTH(64, long long)
__KTUNE_INTEGER(intptr_t, long long)
__KTUNE_INTEGER(intmax_t, long long)
#undef __KTUNE_WIDTH
#undef __KTUNE_INTEGER

#define INT8_MAX 0x7f
#define INT16_MAX 0x7fff
#define INT32_MAX 0x7fffffff
#define INT64_MAX 0x7fffffffffffffffLL
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 0xff
#define UINT16_MAX 0xffff
#define UINT32_MAX 0xffffffffU
#define UINT64_MAX 0xffffffffffffffffULL
#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define INTMAX_MIN INT64_MIN
#define INTMAX_MAX INT64_MAX
#define UINTMAX_MAX UINT64_MAX
#define PTRDIFF_MIN INT64_MIN
#define PTRDIFF_MAX INT64_MAX
#define SIZE_MAX 0xffffffffffffffffUL

#define INT8_C(value) value
#define INT16_C(value) value
#define INT32_C(value) value
#define INT64_C(value) value##LL
#define UINT8_C(value) value
#define UINT16_C(value) value
#define UINT32_C(value) value##U
#define UINT64_C(value) value##ULL

#endif
