#pragma once

#include <utility>

namespace ktune::detail {

/// The library's way into its public handle classes.
struct Access {
  template <class Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }
  template <class Handle, class State>
  static Handle make(State&& state) {
    return Handle(std::forward<State>(state));
  }
};

}  // namespace ktune::detail
