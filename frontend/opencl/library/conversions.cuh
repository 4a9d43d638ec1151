// convert_T, vloadN and vstoreN. The translator turns their names into template arguments.
// clang-format off

// Gives convert
/// Rounding is the last letter of _rte, _rtz, _rtp or _rtn, or a space for the default.
template <class To, class From, bool Saturates, char Rounding>
struct Convert {
  __device__ static To of(From x) {
    if constexpr (is_real<To>) return to_real(x);
    else if constexpr (is_real<From>) return from_real(x);
    else if constexpr (!Saturates) return To(x);
    else if (x > 0) return (unsigned long)x > (unsigned long)most_<To> ? most_<To> : To(x);
    else return long(x) < long(least_<To>) ? least_<To> : To(x);
  }

  __device__ static To from_real(Wide_<From> x) {
    using W = Wide_<From>;
    const W whole = Rounding == 'e' ? rint(x) : Rounding == 'p' ? ceil(x) : Rounding == 'n' ? floor(x) : x;
    if (!Saturates) return To(whole);
    return whole != whole ? To(0) : whole >= W(most_<To>) ? most_<To> : whole <= W(least_<To>) ? least_<To> : To(whole);
  }

  /// Takes the nearest value, and then its neighbour if that lies on the wrong side.
  __device__ static To to_real(From x) {
    const To nearest = To(x);
    if constexpr (Rounding == ' ' || Rounding == 'e') {
      return nearest;
    } else {
      bool above = nearest > x, below = nearest < x;
      if constexpr (!is_real<From>) {
        const bool too_large = double(nearest) >= 2 * double(most_<From> / 2 + 1);
        const bool too_small = double(nearest) < double(least_<From>);
        above = too_large || (!too_small && From(nearest) > x);
        below = too_small || (!too_large && From(nearest) < x);
      }
      const bool rounds_up = Rounding == 'p' || (Rounding == 'z' && !(x > 0));
      if (!(rounds_up ? below : above)) return nearest;
      return nextafter(nearest, To(rounds_up ? infinity_() : -infinity_()));
    }
  }
};
template <class To, bool Saturates, char Rounding, class From>
__device__ inline To convert(From value) {
  return lanewise<Convert<Lane<To>, Lane<From>, Saturates, Rounding>, Lane<To>>(value);
}

// Gives vload vstore
template <int N, class T>
__device__ inline Vec<T, N> vload(unsigned long index, const T* from) {
  Vec<T, N> result{};
  for (int i = 0; i < N; ++i) result.s[i] = from[index * N + i];
  return result;
}
template <int N, class T>
__device__ inline void vstore(typename Choice<true, Vec<T, N>, T>::Type value, unsigned long index, T* to) {
  for (int i = 0; i < N; ++i) to[index * N + i] = value.s[i];
}

// Gives vload_half vstore_half
template <int N, int Stride>
__device__ inline auto vload_half(unsigned long index, const __ktune_half* from) {
  if constexpr (N == 1) return float(from[index]);
  else return convert<Vec<float, N>, false, ' '>(vload<N>(0, from + index * Stride));
}
template <int N, int Stride, char Rounding, class V>
__device__ inline void vstore_half(V value, unsigned long index, __ktune_half* to) {
  for (int i = 0; i < N; ++i) to[index * Stride + i] = convert<__ktune_half, false, Rounding>(at(value, i));
}
