// What C does by itself and C++ must be told to do, and the traits that the other files use.
// All of the library lies in the namespace __cl. See library.cpp for how its parts are chosen.
// clang-format off

// Gives Choice Same If is_same
template <bool Test, class Yes, class No> struct Choice { using Type = Yes; };
template <class Yes, class No> struct Choice<false, Yes, No> { using Type = No; };
template <bool Test, class Yes, class No> using If = typename Choice<Test, Yes, No>::Type;
template <class T> using Same = T;
template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;

// Gives Signed Unsigned is_real is_signed
template <class T>
using Signed = If<sizeof(T) == 1, signed char, If<sizeof(T) == 2, short, If<sizeof(T) == 4, int, long>>>;
template <class T>
using Unsigned = If<sizeof(T) == 1, unsigned char,
                    If<sizeof(T) == 2, unsigned short, If<sizeof(T) == 4, unsigned, unsigned long>>>;
template <class T> constexpr bool is_real = float(T(0.5f)) == 0.5f;
template <class T> constexpr bool is_signed = float(T(-1)) < 0;

// Gives Box
template <class Array> struct Box { Array array; };

// Gives union_with
template <class Union, class Member>
__device__ inline Union union_with(Member member) {
  Union result;
  for (unsigned i = 0; i < sizeof result; ++i) ((char*)&result)[i] = i < sizeof member ? ((char*)&member)[i] : 0;
  return result;
}

// Gives step_bool
template <class Bool>
__device__ inline bool step_bool(Bool& value, int step, bool gives_old) {
  const bool old = value;
  value = old + step;
  return gives_old ? old : bool(old + step);
}

// Gives load_volatile store_volatile
// C++ copies no volatile structure.
template <class T>
__device__ inline void copy_words(volatile T& to, const volatile T& from) {
  using Word = Unsigned<char[alignof(T)]>;
  for (unsigned i = 0; i < sizeof(T) / sizeof(Word); ++i) ((volatile Word*)&to)[i] = ((const volatile Word*)&from)[i];
}
template <class T> __device__ inline T load_volatile(const volatile T& from) { T value; copy_words<T>(value, from); return value; }
template <class T> __device__ inline T store_volatile(volatile T& to, T value) { copy_words<T>(to, value); return value; }

// Gives printed
__device__ inline int printed(int result) { return result < 0 ? -1 : 0; }

// Gives fused
// The back end defines __KTUNE_FMA__ where it fuses nothing by itself.
template <class T> __device__ inline T fused(T a, T b, T c) { return a * b + c; }
#if __KTUNE_FMA__
__device__ inline float fused(float a, float b, float c) { return ::fmaf(a, b, c); }
__device__ inline double fused(double a, double b, double c) { return ::fma(a, b, c); }
#endif

// Gives divisor
template <class T>
__device__ constexpr T divisor(T value) {
  if constexpr (is_real<T>) return value;
  else return value == 0 ? T(1) : value;
}

// Gives bit_cast
// Older releases of NVRTC lack the built-in, and so cannot have INFINITY in a constant.
template <class To, class From>
__device__ constexpr To bit_cast(From value) {
  static_assert(sizeof(To) == sizeof(From), "the bits of a long double fit no other type");
#ifdef __has_builtin
#if __has_builtin(__builtin_bit_cast)
  return __builtin_bit_cast(To, value);
#endif
#endif
  To result{};
  memcpy((void*)&result, &value, sizeof result);
  return result;
}
