// What NVRTC has built in, from the toolkit's headers that it was made of. Only Clang reads this.
// clang-format off
typedef decltype(sizeof 0) size_t;
typedef long ptrdiff_t;
typedef long clock_t;
typedef char* va_list;

namespace std {
template <class T> struct __ktune_bare { typedef T type; };
template <class T> struct __ktune_bare<T&> { typedef T type; };
template <class T> struct __ktune_bare<T&&> { typedef T type; };
template <class T> constexpr typename __ktune_bare<T>::type&& move(T&& value) noexcept {
  return static_cast<typename __ktune_bare<T>::type&&>(value);
}
template <class T> constexpr T&& forward(typename __ktune_bare<T>::type& value) noexcept {
  return static_cast<T&&>(value);
}
template <class T> constexpr T&& forward(typename __ktune_bare<T>::type&& value) noexcept {
  return static_cast<T&&>(value);
}
template <class T> class initializer_list {
  const T* first_ = nullptr;
  size_t size_ = 0;

 public:
  typedef T value_type;
  constexpr size_t size() const noexcept { return size_; }
  constexpr const T* begin() const noexcept { return first_; }
  constexpr const T* end() const noexcept { return first_ + size_; }
};
}  // namespace std

#include <cuda_runtime.h>
#define __CUDA_RUNTIME_API_H__
#ifndef NULL
#define NULL 0
#endif
