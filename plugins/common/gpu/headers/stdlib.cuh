// <stdlib.h>, as far as a device has it.
#ifndef __KTUNE_STDLIB
#define __KTUNE_STDLIB

#include <stddef.h>

namespace std {
using ::abs;
using ::free;
using ::labs;
using ::llabs;
using ::malloc;
}  // namespace std

#endif
