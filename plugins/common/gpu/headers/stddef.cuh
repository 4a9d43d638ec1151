// <stddef.h>
#ifndef __KTUNE_STDDEF
#define __KTUNE_STDDEF

#ifndef NULL
#define NULL __null
#endif

#ifndef offsetof
#ifdef __clang__
#define offsetof(type, member) __builtin_offsetof(type, member)
#else
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#endif
#endif

typedef decltype((char*)0 - (char*)0) ptrdiff_t;

namespace std {
using ::ptrdiff_t;
using ::size_t;
typedef decltype(nullptr) nullptr_t;
}  // namespace std

#endif
