// Atomic functions. They are sequentially consistent, which is more than a GPU promises and
// costs nothing more on x86.
#pragma once

namespace __ktune {

/// Replaces *address by change(*address), and returns what it was.
template <class T, class Change>
inline T update(T* address, Change change) {
  T old, changed;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  do {
    changed = change(old);
  } while (!__atomic_compare_exchange(address, &old, &changed, true, __ATOMIC_SEQ_CST,
                                      __ATOMIC_RELAXED));
  return old;
}

template <class T>
inline T swap(T* address, T value) {
  T old;
  __atomic_exchange(address, &value, &old, __ATOMIC_SEQ_CST);
  return old;
}

template <class T>
inline T compare_and_swap(T* address, T expected, T value) {
  __atomic_compare_exchange(address, &expected, &value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  return expected;
}

// Each names T only for the types that it describes.
template <class T>
struct Integer {};
template <class T>
struct Real {};
template <class T>
struct Number : Integer<T>, Real<T> {};

#define __KTUNE_KIND(Kind, T) \
  template <>                 \
  struct Kind<T> {            \
    using Type = T;           \
  };
__KTUNE_KIND(Integer, unsigned short)
__KTUNE_KIND(Integer, int)
__KTUNE_KIND(Integer, unsigned)
__KTUNE_KIND(Integer, long)
__KTUNE_KIND(Integer, unsigned long)
__KTUNE_KIND(Integer, long long)
__KTUNE_KIND(Integer, unsigned long long)
__KTUNE_KIND(Real, float)
__KTUNE_KIND(Real, double)

}  // namespace __ktune

// Templates cost nothing until they are used, and give way to a source's own atomicMax(float*).
#define __KTUNE_ATOMIC(name, Kind, ...)                    \
  template <class T>                                       \
  inline T name(T* p, typename __ktune::Kind<T>::Type v) { \
    return __VA_ARGS__;                                    \
  }
#define __KTUNE_UPDATE(name, Kind, ...) \
  __KTUNE_ATOMIC(name, Kind, __ktune::update(p, [v](T old) -> T { return __VA_ARGS__; }))

#define __KTUNE_ATOMICS(scope)                                                          \
  __KTUNE_ATOMIC(atomicAdd##scope, Integer, __atomic_fetch_add(p, v, __ATOMIC_SEQ_CST)) \
  __KTUNE_ATOMIC(atomicSub##scope, Integer, __atomic_fetch_sub(p, v, __ATOMIC_SEQ_CST)) \
  __KTUNE_ATOMIC(atomicAnd##scope, Integer, __atomic_fetch_and(p, v, __ATOMIC_SEQ_CST)) \
  __KTUNE_ATOMIC(atomicOr##scope, Integer, __atomic_fetch_or(p, v, __ATOMIC_SEQ_CST))   \
  __KTUNE_ATOMIC(atomicXor##scope, Integer, __atomic_fetch_xor(p, v, __ATOMIC_SEQ_CST)) \
  __KTUNE_ATOMIC(atomicExch##scope, Number, __ktune::swap(p, v))                        \
  __KTUNE_UPDATE(atomicAdd##scope, Real, old + v)                                       \
  __KTUNE_UPDATE(atomicSub##scope, Real, old - v)                                       \
  __KTUNE_UPDATE(atomicMin##scope, Number, v < old ? v : old)                           \
  __KTUNE_UPDATE(atomicMax##scope, Number, v > old ? v : old)                           \
  __KTUNE_UPDATE(atomicInc##scope, Integer, old >= v ? 0 : old + 1)                     \
  __KTUNE_UPDATE(atomicDec##scope, Integer, old == 0 || old > v ? v : old - 1)          \
  template <class T>                                                                    \
  inline T atomicCAS##scope(T* p, typename __ktune::Number<T>::Type expected,           \
                            typename __ktune::Number<T>::Type v) {                      \
    return __ktune::compare_and_swap(p, expected, v);                                   \
  }

__KTUNE_ATOMICS()
__KTUNE_ATOMICS(_block)
__KTUNE_ATOMICS(_system)
