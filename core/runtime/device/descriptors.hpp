#pragma once

#include <cstddef>
#include <ktune/device.hpp>
#include <memory>

#include "core/work/kernel/recipe.hpp"

namespace ktune::detail {

/// Makes tensor maps and texture objects on a device, and remembers the latest. Thread-safe.
class Descriptors {
 public:
  static constexpr std::size_t usually_kept = 256;
  static constexpr std::size_t keeps_all = SIZE_MAX;

  /// A texture, or a map in device memory, can be given to launches until the thread that asked for
  /// it has asked for `kept` others. It is released only once the device has finished its work.
  explicit Descriptors(Device device, std::size_t kept = usually_kept);
  Descriptors(const Descriptors&) = delete;
  Descriptors& operator=(const Descriptors&) = delete;
  ~Descriptors();

  /// Writes what a kernel's parameter holds: 128 bytes for a map by value, and otherwise 8. If the
  /// stream is being captured, what that refers to lasts as long as this object. One that is
  /// remembered allocates nothing. Throws an InputError if the device cannot make it.
  void write(const DescriptorShape& shape, void* address, void* stream, std::byte* to);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ktune::detail
