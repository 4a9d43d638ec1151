// Integer intrinsics on the halves or the bytes of a word, and their kin for the whole word.
#pragma once

#include "intrinsics.cuh"
#include "vectors.cuh"

namespace __ktune {

template <class Lane>
constexpr Lane lane_of(unsigned word, int index) {
  return Lane(word >> 8 * sizeof(Lane) * index);
}

template <class Lane>
constexpr unsigned in_lane(long long value, int index) {
  return unsigned(value & (~0U >> (32 - 8 * sizeof(Lane)))) << 8 * sizeof(Lane) * index;
}

template <class Lane>
constexpr long long clamped(long long value) {
  constexpr bool is_signed = Lane(-1) < 0;
  constexpr long long most = (1LL << (8 * sizeof(Lane) - is_signed)) - 1;
  return min(max(value, is_signed ? -most - 1 : 0), most);
}

/// Adds the products of the lanes of `x` and as many bytes of `y`, from `first` on.
template <class Lane, class Byte>
constexpr unsigned dot(unsigned x, unsigned y, int first, unsigned sum) {
  for (int i = 0; i < int(4 / sizeof(Lane)); ++i)
    sum += lane_of<Lane>(x, i) * lane_of<Byte>(y, first + i);
  return sum;
}

}  // namespace __ktune

// clang-format off
// The last argument gives a lane of the result, from the lanes a, b and c of the operands.
#define __KTUNE_LANES(Word, name, Lane, parameters, second, third, ...) \
  __KTUNE_YIELDING Word name parameters { \
    using L = Lane; \
    unsigned result = 0; \
    for (int i = 0; i < int(4 / sizeof(L)); ++i) { \
      [[maybe_unused]] const long long a = __ktune::lane_of<L>(x, i), b = __ktune::lane_of<L>(second, i), \
                                       c = __ktune::lane_of<L>(third, i); \
      result |= __ktune::in_lane<L>(__VA_ARGS__, i); \
    } \
    return result; \
  }
#define __KTUNE_LANES1(name, Lane, ...) __KTUNE_LANES(unsigned, name, Lane, (unsigned x), 0, 0, __VA_ARGS__)
#define __KTUNE_LANES2(name, Lane, ...) __KTUNE_LANES(unsigned, name, Lane, (unsigned x, unsigned y), y, 0, __VA_ARGS__)
#define __KTUNE_LANE_TEST(name, Lane, op) \
  __KTUNE_LANES2(__vset##name, Lane, a op b) __KTUNE_LANES2(__vcmp##name, Lane, -(a op b))

// `kind` is s or u with the number of lanes.
#define __KTUNE_OF_SIGN(kind, Lane) \
  __KTUNE_LANES2(__vabsdiff##kind, Lane, abs(a - b)) \
  __KTUNE_LANES2(__vavg##kind, Lane, (a + b + (a + b >= 0)) >> 1) \
  __KTUNE_LANES2(__vmax##kind, Lane, max(a, b)) __KTUNE_LANES2(__vmin##kind, Lane, min(a, b)) \
  __KTUNE_LANE_TEST(ge##kind, Lane, >=) __KTUNE_LANE_TEST(gt##kind, Lane, >) \
  __KTUNE_LANE_TEST(le##kind, Lane, <=) __KTUNE_LANE_TEST(lt##kind, Lane, <) \
  __KTUNE_YIELDING unsigned __vsad##kind(unsigned x, unsigned y) { \
    unsigned sum = 0; \
    for (int i = 0; i < int(4 / sizeof(Lane)); ++i) sum += abs(__ktune::lane_of<Lane>(x, i) - __ktune::lane_of<Lane>(y, i)); \
    return sum; \
  }
#define __KTUNE_OF_COUNT(count, Signed, Unsigned) \
  __KTUNE_OF_SIGN(s##count, Signed) __KTUNE_OF_SIGN(u##count, Unsigned) \
  __KTUNE_LANES1(__vabs##count, Signed, abs(a)) __KTUNE_LANES1(__vabsss##count, Signed, __ktune::clamped<L>(abs(a))) \
  __KTUNE_LANES1(__vneg##count, Signed, -a) __KTUNE_LANES1(__vnegss##count, Signed, __ktune::clamped<L>(-a)) \
  __KTUNE_LANES2(__vadd##count, Signed, a + b) __KTUNE_LANES2(__vsub##count, Signed, a - b) \
  __KTUNE_LANES2(__vaddss##count, Signed, __ktune::clamped<L>(a + b)) \
  __KTUNE_LANES2(__vsubss##count, Signed, __ktune::clamped<L>(a - b)) \
  __KTUNE_LANES2(__vaddus##count, Unsigned, __ktune::clamped<L>(a + b)) \
  __KTUNE_LANES2(__vsubus##count, Unsigned, __ktune::clamped<L>(a - b)) \
  __KTUNE_LANES2(__vhaddu##count, Unsigned, (a + b) >> 1) \
  __KTUNE_LANE_TEST(eq##count, Unsigned, ==) __KTUNE_LANE_TEST(ne##count, Unsigned, !=)
__KTUNE_OF_COUNT(2, short, unsigned short)
__KTUNE_OF_COUNT(4, signed char, unsigned char)

// The instructions for dynamic programming. `pick` is min or max, and a sum wraps around.
#define __KTUNE_OF_THREE(pick, kind, Word, Lane, least) \
  __KTUNE_LANES(Word, __vi##pick##3_##kind, Lane, (Word x, Word y, Word z), y, z, max(pick(pick(a, b), c), least)) \
  __KTUNE_LANES(Word, __viadd##pick##_##kind, Lane, (Word x, Word y, Word z), y, z, max(pick(0LL + L(a + b), c), least))
#define __KTUNE_SIGNED_PICK(pick, kind, Word, Lane) \
  __KTUNE_OF_THREE(pick, kind, Word, Lane, -(1LL << 32)) __KTUNE_OF_THREE(pick, kind##_relu, Word, Lane, 0LL) \
  __KTUNE_LANES(Word, __vi##pick##_##kind##_relu, Lane, (Word x, Word y), y, 0, max(pick(a, b), 0LL))
#define __KTUNE_TELLING_PICK(pick, sign, Word) \
  __KTUNE_YIELDING Word __vib##pick##_##sign##32(Word x, Word y, bool* is_first) { \
    return *is_first = pick(x, y) == x, pick(x, y); \
  } \
  __KTUNE_YIELDING unsigned __vib##pick##_##sign##16x2(unsigned x, unsigned y, bool* is_first_high, bool* is_first_low) { \
    const unsigned picked = __v##pick##sign##2(x, y); \
    return *is_first_high = (picked ^ x) >> 16 == 0, *is_first_low = (picked ^ x) << 16 == 0, picked; \
  }
#define __KTUNE_PICK(pick) \
  __KTUNE_SIGNED_PICK(pick, s32, int, int) __KTUNE_SIGNED_PICK(pick, s16x2, unsigned, short) \
  __KTUNE_OF_THREE(pick, u32, unsigned, unsigned, 0LL) __KTUNE_OF_THREE(pick, u16x2, unsigned, unsigned short, 0LL) \
  __KTUNE_TELLING_PICK(pick, s, int) __KTUNE_TELLING_PICK(pick, u, unsigned)
__KTUNE_PICK(min) __KTUNE_PICK(max)

#define __KTUNE_DOT(name, Word, Lane, Byte, first, Lanes, Bytes) \
  __KTUNE_YIELDING Word name(Word x, Word y, Word sum) { return __ktune::dot<Lane, Byte>(x, y, first, sum); } \
  __KTUNE_YIELDING Word name(Lanes x, Bytes y, Word sum) { \
    return name(__ktune::bit_cast<Word>(x), __ktune::bit_cast<Word>(y), sum); \
  }
__KTUNE_DOT(__dp4a, int, signed char, signed char, 0, char4, char4)
__KTUNE_DOT(__dp4a, unsigned, unsigned char, unsigned char, 0, uchar4, uchar4)
__KTUNE_DOT(__dp2a_lo, int, short, signed char, 0, short2, char4)
__KTUNE_DOT(__dp2a_lo, unsigned, unsigned short, unsigned char, 0, ushort2, uchar4)
__KTUNE_DOT(__dp2a_hi, int, short, signed char, 2, short2, char4)
__KTUNE_DOT(__dp2a_hi, unsigned, unsigned short, unsigned char, 2, ushort2, uchar4)
    // clang-format on
