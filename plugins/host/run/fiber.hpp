#pragma once

#include <boost/context/fiber.hpp>
#include <cstring>
#include <memory>

namespace ktune::plugin::host {

/// Holds a suspended fiber, and can forget it. Destroying a boost::context::fiber would unwind the
/// kernel's frames, which ends the process if one of them is noexcept.
class SuspendedFiber {
 public:
  using Fiber = boost::context::fiber;

  SuspendedFiber() : fiber_() {}
  SuspendedFiber(const SuspendedFiber&) = delete;
  SuspendedFiber& operator=(const SuspendedFiber&) = delete;
  ~SuspendedFiber() {}  // NOLINT(modernize-use-equals-default): the union would delete it.

  /// Forgets what it held before.
  void hold(Fiber&& fiber) { std::construct_at(&fiber_, std::move(fiber)); }

  /// Holds a new fiber on the `size` bytes below `top`. Once it is resumed, it calls `body` with
  /// the fiber that resumed it. `body` must not return.
  template <class Body>
  void start(char* top, std::size_t size, Body body) {
    boost::context::stack_context stack;
    stack.size = size;
    stack.sp = top;
    hold(Fiber(std::allocator_arg, boost::context::preallocated(top, size, stack), BorrowedStack(),
               [body](Fiber&& from) {
                 body(std::move(from));
                 return Fiber();
               }));
  }

  /// Runs it. Returns when another fiber resumes the caller, and gives that fiber.
  Fiber resume() { return std::move(fiber_).resume(); }

  /// Starts to load the registers that it has saved. A Fiber begins with their address, and if it
  /// ever does not, a prefetch is still harmless.
  void prefetch() const {
    const void* registers = nullptr;
    std::memcpy(static_cast<void*>(&registers), static_cast<const void*>(&fiber_),
                sizeof registers);
    __builtin_prefetch(registers);
  }

 private:
  struct BorrowedStack {
    static void deallocate(boost::context::stack_context&) noexcept {}
  };

  union {
    Fiber fiber_;
  };
};

}  // namespace ktune::plugin::host
