#pragma once

#include <forward_list>
#include <ktune/argument.hpp>
#include <memory_resource>
#include <span>
#include <vector>

#include "c/callee.hpp"
#include "c/section.hpp"

namespace ktune::c {

/// The host arrays of one call, and the copies that stand in for them. An array with gaps is first
/// packed. Arrays that overlap share one copy on the device, and overlap in it in the same way.
class HostArrays {
 public:
  HostArrays(const Callee& callee, std::pmr::memory_resource* room)
      : callee_(callee), arrays_(room) {}

  /// `index` is that of the call's argument that is or holds it.
  void add(const Section& section, const Wanted& wanted, std::size_t index, Argument& argument);
  /// Makes the copies that are needed, and points each argument to what the kernel is to use.
  void place();
  /// Waits for the stream, and copies back what the kernel may have written.
  void finish(void* stream) const;

 private:
  struct Array {
    Section section;
    Argument* argument;
    std::size_t index;
    std::size_t alignment;
    bool may_write;
    bool is_constant = false;  ///< What is written to it is dropped, as for an expression.
    bool is_on_device = false;
    std::byte* packed = nullptr;        ///< Its elements with no gaps.
    const std::byte* before = nullptr;  ///< Those before the launch, if others may change them too.
    const Memory* copy = nullptr;

    std::uintptr_t start() const { return reinterpret_cast<std::uintptr_t>(packed); }
  };

  void pack(Array& array);
  std::byte* gather(const Section& section, std::size_t alignment);
  void copy_together(std::span<Array> group, std::size_t bytes);

  const Callee& callee_;
  std::pmr::vector<Array> arrays_;
  std::forward_list<Memory> copies_;  ///< A part comes before its whole.
};

}  // namespace ktune::c
