// Calls a function with arguments that arrive as untyped pointers.
#pragma once

#include "abi.cuh"

// The macros here are expanded after the user's, so they use only keywords and reserved names.
#ifdef __clang__
#define __KTUNE_EXPORT extern "C" __attribute__((__visibility__("default")))
#else
#define __KTUNE_EXPORT extern "C" __attribute__((__visibility__("default"), __externally_visible__))
#endif
#define __KTUNE_FUNCTION(symbol, ...) \
  __KTUNE_EXPORT constexpr auto symbol = ::__ktune::__function<&__VA_ARGS__>();

namespace __ktune {

template <class T>
struct Referent {
  using Type = T;
};
template <class T>
struct Referent<T&> : Referent<T> {};
template <class T>
struct Referent<T&&> : Referent<T> {};

/// An aligned copy of an argument's bytes, made without running a constructor.
template <Size Index, class Parameter>
struct Argument {
  using Value = typename Referent<Parameter>::Type;
  explicit Argument(const void* from) { __builtin_memcpy(bytes, from, sizeof bytes); }
  Parameter get() { return static_cast<Parameter>(*reinterpret_cast<Value*>(bytes)); }
  alignas(Value) unsigned char bytes[sizeof(Value)];
};

template <Size... Index>
struct Indices {};
template <Size Count, Size... Index>
struct MakeIndices : MakeIndices<Count - 1, Count - 1, Index...> {};
template <Size... Index>
struct MakeIndices<0, Index...> {
  using Type = Indices<Index...>;
};

template <class Sequence, class... Parameter>
struct Arguments;
template <Size... Index, class... Parameter>
struct Arguments<Indices<Index...>, Parameter...> : Argument<Index, Parameter>... {
  static constexpr Size count = sizeof...(Parameter);
  static constexpr Size sizes[] = {sizeof(Parameter)..., 0};

  explicit Arguments(void* const* from) : Argument<Index, Parameter>(from[Index])... {}

  template <auto Function>
  __attribute__((always_inline, flatten)) void call() {
    static_cast<void>(Function(Argument<Index, Parameter>::get()...));
  }
};

template <class Result, class... Parameter>
Arguments<typename MakeIndices<sizeof...(Parameter)>::Type, Parameter...> arguments_of(
    Result (*)(Parameter...));

template <auto Function>
using ArgumentsOf = decltype(::__ktune::arguments_of(Function));

template <auto Function>
void run_function(void* const* arguments, const Work*) {
  ArgumentsOf<Function>(arguments).template call<Function>();
}

template <auto Function>
constexpr Entry __function() {
  using Given = ArgumentsOf<Function>;
  return {nullptr, run_function<Function>, Given::count, Given::sizes};
}

}  // namespace __ktune
