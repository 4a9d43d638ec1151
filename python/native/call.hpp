#pragma once

#include <array>
#include <ktune/error.hpp>
#include <ktune/function.hpp>
#include <map>
#include <memory_resource>
#include <span>
#include <vector>

#include "python/native/arrays.hpp"
#include "python/native/copies.hpp"
#include "python/native/scalars.hpp"

namespace ktune::python {

/// What ktune.Function holds, with what each launch would otherwise have to ask for.
struct Callee {
  explicit Callee(Function ready)
      : function(std::move(ready)),
        signature(&function->signature()),
        device(&function->device()),
        space(space_of(*device)),
        index(device->info().index) {
    expected.reserve(signature->parameters.size());
    for (const Parameter& parameter : signature->parameters)
      expected.emplace_back(*signature, parameter);
  }

  Owned<Function> function;
  const Signature* signature;
  const Device* device;
  Space space;
  long index;
  std::vector<Expected> expected;                               ///< For each parameter.
  mutable std::map<const DeviceVariable*, Expected> variables;  ///< Those that have been copied.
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

  // These three need no GIL.

  /// Puts copies in the place of the host arrays that the device cannot use as they are.
  void make_copies() {
    if (!copies_.empty()) copies_.make(*callee_.device, arguments_);
  }
  /// The same, and calls `use`, which launches.
  template <class Use>
  void with_copies(const Use& use) {
    make_copies();
    try {
      use();
    } catch (const InputError&) {
      // Another configuration may have wider vectors than the default, whose signature this knows.
      if (!align_fully()) throw;
      use();
    }
  }
  void copy_back() const;

  /// Tells the arrays' library which of them a launch has written to.
  void note_writes() const {
    if (!written_.empty()) python::note_writes(note_writes_, written_);
  }

 private:
  struct Slot {
    Slot() {}  // NOLINT(modernize-use-equals-default): that would have a vector zero it.

    alignas(most_scalar_bytes) std::array<std::byte, most_scalar_bytes> number;
    Lease lease;
  };
  /// An argument that DLPack is to describe, and what its array interface says, if it has one.
  struct Deferred {
    std::size_t index;
    std::optional<Array> interface;
  };

  void take(std::size_t index, PyObject* value);
  void take_value(std::size_t index, PyObject* value);
  void take_buffer(std::size_t index, PyObject* value);
  void take_deferred(const Deferred& deferred, PyObject* value);
  void take_array(std::size_t index, const Array& array, PyObject* value);
  /// Returns the type that the launch is told.
  Type checked_type(std::size_t index, const Array& array, PyObject* value) const;
  void plan_copies();
  /// Copies the arrays that are in place and have less than full alignment, if there are any.
  bool align_fully();
  void use_stream(void* stream);
  [[noreturn]] void fail(std::size_t index, const std::string& given) const;

  const Callee& callee_;
  std::optional<void*> stream_;
  bool stream_given_;
  PyObject* asked_for_stream_ = nullptr;
  /// Enough that a launch with a few dozen arguments allocates nothing.
  alignas(std::max_align_t) std::array<std::byte, 8192> room_;
  std::pmr::monotonic_buffer_resource arena_{room_.data(), room_.size()};
  std::pmr::vector<Argument> arguments_;
  std::pmr::vector<Slot> slots_;
  std::pmr::vector<Deferred> deferred_{&arena_};
  std::pmr::vector<HostArray> host_arrays_{&arena_};
  bool needs_copies_ = false;
  Copies copies_;
  std::pmr::vector<PyObject*> written_{&arena_};
  PyObject* note_writes_ = nullptr;
};

}  // namespace ktune::python
