// The maths, common and relational functions of real numbers.
// clang-format off

// Gives __KTUNE_CL_FROM_C
// Halves are computed as floats.
#define __KTUNE_CL_FROM_C(name, parameters, ...) \
  __KTUNE_CL_LIFT(name, T, parameters, \
               if constexpr (sizeof(T) <= 4) return ::name##f(__VA_ARGS__); \
               else if constexpr (sizeof(T) == 8) return ::name(__VA_ARGS__); \
               else return __builtin_##name##l(__VA_ARGS__))

__KTUNE_CL_FROM_C(acos, (T x), x)
__KTUNE_CL_FROM_C(acosh, (T x), x)
__KTUNE_CL_FROM_C(asin, (T x), x)
__KTUNE_CL_FROM_C(asinh, (T x), x)
__KTUNE_CL_FROM_C(atan, (T x), x)
__KTUNE_CL_FROM_C(atanh, (T x), x)
__KTUNE_CL_FROM_C(cbrt, (T x), x)
__KTUNE_CL_FROM_C(ceil, (T x), x)
__KTUNE_CL_FROM_C(cos, (T x), x)
__KTUNE_CL_FROM_C(cosh, (T x), x)
__KTUNE_CL_FROM_C(cospi, (T x), x)
__KTUNE_CL_FROM_C(erf, (T x), x)
__KTUNE_CL_FROM_C(erfc, (T x), x)
__KTUNE_CL_FROM_C(exp, (T x), x)
__KTUNE_CL_FROM_C(exp2, (T x), x)
__KTUNE_CL_FROM_C(exp10, (T x), x)
__KTUNE_CL_FROM_C(expm1, (T x), x)
__KTUNE_CL_FROM_C(fabs, (T x), x)
__KTUNE_CL_FROM_C(floor, (T x), x)
__KTUNE_CL_FROM_C(lgamma, (T x), x)
__KTUNE_CL_FROM_C(log, (T x), x)
__KTUNE_CL_FROM_C(log2, (T x), x)
__KTUNE_CL_FROM_C(log10, (T x), x)
__KTUNE_CL_FROM_C(log1p, (T x), x)
__KTUNE_CL_FROM_C(logb, (T x), x)
__KTUNE_CL_FROM_C(rint, (T x), x)
__KTUNE_CL_FROM_C(round, (T x), x)
__KTUNE_CL_FROM_C(sin, (T x), x)
__KTUNE_CL_FROM_C(sinh, (T x), x)
__KTUNE_CL_FROM_C(sinpi, (T x), x)
__KTUNE_CL_FROM_C(sqrt, (T x), x)
__KTUNE_CL_FROM_C(tan, (T x), x)
__KTUNE_CL_FROM_C(tanh, (T x), x)
__KTUNE_CL_FROM_C(tgamma, (T x), x)
__KTUNE_CL_FROM_C(trunc, (T x), x)
__KTUNE_CL_FROM_C(atan2, (T x, T y), x, y)
__KTUNE_CL_FROM_C(copysign, (T x, T y), x, y)
__KTUNE_CL_FROM_C(fdim, (T x, T y), x, y)
__KTUNE_CL_FROM_C(fmax, (T x, T y), x, y)
__KTUNE_CL_FROM_C(fmin, (T x, T y), x, y)
__KTUNE_CL_FROM_C(fmod, (T x, T y), x, y)
__KTUNE_CL_FROM_C(hypot, (T x, T y), x, y)
__KTUNE_CL_FROM_C(pow, (T x, T y), x, y)
__KTUNE_CL_FROM_C(remainder, (T x, T y), x, y)
__KTUNE_CL_FROM_C(fma, (T x, T y, T z), x, y, z)
__KTUNE_CL_FROM_C(ldexp, (T x, int n), x, n)
__KTUNE_CL_FROM_C(frexp, (T x, int* exponent), x, exponent)

// Gives pi_ infinity_ Wide_
template <class T> using Wide_ = If<(sizeof(T) < 4), float, T>;
template <class T> __device__ constexpr Wide_<T> pi_() { return Wide_<T>(3.141592653589793) + Wide_<T>(1.2246467991473532e-16); }
__device__ inline float infinity_() { return bit_cast<float>(0x7f800000); }

__KTUNE_CL_LIFT(isequal, bool, (T x, T y), return x == y)
__KTUNE_CL_LIFT(isnotequal, bool, (T x, T y), return x != y)
__KTUNE_CL_LIFT(isgreater, bool, (T x, T y), return x > y)
__KTUNE_CL_LIFT(isgreaterequal, bool, (T x, T y), return x >= y)
__KTUNE_CL_LIFT(isless, bool, (T x, T y), return x < y)
__KTUNE_CL_LIFT(islessequal, bool, (T x, T y), return x <= y)
__KTUNE_CL_LIFT(islessgreater, bool, (T x, T y), return x < y || x > y)
__KTUNE_CL_LIFT(isordered, bool, (T x, T y), return x == x && y == y)
__KTUNE_CL_LIFT(isunordered, bool, (T x, T y), return x != x || y != y)
__KTUNE_CL_LIFT(isnan, bool, (T x), return x != x)
__KTUNE_CL_LIFT(isinf, bool, (T x), return fabs(x) == infinity_())
__KTUNE_CL_LIFT(isfinite, bool, (T x), return fabs(x) < infinity_())
__KTUNE_CL_LIFT(isnormal, bool, (T x), static_assert(sizeof(T) <= 8, "isnormal takes no long double");
             return isfinite(x) && fabs(x) >= T(sizeof(T) == 2 ? 0x1p-14 : sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022))
__KTUNE_CL_LIFT(signbit, bool, (T x), return copysign(T(1), x) < 0)

__KTUNE_CL_LIFT(acospi, T, (T x), return acos(x) / pi_<T>())
__KTUNE_CL_LIFT(asinpi, T, (T x), return asin(x) / pi_<T>())
__KTUNE_CL_LIFT(atanpi, T, (T x), return atan(x) / pi_<T>())
__KTUNE_CL_LIFT(atan2pi, T, (T y, T x), return atan2(y, x) / pi_<T>())
__KTUNE_CL_LIFT(tanpi, T, (T x), return sinpi(x) / cospi(x))
__KTUNE_CL_LIFT(divide, T, (T x, T y), return x / y)
__KTUNE_CL_LIFT(recip, T, (T x), return 1 / x)
__KTUNE_CL_LIFT(rsqrt, T, (T x), if constexpr (sizeof(T) <= 4) return ::rsqrtf(x); else return 1 / sqrt(x))
__KTUNE_CL_LIFT(mad, T, (T a, T b, T c), return fused(a, b, c))
__KTUNE_CL_LIFT(maxmag, T, (T x, T y), return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y))
__KTUNE_CL_LIFT(minmag, T, (T x, T y), return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y))
__KTUNE_CL_LIFT(ilogb, int, (T x), return x == 0 ? -2147483647 - 1 : isfinite(x) ? int(logb(x)) : 2147483647)
__KTUNE_CL_LIFT(sincos, T, (T x, T* cosine), *cosine = cos(x); return sin(x))
__KTUNE_CL_LIFT(modf, T, (T x, T* whole), *whole = trunc(x); return copysign(isinf(x) ? T(0) : x - trunc(x), x))
__KTUNE_CL_LIFT(lgamma_r, T, (T x, int* sign), *sign = signbit(x) && fmod(ceil(x), T(2)) == 0 ? -1 : 1; return lgamma(x))
__KTUNE_CL_LIFT(nextafter, T, (T x, T y),
             if (x != x || y != y) return x + y;
             if (x == y) return y;
             if (x == 0) return copysign(bit_cast<T>(Unsigned<T>(1)), y);
             return bit_cast<T>(Unsigned<T>(bit_cast<Unsigned<T>>(x) + ((x < y) == (x > 0) ? 1 : -1))))
__KTUNE_CL_LIFT(fract, T, (T x, T* whole),
             *whole = floor(x);
             if (x == 0 || x != x) return x;
             return isinf(x) ? copysign(T(0), x) : fmin(x - floor(x), nextafter(T(1), T(0))))
__KTUNE_CL_LIFT(powr, T, (T x, T y),
             const bool undefined = !(x >= 0) || y != y || (y == 0 && (x == 0 || isinf(x))) || (x == 1 && isinf(y));
             return undefined ? T(bit_cast<float>(0x7fffffff)) : pow(fabs(x), y))
// A float cannot hold every int, and so loses whether a large one is odd.
__KTUNE_CL_LIFT(pown, T, (T x, int n), const T size = pow(Wide_<T>(fabs(x)), Wide_<T>(n)); return n & 1 ? copysign(size, x) : size)
__KTUNE_CL_LIFT(rootn, T, (T x, int n),
             if (n == 0 || (x < 0 && n % 2 == 0)) return bit_cast<float>(0x7fffffff);
             using Long = If<(sizeof(T) < 8), double, T>;
             const T size = pow(Long(fabs(x)), Long(1) / n);
             return n & 1 ? copysign(size, x) : size)
// OpenCL C wants seven bits of the quotient, and C gives only three.
__KTUNE_CL_LIFT(remquo, T, (T x, T y, int* quotient),
             const Wide_<T> size = fabs(y), part = fmod(Wide_<T>(fabs(x)), 128 * size);
             const Wide_<T> steps = rint(part / size - remainder(part, size) / size);
             *quotient = steps != steps ? 0 : (int(steps) & 127) * (signbit(x) == signbit(y) ? 1 : -1);
             return remainder(x, y))
__KTUNE_CL_LIFT(nan, auto, (T), return If<sizeof(T) == 8, double, If<sizeof(T) == 4, float, __ktune_half>>(bit_cast<float>(0x7fffffff)))

__KTUNE_CL_LIFT(min, T, (T x, T y), if constexpr (is_real<T>) return fmin(x, y); else return y < x ? y : x)
__KTUNE_CL_LIFT(max, T, (T x, T y), if constexpr (is_real<T>) return fmax(x, y); else return x < y ? y : x)
__KTUNE_CL_LIFT(clamp, T, (T x, T least, T most), return min(max(x, least), most))
__KTUNE_CL_LIFT(degrees, T, (T x), return x * (180 / pi_<T>()))
__KTUNE_CL_LIFT(radians, T, (T x), return x * (pi_<T>() / 180))
__KTUNE_CL_LIFT(mix, T, (T x, T y, T a), return fused<T>(y - x, a, x))
__KTUNE_CL_LIFT(step, T, (T edge, T x), return x < edge ? 0 : 1)
__KTUNE_CL_LIFT(smoothstep, T, (T first, T last, T x),
             const T t = clamp((x - first) / (last - first), T(0), T(1)); return t * t * (3 - 2 * t))
__KTUNE_CL_LIFT(sign, T, (T x), return x != x ? T(0) : x == 0 ? x : copysign(T(1), x))
