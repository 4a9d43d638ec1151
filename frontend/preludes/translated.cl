// What a source that is to be translated sees, beyond Clang's own header.
// clang-format off

#pragma OPENCL EXTENSION __cl_clang_bitfields : enable

#define __KTUNE_TRANSLATED__ 1
#undef __IMAGE_SUPPORT__
#undef __clang__
#undef __GNUC__
// Few of Clang's own can be translated.
#undef __has_builtin
#define __has_builtin(name) 0
// A source that OpenCL C 1.2 rejects is read as 2.0, and must take the same branches then.
#undef __OPENCL_C_VERSION__
#define __OPENCL_C_VERSION__ 120

// The same bits as Clang's, in a form that a constant can have.
#undef NAN
#define NAN __builtin_nanf("0x3fffff")
