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

// Gives any_number
template <class From>
struct AnyNumber {
  From value;
  template <class To, class = decltype(float(If<__is_class(To), void*, To>()))>
  __device__ constexpr operator To() const { return To(value); }
};
template <class From> __device__ constexpr AnyNumber<From> any_number(From value) { return {value}; }

// Gives any_pointer
struct AnyPointer {
  const volatile void* address;
  template <class To> __device__ operator To*() const { return (To*)address; }
};
__device__ inline AnyPointer any_pointer(const volatile void* address) { return {address}; }

// Gives divisor
template <class T>
__device__ constexpr T divisor(T value) {
  if constexpr (is_real<T>) return value;
  else return value == 0 ? T(1) : value;
}

// Gives shift_count
namespace shifts {
struct Count { unsigned bits; };
template <class T>
__device__ constexpr auto operator<<(T value, Count count) {
  return decltype(+value)(Unsigned<decltype(+value)>(value) << (count.bits & (8 * sizeof +value - 1)));
}
template <class T>
__device__ constexpr auto operator>>(T value, Count count) { return value >> (count.bits & (8 * sizeof +value - 1)); }
template <class T> __device__ constexpr auto operator<<=(T& value, Count count) { return value = value << count; }
template <class T> __device__ constexpr auto operator>>=(T& value, Count count) { return value = value >> count; }
}  // namespace shifts
template <class T> __device__ constexpr shifts::Count shift_count(T bits) { return {unsigned(bits)}; }

// Gives bit_cast
// Older releases of NVRTC lack the built-in, and so cannot have INFINITY in a constant.
template <class To, class From>
__device__ constexpr To bit_cast(From value) {
  static_assert(sizeof(To) == sizeof(From), "as_type and bitselect need types of one size");
#ifdef __has_builtin
#if __has_builtin(__builtin_bit_cast)
  return __builtin_bit_cast(To, value);
#endif
#endif
  To result{};
  memcpy((void*)&result, &value, sizeof result);
  return result;
}
