#pragma once

#include <array>
#include <forward_list>
#include <ktune/error.hpp>
#include <ktune/function.hpp>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "python/native/array_use.hpp"
#include "python/native/callee.hpp"
#include "python/native/copies.hpp"
#include "python/native/marks.hpp"
#include "python/native/step_arrays.hpp"

namespace ktune::python {

using Objects = std::span<PyObject* const>;

/// Python's values as the arguments of one launch. Make and destroy it with the GIL. call.cpp takes
/// numbers and arrays, call_fields.cpp what has fields or items, and call_arrays.cpp lists the
/// arrays.
class Call {
 public:
  Call(const Callee& callee, Objects values, ArrayUse& use)
      : Call(callee.signature->name, callee.places, values, use, nullptr) {}
  /// For a step, or one of its launches. `subject` names it in errors.
  Call(std::string_view subject, std::span<const Place> places, Objects values, StepArrays& arrays)
      : Call(subject, places, values, arrays.use(), &arrays) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  Arguments arguments() const { return arguments_; }
  /// Each array that has elements, as a ktune._references.Given.
  nb::list arrays() const;
  /// Where the arrays start that it may write to.
  std::vector<const void*> written() const;
  /// The name of the array that an address lies in, if that and any others that it lies in are
  /// among `indices`. That has a bit for each argument, or for each field of a manifest's step.
  std::optional<std::string> only_among(const void* address, std::uint64_t indices) const;

  // These three need no GIL, and have nothing to do in a step.

  /// Puts copies in the place of the host arrays that the device cannot use as they are.
  void make_copies() {
    if (!copies_.empty()) copies_.make(*use_.home.device);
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

 private:
  /// One value on its way into an argument or a field.
  struct Slot {
    Slot() {}  // NOLINT(modernize-use-equals-default): that would have a vector zero it.

    alignas(most_scalar_bytes) std::array<std::byte, most_scalar_bytes> number;
    const Place* place;
    PyObject* value;
    Argument* argument;
    const Slot* parent;    ///< Null for a whole argument.
    std::uint32_t index;   ///< Among the arguments, or its parent's fields.
    std::uint32_t offset;  ///< In its parameter.
    Marks marks;
    Lease lease;

    bool has_array() const {
      return argument->kind == Parameter::Kind::buffer && argument->data != nullptr &&
             argument->bytes != 0;
    }
  };
  struct FieldSlot : Slot {
    // Another thread may change the container while the launch is under way.
    nb::object held_value;
    nb::object held_name;
  };
  /// An array that DLPack is to describe, and what its array interface says, if it has one.
  struct Deferred {
    Slot* slot;
    std::optional<Array> interface;
  };

  Call(std::string_view subject, std::span<const Place> places, Objects values, ArrayUse& use,
       StepArrays* step);

  void take(Slot& slot);
  void take_local(Slot& slot);
  void take_vector(Slot& slot);
  void take_bytes(Slot& slot);
  void take_descriptor(Slot& slot);
  void take_buffer(Slot& slot);
  void take_memory(Slot& slot);
  void take_pyopencl(Slot& slot);
  void take_deferred(const Deferred& deferred);
  void take_array(Slot& slot, const Array& array);
  /// Returns the type that the launch is told.
  static Type checked_type(const Slot& slot, const Array& array);
  /// Whether the kernel may write to the array. Throws if it is read-only and needs to be written.
  static bool may_write(const Slot& slot, const Array& array);

  /// Returns false for a value that has neither fields nor items.
  bool take_fields(Slot& slot);
  void take_field(const Slot& parent, std::size_t index, nb::object name, nb::object value);
  void take_untyped(Slot& slot);
  /// Runs `work`. An argument of a step's function that does not suit it becomes a placeholder.
  template <class Work>
  static void forgiving(Slot& slot, const Work& work);

  template <class Visit>
  void for_each_array(const Visit& visit) const;
  Slot& slot_of(const Argument* argument);
  void plan_copies();
  void place_in_step();
  /// Copies the arrays that are in place and have less than full alignment, if there are any.
  bool align_fully();
  static std::string path_of(const Slot& slot);
  [[noreturn]] void fail(const Slot& slot, const std::string& given) const;

  std::string_view subject_;
  ArrayUse& use_;
  StepArrays* step_;
  const Slot* current_ = nullptr;  ///< Whose fault an exception is.
  /// Enough that a launch with a few dozen arguments allocates nothing.
  alignas(std::max_align_t) std::array<std::byte, 12288> room_;
  std::pmr::monotonic_buffer_resource arena_{room_.data(), room_.size()};
  std::pmr::vector<Argument> arguments_;
  std::pmr::vector<Slot> slots_;
  std::pmr::forward_list<FieldSlot> field_slots_{&arena_};
  std::pmr::vector<Deferred> deferred_{&arena_};
  std::pmr::vector<HostArray> host_arrays_{&arena_};
  bool needs_copies_ = false;
  Copies copies_;
};

template <class Work>
void Call::forgiving(Slot& slot, const Work& work) {
  if (slot.place->kind != Place::Kind::anything) return work();
  try {
    return work();
  } catch (const StreamClash&) {
    throw;
  } catch (const Unsuitable&) {  // NOLINT(bugprone-empty-catch): a launch that uses it will tell.
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
  }
  *slot.argument = nullptr;
}

}  // namespace ktune::python
