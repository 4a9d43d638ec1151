#pragma once

// A structure may keep its size when its doubles are built as floats, so a launch must know whether
// the caller's has any. C++ tells an aggregate's members by what can initialise them.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace ktune::detail {

/// What is known of the numbers in a structure, to any depth.
struct Members {
  std::uint8_t doubles = 0;  ///< It has at least so many.
  bool hides_some = false;   ///< It has constructors, private members, or too many to look at.
};

template <bool TakesDouble>
struct AnyScalar {
  template <class U, class = std::enable_if_t<std::is_scalar_v<U> &&
                                              (TakesDouble || !std::is_same_v<U, double>)>>
  operator U() const;
};

struct AnyMember {
  template <class U>
  operator U() const;
};

template <class T, class... Initializers>
concept InitializedBy = requires { T{std::declval<Initializers>()...}; };

/// Goes on after the scalars that `Seen` initialise.
template <class T, class... Seen>
constexpr Members members_after() {
  if constexpr (sizeof...(Seen) < 64 && InitializedBy<T, Seen..., AnyScalar<true>>) {
    Members members = members_after<T, Seen..., AnyScalar<true>>();
    if (!InitializedBy<T, Seen..., AnyScalar<false>>) ++members.doubles;
    return members;
  } else {
    return {0, !InitializedBy<T, Seen...> || InitializedBy<T, Seen..., AnyMember>};
  }
}

template <class T>
constexpr Members members_of() {
  if constexpr (alignof(T) < alignof(double) || std::is_scalar_v<T>) {
    return {};
  } else if constexpr (std::is_aggregate_v<T> && !std::is_union_v<T>) {
    return members_after<T>();
  } else {
    return {0, true};
  }
}

}  // namespace ktune::detail
