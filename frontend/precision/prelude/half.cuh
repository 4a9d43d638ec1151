// A half that mixes with other numbers as double does, which CUDA's own __half does not. Each
// operation is done in float and rounded, which gives what half arithmetic would.
// clang-format off

#if defined(__CUDACC__) || defined(__HIPCC__)
#define __KTUNE_DEVICE __device__
#else
#define __KTUNE_DEVICE
#endif

namespace __ktune_halves {

// In plain arithmetic, for constants and for compilers that have nothing better.
__KTUNE_DEVICE constexpr unsigned short compute_bits(float value, bool is_negative) {
  const unsigned sign = is_negative ? 0x8000 : 0;
  float size = is_negative ? -value : value;
  if (size != size) return 0x7fff;
  if (size >= 65520) return sign | 0x7c00;
  unsigned exponent = 0;
  for (size *= 0x1p24f; size >= 2048; size /= 2) ++exponent;
  const unsigned steps = unsigned(size);
  const float rest = size - steps;
  return sign | ((exponent << 10) + steps + (rest > 0.5f || (rest == 0.5f && steps % 2 != 0)));
}

__KTUNE_DEVICE constexpr float compute_value(unsigned bits) {
  const unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
  const float size = exponent == 0 ? fraction * 0x1p-24f : (fraction + 1024) * 0x1p-25f * (1U << exponent);
  return bits & 0x8000 ? -size : size;
}

#if defined(__KTUNE_HALF_INSTRUCTIONS)
// The back end has __ktune_half_bits and __ktune_half_value.
#elif defined(__FLT16_MAX__)
union Both { _Float16 value; unsigned short bits; };
__KTUNE_DEVICE inline unsigned short __ktune_half_bits(float value) { Both both; both.value = value; return both.bits; }
__KTUNE_DEVICE inline float __ktune_half_value(unsigned short bits) { Both both; both.bits = bits; return both.value; }
#else
__KTUNE_DEVICE inline unsigned short __ktune_half_bits(float value) { return compute_bits(value, __builtin_signbit(value)); }
__KTUNE_DEVICE inline float __ktune_half_value(unsigned short bits) {
  if ((bits & 0x7c00) != 0x7c00) return compute_value(bits);
  return bits & 1023 ? __builtin_nanf("") : bits & 0x8000 ? -__builtin_inff() : __builtin_inff();
}
#endif

// A double that lies between two floats takes the odd one, so that rounding twice does no harm.
template <class T> __KTUNE_DEVICE inline float on_the_way(T value) { return float(value); }
__KTUNE_DEVICE inline float on_the_way(double value) {
  union { float value; unsigned bits; } near{float(value)};
  const bool is_below = near.value < value;
  if ((is_below || near.value > value) && near.bits % 2 == 0) near.bits += is_below == (value > 0) ? 1 : -1;
  return near.value;
}

struct Half {
  unsigned short bits;

  Half() = default;
  template <class T, class = decltype(float(T()))>
  __KTUNE_DEVICE constexpr Half(T value)
      : bits(__builtin_is_constant_evaluated() ? compute_bits(float(value), float(value) < 0) : __ktune_half_bits(on_the_way(value))) {}
  __KTUNE_DEVICE constexpr operator float() const {
    return __builtin_is_constant_evaluated() ? compute_value(bits) : __ktune_half_value(bits);
  }
  // As templates, these leave the type trivial.
  template <int = 0> __KTUNE_DEVICE Half(const volatile Half& other) : bits(other.bits) {}
  template <int = 0> __KTUNE_DEVICE Half operator=(Half other) volatile { bits = other.bits; return other; }
  __KTUNE_DEVICE operator float() const volatile { return __ktune_half_value(bits); }
};

/// What an operation gives if one operand is a half and the other a half or an integer.
template <class A, class B, class = void> struct Result {};
template <> struct Result<Half, Half> { using Type = Half; };
template <class B> struct Result<Half, B, decltype(void(float(~B())))> { using Type = Half; };
template <class A> struct Result<A, Half, decltype(void(float(~A())))> { using Type = Half; };

#define __KTUNE_HALF_OPERATOR(op) \
  template <class A, class B> \
  __KTUNE_DEVICE constexpr typename Result<A, B>::Type operator op(A a, B b) { return float(a) op float(b); } \
  template <class B> __KTUNE_DEVICE constexpr Half& operator op##=(Half& a, B b) { return a = Half(a op b); } \
  template <class B> __KTUNE_DEVICE inline Half operator op##=(volatile Half& a, B b) { return a = Half(Half(a) op b); }
__KTUNE_HALF_OPERATOR(+) __KTUNE_HALF_OPERATOR(-) __KTUNE_HALF_OPERATOR(*) __KTUNE_HALF_OPERATOR(/)

__KTUNE_DEVICE constexpr Half operator+(Half a) { return a; }
__KTUNE_DEVICE constexpr Half operator-(Half a) { return a.bits ^= 0x8000, a; }
__KTUNE_DEVICE inline Half& operator++(Half& a) { return a += 1; }
__KTUNE_DEVICE inline Half& operator--(Half& a) { return a -= 1; }
__KTUNE_DEVICE inline Half operator++(Half& a, int) { const Half old = a; a += 1; return old; }
__KTUNE_DEVICE inline Half operator--(Half& a, int) { const Half old = a; a -= 1; return old; }

}  // namespace __ktune_halves

typedef __ktune_halves::Half __ktune_half;
