#pragma once

#include <array>
#include <ktune/function.hpp>
#include <memory_resource>
#include <span>
#include <vector>

#include "python/native/arrays.hpp"
#include "python/native/scalars.hpp"

namespace ktune::python {

/// What ktune.Function holds, with what each launch would otherwise have to ask for.
struct Callee {
  explicit Callee(Function ready)
      : function(std::move(ready)),
        signature(&function->signature()),
        device(&function->device()),
        space(space_of(*device)),
        index(device->info().index) {}

  Owned<Function> function;
  const Signature* signature;
  const Device* device;
  Space space;
  long index;
};

/// The arguments of one launch. Make and destroy it with the GIL.
class Call {
 public:
  /// With no `stream`, it takes the one on which its arrays are in use.
  Call(const Callee& callee, std::span<PyObject* const> values, std::optional<void*> stream);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  Arguments arguments() const { return arguments_; }
  void* stream() const { return stream_.value_or(nullptr); }

  // These need no GIL. They do nothing unless host arrays were given to another device.
  void copy_to_device();
  void copy_back(void* stream);

 private:
  struct Slot {
    Slot() {}  // NOLINT(modernize-use-equals-default): that would have a vector zero it.

    alignas(most_scalar_bytes) std::array<std::byte, most_scalar_bytes> number;
    Lease lease;
    bool needs_dlpack = false;
  };
  /// A host array, and its double on the device.
  struct Copy {
    std::span<std::byte> host;
    std::vector<std::size_t> arguments;
    bool written = false;
    std::optional<Memory> memory;
  };

  void take(std::size_t index, PyObject* value);
  void take_value(std::size_t index, PyObject* value);
  void take_buffer(std::size_t index, PyObject* value);
  void take_array(std::size_t index, const Array& array);
  void plan_copy(std::size_t index, const Array& array);
  void use_stream(void* stream);
  [[noreturn]] void fail(std::size_t index, const std::string& given) const;

  const Callee& callee_;
  std::optional<void*> stream_;
  bool stream_given_;
  PyObject* asked_for_stream_ = nullptr;
  /// Enough that a launch with a few dozen arguments allocates nothing.
  alignas(std::max_align_t) std::array<std::byte, 6144> room_;
  std::pmr::monotonic_buffer_resource arena_{room_.data(), room_.size()};
  std::pmr::vector<Argument> arguments_;
  std::pmr::vector<Slot> slots_;
  std::vector<Copy> copies_;
};

}  // namespace ktune::python
