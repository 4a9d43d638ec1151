#include "python/native/call.hpp"

#include <algorithm>

#include "python/native/memory.hpp"
#include "python/native/options.hpp"

namespace ktune::python {
namespace {

std::string whereabouts(const Array& array) {
  if (array.space == Space::other) return "another kind of device";
  if (array.space == Space::opencl) return "an OpenCL device";
  if (array.index < 0) return "a GPU";
  return (array.space == Space::cuda ? "cuda:" : "hip:") + std::to_string(array.index);
}

/// C++ lets a buffer of vectors pass for their lanes, but here that is a complex array by mistake.
void refuse_complex_for_real(const Type& given, const Type& wanted) {
  if (given.size != wanted.size && given.scalar == wanted.scalar && given.scalar != Scalar::other &&
      wanted.size == bytes_in(wanted.scalar))
    throw Unsuitable{"complex numbers; pass their real part, or view() them as pairs of reals"};
}

/// Whether the array is what a descriptor is to be made of, and is not the descriptor itself.
bool is_described(const Place& place) {
  return place.kind == Place::Kind::texture ||
         (place.kind == Place::Kind::tensor_map && (place.has_recipe || !place.is_pointer));
}

std::uintptr_t alignment_for(const Place& place) {
  constexpr std::uintptr_t of_a_tensor = 16;
  return is_described(place) ? (place.kind == Place::Kind::tensor_map ? of_a_tensor : 1)
                             : place.expected.alignment();
}

}  // namespace

Call::Call(std::string_view subject, std::span<const Place> places, Objects values, ArrayUse& use,
           StepArrays* step)
    : subject_(subject),
      use_(use),
      step_(step),
      arguments_(values.size(), Argument(), &arena_),
      slots_(values.size(), &arena_) {
  // The launch itself says what is wrong with the count.
  if (values.size() != places.size()) {
    slots_.clear();
    return;
  }
  try {
    for (std::uint32_t index = 0; index < values.size(); ++index) {
      Slot& slot = slots_[index];
      slot.place = &places[index];
      slot.value = values[index];
      slot.argument = &arguments_[index];
      slot.parent = nullptr;
      slot.index = index;
      slot.offset = 0;
      take(slot);
    }
    // DLPack must be told the stream, which only now is settled.
    for (const Deferred& deferred : deferred_) {
      current_ = deferred.slot;
      forgiving(*deferred.slot, [&] { take_deferred(deferred); });
    }
    if (step_ != nullptr) place_in_step();
  } catch (const Unsuitable& unsuitable) {
    fail(*current_, unsuitable.given);
  } catch (const InputError& error) {
    fail(*current_, std::string("a slice that it cannot use: ") + error.what());
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    fail(*current_,
         "a value of type " + type_name(current_->value) + ": " + nb::str(error.value()).c_str());
  }
  if (needs_copies_ && step_ == nullptr) plan_copies();
  use_.before_launch(use_.stream());
}

Call::~Call() {
  if (copies_.empty()) return;
  const Released released;
  copies_.clear();
}

void Call::fail(const Slot& slot, const std::string& given) const {
  const Slot* top = &slot;
  while (top->parent != nullptr) top = top->parent;
  // The one argument of a manifest's step has no name, and its user knows of no position.
  const bool has_position =
      top == &slot || top->place->parameter != nullptr || !top->place->name.empty();
  const std::string quoted = '"' + path_of(slot) + '"';
  const std::string_view spelling = slot.place->spelling;
  throw InputError(
      std::string(subject_) + ": " +
      (has_position ? "argument " + std::to_string(top->index + 1) + ", " + quoted + ',' : quoted) +
      (spelling.empty() ? "" : " has type " + std::string(spelling) + ", but") + " was given " +
      given);
}

void Call::take(Slot& slot) {
  using Kind = Place::Kind;
  current_ = &slot;
  const Place& place = *slot.place;
  switch (place.kind) {
    case Kind::number:
      slot.argument->type = write_number(slot.value, place.type.scalar, slot.number.data());
      slot.argument->data = slot.number.data();
      return;
    case Kind::pointer:
      return take_buffer(slot);
    case Kind::vector:
      return take_vector(slot);
    case Kind::structure:
    case Kind::array:
      if (PyObject_CheckBuffer(slot.value) != 0) return take_bytes(slot);
      if (take_fields(slot)) return;
      throw Unsuitable{
          "a value of type " + type_name(slot.value) +
          (place.kind == Kind::array
               ? "; pass a list of its items"
               : "; pass a dict, dataclass or named tuple of its fields, or its bytes")};
    case Kind::tensor_map:
    case Kind::texture:
      return take_descriptor(slot);
    case Kind::local:
      return take_local(slot);
    case Kind::handle:
      throw Unsuitable{"a Python value; images and samplers need the C++ API"};
    case Kind::unknown:
    case Kind::anything:
      return take_untyped(slot);
  }
}

void Call::take_local(Slot& slot) {
  const Py_ssize_t count =
      PyIndex_Check(slot.value) != 0 ? PyNumber_AsSsize_t(slot.value, PyExc_OverflowError) : -1;
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  if (count < 0 || count > INT32_MAX) throw Unsuitable{"what is not a number of elements"};
  *slot.argument = Local{static_cast<std::size_t>(count) * std::max(slot.place->type.size, 1U)};
}

void Call::take_vector(Slot& slot) {
  PyObject* const value = slot.value;
  if (PyTuple_Check(value) || PyList_Check(value) || PyComplex_Check(value)) {
    const Place& place = *slot.place;
    void* lanes = arena_.allocate(place.type.size, place.expected.alignment());
    write_vector(value, place.type, place.expected.lanes(), static_cast<std::byte*>(lanes));
    slot.argument->type = place.type;
    slot.argument->data = lanes;
  } else if (PyObject_CheckBuffer(value) != 0) {
    take_bytes(slot);
  } else {
    throw Unsuitable{"a value of type " + type_name(value) + "; pass a tuple of numbers"};
  }
}

void Call::take_bytes(Slot& slot) {
  const Place& place = *slot.place;
  const Type& type = place.type;
  const Expected& expected = place.expected;
  const Array array = describe_buffer(slot.value, family_of(slot.value), slot.lease);
  require_contiguous(array);
  const bool is_triple =
      place.kind == Place::Kind::vector && array.bytes == expected.lanes() * bytes_in(type.scalar);
  if (type.size != 0 && array.bytes != type.size && !is_triple)
    throw Unsuitable{std::to_string(array.bytes) + " bytes, not " + std::to_string(type.size)};
  expected.check(array.element);
  const std::size_t bytes = std::max<std::size_t>(array.bytes, type.size);
  auto* aligned = static_cast<std::byte*>(
      arena_.allocate(bytes, std::max(expected.alignment(), alignof(std::max_align_t))));
  std::fill(std::copy_n(static_cast<const std::byte*>(array.data), array.bytes, aligned),
            aligned + bytes, std::byte());
  slot.argument->type = {Scalar::other, static_cast<std::uint32_t>(bytes)};
  slot.argument->data = aligned;
  if (place.holds_addresses) use_.follow_any_library();
}

// The caller may also have made the descriptor itself.
void Call::take_descriptor(Slot& slot) {
  const Place& place = *slot.place;
  PyObject* const value = slot.value;
  if (place.kind == Place::Kind::texture && is_number(value)) {
    slot.argument->type = write_number(value, Scalar::uint64, slot.number.data());
    slot.argument->data = slot.number.data();
    return use_.follow_any_library();
  }
  const bool has_own_bytes = !place.is_pointer && !place.has_recipe &&
                             PyObject_CheckBuffer(value) != 0 &&
                             family_of(value).kind != Family::Kind::cupy;
  has_own_bytes ? take_bytes(slot) : take_buffer(slot);
}

void Call::take_buffer(Slot& slot) {
  PyObject* const value = slot.value;
  if (value == Py_None) {
    *slot.argument = nullptr;
    return;
  }
  if (slot.place->holds_addresses && !is_described(*slot.place)) use_.follow_any_library();
  const Family family = family_of(value);
  if (family.kind == Family::Kind::marked) {
    if (!nb::inst_ready(value)) throw Unsuitable{"a Marked that was never initialised"};
    const Marked& marked = *nb::inst_ptr<Marked>(value);
    slot.value = marked.array.ptr();
    slot.marks = marked.marks;
    return take_buffer(slot);
  }
  if (family.kind == Family::Kind::memory) return take_memory(slot);
  if (family.kind == Family::Kind::pyopencl) return take_pyopencl(slot);
  if (family.kind == Family::Kind::address || PyLong_CheckExact(value)) {
    throw Unsuitable{
        "a bare address, which does not tell its length; pass the array itself, or "
        "ktune.view(address, count, dtype)"};
  }
  const std::optional<Array> array = describe_array(value, family, slot.lease);
  // An interface that names no stream leaves the array's earlier work unordered.
  if (!array || (family.kind == Family::Kind::other && array->space != Space::host &&
                 !array->stream && nb::hasattr(value, "__dlpack__"))) {
    deferred_.push_back({&slot, array});
    return;
  }
  take_array(slot, *array);
  if (family.note_writes != nullptr && slot.place->is_written_at(slot.offset))
    use_.add_written(value, family.note_writes);
  if (array->space == Space::host) return;
  array->stream ? use_.follow(*array->stream) : use_.follow(family);
}

void Call::take_memory(Slot& slot) {
  if (!nb::inst_ready(slot.value)) throw Unsuitable{"a Buffer that was never initialised"};
  const TypedMemory& memory = *nb::inst_ptr<TypedMemory>(slot.value);
  Argument& argument = *slot.argument;
  argument.kind = Parameter::Kind::buffer;
  argument.type = checked_type(slot, {.bytes = memory.bytes, .element = memory.element});
  argument.data = memory.start;
  argument.bytes = memory.bytes;
  if (memory.whole) argument.owner = &(*memory.whole)->device();
  if (step_ != nullptr) step_->keep(memory.start, slot.value);
  if (memory.origin == TypedMemory::Origin::application) use_.follow_any_library();
  const bool is_address = has_addresses(use_.home.space);
  if (memory.offset == 0) {
    // Nothing to add.
  } else if (memory.origin == TypedMemory::Origin::workspace && !is_address) {
    throw Unsuitable{"a slice from the middle of a workspace, which " + use_.home.device->id() +
                     " has no handle for; ask for a workspace of its own"};
  } else if (memory.whole && !is_address &&
             (step_ == nullptr || *argument.owner != *use_.home.device)) {
    argument.data = memory.own().native();
  } else {
    // In a step, equal slices must have one handle, for tuning to see that they are the same.
    argument.data = use_.part(memory.start, memory.whole_bytes, memory.offset, memory.bytes);
  }
  if (is_address && (memory.offset != 0 || !memory.whole))
    require_alignment(argument.data, alignment_for(*slot.place));
}

void Call::take_pyopencl(Slot& slot) {
  const Device& device = *use_.home.device;
  const OpenclArray given = describe_pyopencl(slot.value);
  Array array = given.array;
  if (use_.home.space == Space::opencl && array.data != nullptr) {
    if (given.context != without_gil([&] { return device.native().context; })) {
      throw Unsuitable{
          "an array of another OpenCL context; give ktune.get() its queue as the device"};
    }
    array.data = use_.part(array.data, given.whole_bytes, given.offset, array.bytes);
  }
  take_array(slot, array);
  if (step_ != nullptr) step_->keep(given.array.data, slot.value);
  use_.add_pyopencl(slot.value, slot.place->is_written_at(slot.offset));
  if (array.stream) use_.follow(*array.stream);
}

void Call::take_deferred(const Deferred& deferred) {
  const std::optional<Array>& interface = deferred.interface;
  Slot& slot = *deferred.slot;
  Array array;
  try {
    array = describe_dlpack(slot.value, use_.stream(), slot.lease);
    // Older capsules cannot say so.
    array.read_only = array.read_only || (interface && interface->read_only);
  } catch (const nb::python_error& error) {
    // DLPack has no words for some arrays, such as those of structures.
    if (!interface || !error.matches(PyExc_Exception)) throw;
    array = *interface;
  }
  take_array(slot, array);
}

Type Call::checked_type(const Slot& slot, const Array& array) {
  const Place& place = *slot.place;
  const Type& given = array.element.type;
  if (array.element.is_void) return {};
  if (is_described(place)) return given;
  // With no size it suits any pointer, and tuning still compares its numbers as what they are.
  if (slot.marks.is_raw) return {given.scalar, 0};
  refuse_complex_for_real(given, place.type);
  check_elements(place.expected, array, slot.value);
  // C++ knows no formats, and would not let single ones pass for a vector of them.
  return place.expected.has_format() && given.size == 1 ? Type{Scalar::uint8, 1} : given;
}

bool Call::may_write(const Slot& slot, const Array& array) {
  const Place& place = *slot.place;
  if (place.kind != Place::Kind::pointer)
    return !array.read_only && place.is_written_at(slot.offset);
  if (array.read_only && !place.read_only) throw Unsuitable{"a read-only array"};
  return !place.read_only;
}

void Call::take_array(Slot& slot, const Array& array) {
  const Home& home = use_.home;
  const bool written = may_write(slot, array);
  if (array.is_strided && !slot.marks.is_strided && slot.place->kind != Place::Kind::anything) {
    throw Unsuitable{
        "an array that is not C-contiguous; make a copy that is, or pass ktune.strided(array) if "
        "the kernel takes its strides"};
  }
  // An empty array may have no memory, and so no device.
  const bool elsewhere = array.index >= 0 && array.bytes != 0 && array.index != home.index;
  if (array.space != Space::host &&
      (array.space != home.space || array.space == Space::other || elsewhere)) {
    throw Unsuitable{"an array on " + whereabouts(array) + ", and this function is on " +
                     home.device->id()};
  }
  if (array.data == nullptr && array.bytes != 0) {
    throw Unsuitable{"a value of type " + type_name(slot.value) +
                     " that has a size and no memory; "
                     "pass the array that holds its elements, such as a DTensor's to_local()"};
  }
  Argument& argument = *slot.argument;
  argument.kind = Parameter::Kind::buffer;
  argument.type = checked_type(slot, array);
  argument.data = array.data;
  argument.bytes = array.bytes;
  if (step_ != nullptr) step_->keep(array.data, slot.value);

  const std::uintptr_t alignment = alignment_for(*slot.place);
  // The copy of an empty array would be a null pointer, which a launch takes for no array.
  const bool stays = home.space == Space::host && array.bytes == 0;
  if (array.space == Space::host && array.bytes != Argument::unknown_length && !stays) {
    if (host_arrays_.empty()) host_arrays_.reserve(arguments_.size());
    host_arrays_.push_back(
        {&argument, {static_cast<std::byte*>(array.data), array.bytes}, alignment, written});
    needs_copies_ =
        needs_copies_ || is_misaligned(array.data, alignment) || home.space != Space::host;
  } else if (array.bytes != 0 && array.space != Space::opencl) {
    require_alignment(array.data, alignment);
  }
}

Call::Slot& Call::slot_of(const Argument* argument) {
  const auto whole = std::ranges::find(slots_, argument, &Slot::argument);
  if (whole != slots_.end()) return *whole;
  return *std::ranges::find(field_slots_, argument, &Slot::argument);
}

void Call::plan_copies() {
  const auto any = [](const HostArray&) { return true; };
  const auto misaligned = [](const HostArray& array) {
    return is_misaligned(array.bytes.data(), array.alignment);
  };
  const Home& home = use_.home;
  const auto clash = copies_.plan(host_arrays_, home.space == Space::host ? +misaligned : +any,
                                  has_addresses(home.space));
  if (!clash) return;
  fail(slot_of(clash->second),
       "an array that overlaps part of \"" + path_of(slot_of(clash->first)) +
           (has_addresses(home.space)
                ? "\", at a distance at which they cannot both be aligned"
                : "\", which their copies on " + home.device->id() + " would not"));
}

void Call::place_in_step() {
  step_->add(host_arrays_);
  for (const HostArray& array : host_arrays_) {
    Slot& slot = slot_of(array.argument);
    current_ = &slot;
    // What lies in a container may be for the host alone, so it is copied only if a launch uses it,
    // or for tuning, where a reference may give its results.
    if (slot.place->kind == Place::Kind::anything && slot.parent != nullptr && step_->copies() &&
        !use_.is_for_tuning()) {
      *slot.argument = nullptr;
    } else {
      forgiving(slot, [&] { step_->place(array); });
    }
  }
}

bool Call::align_fully() {
  const auto is_less = [](const HostArray& array) {
    return is_misaligned(array.bytes.data(), std::max(array.alignment, Copies::full_alignment));
  };
  if (use_.home.space != Space::host || std::ranges::none_of(host_arrays_, is_less) ||
      copies_.plan(host_arrays_, is_less, true))
    return false;
  copies_.make(*use_.home.device);
  return true;
}

void Call::copy_back() const {
  if (copies_.empty()) return;
  Stream(*use_.home.device, use_.stream()).synchronize();
  copies_.copy_back();
}

}  // namespace ktune::python
