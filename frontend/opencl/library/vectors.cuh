// Vector types, and the way from a function of numbers to one of vectors.
// clang-format off

// Gives Lane lanes_of Common at lanewise
namespace vectors { template <class T, int N> struct Vector; }
template <class T> struct Traits { using Lane = T; static constexpr int lanes = 1; };
template <class T> struct Traits<T*> { using Lane = void; static constexpr int lanes = 1; };
template <class T, int N> struct Traits<vectors::Vector<T, N>> { using Lane = T; static constexpr int lanes = N; };
template <class T> struct Traits<volatile T> : Traits<T> {};
template <class T> using Lane = typename Traits<T>::Lane;
template <class T> constexpr int lanes_of = Traits<T>::lanes;

/// The first vector among the arguments, or else the type that they all convert to.
template <class A, class... Rest>
__device__ constexpr auto common(A first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0 || lanes_of<A> > 1) {
    return first;
  } else {
    using B = decltype(common(rest...));
    if constexpr (is_same<A, B> || is_same<Lane<B>, void>) return first;
    else if constexpr (lanes_of<B> > 1) return B();
    else return first + B();
  }
}
template <class... A> using Common = decltype(common(A()...));

template <class T> __device__ constexpr T at(T value, int) { return value; }
template <class T, int N> __device__ constexpr T at(vectors::Vector<T, N> vector, int i) { return vector.s[i]; }
template <class T, int N> __device__ constexpr T* at(vectors::Vector<T, N>* vector, int i) { return &vector->s[i]; }

/// Calls F::of for each lane. A true test is 1 for numbers, and all bits of a lane for vectors.
template <class F, class T, class... A>
__device__ constexpr auto lanewise(A... a) {
  constexpr int lanes = lanes_of<Common<A...>>;
  using Result = decltype(F::of(at(a, 0)...));
  if constexpr (lanes == 1) {
    return If<is_same<Result, bool>, int, Result>(F::of(a...));
  } else {
    vectors::Vector<If<is_same<Result, bool>, Signed<T>, Result>, lanes> result{};
    for (int i = 0; i < lanes; ++i) {
      if constexpr (is_same<Result, bool>) result.s[i] = F::of(at(a, i)...) ? -1 : 0;
      else result.s[i] = F::of(at(a, i)...);
    }
    return result;
  }
}

// Gives __KTUNE_CL_LIFT
// Defines name_<T>::of for numbers of type T, and `name` for any mix of numbers and vectors.
#define __KTUNE_CL_LIFT(name, Result, parameters, ...) \
  template <class T> struct name##_ { __device__ static Result of parameters { __VA_ARGS__; } }; \
  template <class... A> __device__ inline auto name(A... a) { \
    using T = Lane<Common<A...>>; \
    return lanewise<name##_<T>, T>(a...); \
  }

// Gives Vec pick part
template <class T, int N> using Vec = vectors::Vector<T, N>;

namespace vectors {

template <class T, int N>
struct alignas(sizeof(T) * (N == 3 ? 4 : N)) Vector {
  T s[N == 3 ? 4 : N];

  Vector() = default;
  template <class S, class = decltype(float(S()))>
  __device__ constexpr Vector(S value) : s{} {
    for (int i = 0; i < N; ++i) s[i] = T(value);
  }
  template <class A, class B, class... Rest>
  __device__ constexpr Vector(A a, B b, Rest... rest) : s{} { fill(0, a, b, rest...); }
  // As templates, these leave the type trivial.
  template <int = 0>
  __device__ Vector(const volatile Vector& other) : s{} {
    for (int i = 0; i < N; ++i) s[i] = other.s[i];
  }
  template <int = 0>
  __device__ Vector operator=(Vector other) volatile {
    for (int i = 0; i < N; ++i) s[i] = other.s[i];
    return other;
  }

  template <class A, class... Rest>
  __device__ constexpr void fill(int first, A a, Rest... rest) {
    for (int i = 0; i < lanes_of<A>; ++i) s[first + i] = T(at(a, i));
    if constexpr (sizeof...(Rest) > 0) fill(first + lanes_of<A>, rest...);
  }
};

/// Lanes of a vector that are being assigned.
template <class V, int... I>
struct Part {
  using Value = Vector<Lane<V>, sizeof...(I)>;
  V& whole;
  __device__ Value get() const { return {whole.s[I]...}; }
  __device__ Value operator=(Value value) const {
    int i = 0;
    ((whole.s[I] = value.s[i++]), ...);
    return value;
  }
};

template <bool> struct Enable {};
template <> struct Enable<true> { using Type = int; };
template <class A, class B = A> using IfVector = typename Enable<(lanes_of<A> + lanes_of<B> > 2)>::Type;

#define __KTUNE_CL_OPERATOR(Name, op, Result, ...) \
  template <class T> struct Name { __device__ static constexpr Result of(T a, T b) { return __VA_ARGS__; } }; \
  template <class A, class B, IfVector<A, B> = 0> \
  __device__ constexpr auto operator op(A a, B b) { \
    using T = Lane<Common<A, B>>; \
    return lanewise<Name<T>, T>(a, b); \
  }
#define __KTUNE_CL_COMPARISON(Name, op) __KTUNE_CL_OPERATOR(Name, op, bool, a op b)
#define __KTUNE_CL_ARITHMETIC(Name, op, right) \
  __KTUNE_CL_OPERATOR(Name, op, T, a op (right)) \
  template <class A, class B, IfVector<A> = 0> \
  __device__ constexpr auto operator op##=(A& a, B b) { return a = a op b; } \
  template <class V, int... I, class B> \
  __device__ inline auto operator op##=(Part<V, I...> a, B b) { return a = a.get() op b; }
 __KTUNE_CL_ARITHMETIC(Add, +, b) __KTUNE_CL_ARITHMETIC(Subtract, -, b) __KTUNE_CL_ARITHMETIC(Multiply, *, b)
 __KTUNE_CL_ARITHMETIC(Divide, /, divisor(b)) __KTUNE_CL_ARITHMETIC(Modulo, %, divisor(b))
 __KTUNE_CL_ARITHMETIC(And, &, b) __KTUNE_CL_ARITHMETIC(Or, |, b) __KTUNE_CL_ARITHMETIC(Xor, ^, b)
 __KTUNE_CL_ARITHMETIC(Left, <<, b & (8 * sizeof(T) - 1)) __KTUNE_CL_ARITHMETIC(Right, >>, b & (8 * sizeof(T) - 1))
 __KTUNE_CL_COMPARISON(Equal, ==) __KTUNE_CL_COMPARISON(Unequal, !=) __KTUNE_CL_COMPARISON(Less, <)
 __KTUNE_CL_COMPARISON(Greater, >) __KTUNE_CL_COMPARISON(AtMost, <=) __KTUNE_CL_COMPARISON(AtLeast, >=)
 __KTUNE_CL_COMPARISON(Both, &&) __KTUNE_CL_COMPARISON(Either, ||)

template <class T> struct Negate { __device__ static constexpr T of(T a) { return -a; } };
template <class V, IfVector<V> = 0> __device__ constexpr V operator+(V a) { return a; }
template <class V, IfVector<V> = 0> __device__ constexpr V operator-(V a) { return lanewise<Negate<Lane<V>>, Lane<V>>(a); }
template <class V, IfVector<V> = 0> __device__ constexpr V operator~(V a) { return a ^ -1; }
template <class V, IfVector<V> = 0> __device__ constexpr auto operator!(V a) { return a == 0; }
template <class V, IfVector<V> = 0> __device__ inline auto operator++(V& a) { return a += 1; }
template <class V, IfVector<V> = 0> __device__ inline auto operator--(V& a) { return a -= 1; }
template <class V, IfVector<V> = 0> __device__ inline auto operator++(V& a, int) { auto old = a; a += 1; return old; }
template <class V, IfVector<V> = 0> __device__ inline auto operator--(V& a, int) { auto old = a; a -= 1; return old; }
template <class V, int... I> __device__ inline auto operator++(Part<V, I...> a) { return a += 1; }
template <class V, int... I> __device__ inline auto operator--(Part<V, I...> a) { return a -= 1; }
template <class V, int... I> __device__ inline auto operator++(Part<V, I...> a, int) { auto old = a.get(); a += 1; return old; }
template <class V, int... I> __device__ inline auto operator--(Part<V, I...> a, int) { auto old = a.get(); a -= 1; return old; }

}  // namespace vectors

template <int... I, class V> __device__ constexpr Vec<Lane<V>, sizeof...(I)> pick(V vector) { return {vector.s[I]...}; }
template <int... I, class V> __device__ inline vectors::Part<V, I...> part(V& vector) { return {vector}; }
