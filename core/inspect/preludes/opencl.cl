// The types that OpenCL C has built in and that clang takes from its resource headers.
// Each declaration has a line of its own, since one that clashes with the user's is blanked.
// clang-format off

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;

#define __KTUNE_VECTOR(type, lanes) typedef type type##lanes __attribute__((ext_vector_type(lanes)));
#define __KTUNE_VECTORS(type) \
  __KTUNE_VECTOR(type, 2) __KTUNE_VECTOR(type, 3) __KTUNE_VECTOR(type, 4) \
  __KTUNE_VECTOR(type, 8) __KTUNE_VECTOR(type, 16)
__KTUNE_VECTORS(char)
__KTUNE_VECTORS(uchar)
__KTUNE_VECTORS(short)
__KTUNE_VECTORS(ushort)
__KTUNE_VECTORS(int)
__KTUNE_VECTORS(uint)
__KTUNE_VECTORS(long)
__KTUNE_VECTORS(ulong)
__KTUNE_VECTORS(half)
__KTUNE_VECTORS(float)
__KTUNE_VECTORS(double)

#define __kernel_exec(size, type) __kernel __attribute__((work_group_size_hint(size, 1, 1)))
#define kernel_exec __kernel_exec
// libclang 16 crashes when it prints an attribute whose optional argument is left out.
#define amdgpu_waves_per_eu(...)
#define assume_aligned(...)

// Bodies are parsed only to find their ends. These spare most lines an error, which takes time.
size_t get_global_id(uint);
size_t get_local_id(uint);
size_t get_group_id(uint);
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
