// The functions of integers, and those that choose between bits or lanes.
// clang-format off

// Gives most_ least_ width_
template <class T> constexpr int width_ = 8 * sizeof(T);
template <class T> constexpr T most_ = T(~0UL >> (64 - width_<T> + is_signed<T>));
template <class T> constexpr T least_ = T(~most_<T>);

__KTUNE_CL_LIFT(abs, Unsigned<T>, (T x), return x > 0 ? Unsigned<T>(x) : 0 - Unsigned<T>(x))
__KTUNE_CL_LIFT(abs_diff, Unsigned<T>, (T x, T y), return Unsigned<T>(max(x, y)) - Unsigned<T>(min(x, y)))
__KTUNE_CL_LIFT(add_sat, T, (T x, T y),
                if (y > 0) return x > most_<T> - y ? most_<T> : T(x + y);
                return x < least_<T> - y ? least_<T> : T(x + y))
__KTUNE_CL_LIFT(sub_sat, T, (T x, T y),
                if (y > 0) return x < least_<T> + y ? least_<T> : T(x - y);
                return x > most_<T> + y ? most_<T> : T(x - y))
__KTUNE_CL_LIFT(hadd, T, (T x, T y), return (x >> 1) + (y >> 1) + (x & y & 1))
__KTUNE_CL_LIFT(rhadd, T, (T x, T y), return (x >> 1) + (y >> 1) + ((x | y) & 1))
__KTUNE_CL_LIFT(popcount, T, (T x), return sizeof(T) == 8 ? __popcll(x) : __popc(Unsigned<T>(x)))
__KTUNE_CL_LIFT(clz, T, (T x), return sizeof(T) == 8 ? __clzll(x) : __clz(Unsigned<T>(x)) - (32 - width_<T>))
__KTUNE_CL_LIFT(ctz, T, (T x), return popcount(T(~x & (Unsigned<T>(x) - 1))))
__KTUNE_CL_LIFT(rotate, T, (T x, T n),
                const Unsigned<T> bits = x;
                return bits << (n & (width_<T> - 1)) | bits >> ((0U - n) & (width_<T> - 1)))
__KTUNE_CL_LIFT(mul24, T, (T x, T y), return unsigned(x) * unsigned(y))
__KTUNE_CL_LIFT(mad24, T, (T x, T y, T z), return unsigned(x) * unsigned(y) + unsigned(z))
__KTUNE_CL_LIFT(mul_hi, T, (T x, T y),
                if constexpr (sizeof(T) < 8) return If<is_signed<T>, long, unsigned long>(x) * y >> width_<T>;
                else if constexpr (is_signed<T>) return __mul64hi(x, y);
                else return __umul64hi(x, y))
__KTUNE_CL_LIFT(mad_hi, T, (T x, T y, T z), return Unsigned<T>(mul_hi(x, y)) + Unsigned<T>(z))
// The sum is worked out in two words, and fits if the high one only extends the low one.
__KTUNE_CL_LIFT(mad_sat, T, (T x, T y, T z),
                const Unsigned<T> low = 1UL * x * y + z;
                const T high = 0UL + mul_hi(x, y) + (low < Unsigned<T>(z)) - (is_signed<T> && Signed<T>(z) < 0);
                if (high == T(is_signed<T> && Signed<T>(low) < 0 ? -1 : 0)) return low;
                return is_signed<T> && Signed<T>(high) < 0 ? least_<T> : most_<T>)

// Gives upsample
template <class T>
struct Upsample {
  using Result = If<is_signed<T>, Signed<T[2]>, Unsigned<T[2]>>;
  __device__ static Result of(T high, Unsigned<T> low) { return (unsigned long)high << width_<T> | low; }
};
template <class A, class B>
__device__ inline auto upsample(A high, B low) { return lanewise<Upsample<Lane<A>>, Lane<A>>(high, low); }

__KTUNE_CL_LIFT(bitselect, T, (T a, T b, T mask),
               using U = Unsigned<T>;
               return bit_cast<T>(U((bit_cast<U>(a) & ~bit_cast<U>(mask)) | (bit_cast<U>(b) & bit_cast<U>(mask)))))

// Gives select
template <class T, class Test>
struct Select { __device__ static T of(T no, T yes, Test test) { return Signed<Test>(test) < 0 ? yes : no; } };
template <class A, class B, class Test>
__device__ inline auto select(A no, B yes, Test test) {
  using T = Lane<Common<A, B>>;
  if constexpr (lanes_of<Test> == 1) return test ? Common<A, B>(yes) : Common<A, B>(no);
  else return lanewise<Select<T, Lane<Test>>, T>(no, yes, test);
}

// Gives any all
template <class V>
__device__ inline int any(V tests) {
  int found = 0;
  for (int i = 0; i < lanes_of<V>; ++i) found |= Signed<Lane<V>>(at(tests, i)) < 0;
  return found;
}
template <class V> __device__ inline int all(V tests) { return !any(V(~tests)); }

// Gives shuffle shuffle2
template <class V, class Mask>
__device__ inline auto shuffle2(V first, V second, Mask mask) {
  Vec<Lane<V>, lanes_of<Mask>> result{};
  for (int i = 0; i < lanes_of<Mask>; ++i) {
    const int lane = mask.s[i] & (lanes_of<V> - 1);
    result.s[i] = mask.s[i] & lanes_of<V> ? second.s[lane] : first.s[lane];
  }
  return result;
}
template <class V, class Mask> __device__ inline auto shuffle(V vector, Mask mask) { return shuffle2(vector, vector, mask); }
