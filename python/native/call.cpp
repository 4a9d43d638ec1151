#include "python/native/call.hpp"

#include <algorithm>

#include "python/native/options.hpp"

namespace ktune::python {
namespace {

using Kind = Parameter::Kind;

/// CUDA's other name for the null stream.
void* const legacy_stream = reinterpret_cast<void*>(1);

std::string whereabouts(const Array& array) {
  if (array.space == Space::other) return "another kind of device";
  if (array.index < 0) return "a GPU";
  return (array.space == Space::cuda ? "cuda:" : "hip:") + std::to_string(array.index);
}

bool is_misaligned(const void* data, std::uintptr_t alignment) {
  return (reinterpret_cast<std::uintptr_t>(data) & (alignment - 1)) != 0;
}

/// C++ lets a buffer of vectors pass for their lanes, but here that is a complex array by mistake.
void refuse_complex_for_real(const Type& given, const Type& wanted) {
  if (given.size != wanted.size && given.scalar == wanted.scalar && given.scalar != Scalar::other &&
      wanted.size == bytes_in(wanted.scalar))
    throw Unsuitable{"complex numbers; pass their real part, or view() them as pairs of reals"};
}

}  // namespace

Call::Call(const Callee& callee, std::span<PyObject* const> values, std::optional<void*> stream)
    : callee_(callee),
      stream_(stream),
      stream_given_(stream.has_value()),
      arguments_(values.size(), Argument(), &arena_),
      slots_(values.size(), &arena_) {
  // The launch itself says what is wrong with the count.
  if (values.size() != callee.signature->parameters.size()) return;
  std::size_t index = 0;
  try {
    for (; index < values.size(); ++index) take(index, values[index]);
    // DLPack must be told the stream, which only now is settled.
    for (const Deferred& deferred : deferred_) {
      index = deferred.index;
      take_deferred(deferred, values[index]);
    }
  } catch (const Unsuitable& unsuitable) {
    fail(index, unsuitable.given);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    fail(index,
         "a value of type " + type_name(values[index]) + ": " + nb::str(error.value()).c_str());
  }
  if (needs_copies_) plan_copies();
}

Call::~Call() {
  if (copies_.empty()) return;
  const Released released;
  copies_.clear();
}

void Call::fail(std::size_t index, const std::string& given) const {
  const Parameter& parameter = callee_.signature->parameters[index];
  throw InputError(callee_.signature->name + ": argument " + std::to_string(index + 1) + ", \"" +
                   parameter.name + "\", has type " + parameter.spelling + ", but was given " +
                   given);
}

void Call::take(std::size_t index, PyObject* value) {
  const Parameter& parameter = callee_.signature->parameters[index];
  if (parameter.kind == Kind::value) return take_value(index, value);
  if (parameter.kind == Kind::buffer) return take_buffer(index, value);
  if (parameter.kind == Kind::handle)
    throw Unsuitable{"a Python value; images and samplers need the C++ API"};
  const Py_ssize_t count =
      PyIndex_Check(value) != 0 ? PyNumber_AsSsize_t(value, PyExc_OverflowError) : -1;
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  if (count < 0 || count > INT32_MAX) throw Unsuitable{"what is not a number of elements"};
  arguments_[index] = Local{static_cast<std::size_t>(count) * std::max(parameter.type.size, 1U)};
}

void Call::take_value(std::size_t index, PyObject* value) {
  const Type& type = callee_.signature->parameters[index].type;
  Argument& argument = arguments_[index];
  Slot& slot = slots_[index];
  const Expected& expected = callee_.expected[index];
  const bool has_lanes = type.scalar != Scalar::other;
  if (has_lanes && type.size == bytes_in(type.scalar)) {
    argument.type = write_number(value, type.scalar, slot.number.data());
    argument.data = slot.number.data();
  } else if (has_lanes && (PyTuple_Check(value) || PyList_Check(value) || PyComplex_Check(value))) {
    void* lanes = arena_.allocate(type.size, expected.alignment());
    write_vector(value, type, expected.lanes(), static_cast<std::byte*>(lanes));
    argument.type = type;
    argument.data = lanes;
  } else if (PyObject_CheckBuffer(value) != 0) {
    const Array array = describe_buffer(value, family_of(value), slot.lease);
    const bool is_triple = has_lanes && array.bytes == expected.lanes() * bytes_in(type.scalar);
    if (type.size != 0 && array.bytes != type.size && !is_triple)
      throw Unsuitable{std::to_string(array.bytes) + " bytes, not " + std::to_string(type.size)};
    expected.check(array.element);
    const std::size_t bytes = std::max<std::size_t>(array.bytes, type.size);
    auto* aligned = static_cast<std::byte*>(
        arena_.allocate(bytes, std::max(expected.alignment(), alignof(std::max_align_t))));
    std::fill(std::copy_n(static_cast<const std::byte*>(array.data), array.bytes, aligned),
              aligned + bytes, std::byte());
    argument.type = {Scalar::other, static_cast<std::uint32_t>(bytes)};
    argument.data = aligned;
  } else {
    throw Unsuitable{"a value of type " + type_name(value) +
                     (has_lanes ? "; pass a tuple of numbers"
                                : "; pass its bytes, as a NumPy scalar or a ctypes.Structure")};
  }
}

void Call::take_buffer(std::size_t index, PyObject* value) {
  if (value == Py_None) {
    arguments_[index] = nullptr;
    return;
  }
  const Family family = family_of(value);
  if (family.kind == Family::Kind::memory) {
    if (!nb::inst_ready(value)) throw Unsuitable{"a Buffer that was never initialised"};
    const TypedMemory& buffer = *nb::inst_ptr<TypedMemory>(value);
    const Array array{.bytes = buffer.memory->size(), .element = buffer.element};
    arguments_[index] = Argument(*buffer.memory, checked_type(index, array, value));
    return;
  }
  if (family.kind == Family::Kind::address) {
    throw Unsuitable{
        "a bare address, which tells neither its device nor its length; pass the array itself"};
  }
  const std::optional<Array> array = describe_array(value, family, slots_[index].lease);
  // An interface that names no stream leaves the array's earlier work unordered.
  if (!array || (family.kind == Family::Kind::other && array->space != Space::host &&
                 !array->stream && nb::hasattr(value, "__dlpack__"))) {
    deferred_.push_back({index, array});
    return;
  }
  take_array(index, *array, value);
  const Parameter& parameter = callee_.signature->parameters[index];
  if (family.note_writes != nullptr && !parameter.read_only &&
      (parameter.uses & Parameter::writes) != 0) {
    note_writes_ = family.note_writes;
    written_.push_back(value);
  }
  if (stream_given_ || array->space == Space::host) return;
  if (array->stream) {
    use_stream(*array->stream);
  } else if (family.current_stream != nullptr && family.current_stream != asked_for_stream_) {
    asked_for_stream_ = family.current_stream;
    use_stream(current_stream(family, callee_.index));
  }
}

void Call::use_stream(void* stream) {
  if (stream == legacy_stream) stream = nullptr;
  if (stream_ && *stream_ != stream)
    throw Unsuitable{"an array on another stream than those before it; choose one with stream="};
  stream_ = stream;
}

void Call::take_deferred(const Deferred& deferred, PyObject* value) {
  const std::optional<Array>& interface = deferred.interface;
  Array array;
  try {
    array = describe_dlpack(value, stream(), slots_[deferred.index].lease);
    // Older capsules cannot say so.
    array.read_only = array.read_only || (interface && interface->read_only);
  } catch (const nb::python_error& error) {
    // DLPack has no words for some arrays, such as those of structures.
    if (!interface || !error.matches(PyExc_Exception)) throw;
    array = *interface;
  }
  take_array(deferred.index, array, value);
}

Type Call::checked_type(std::size_t index, const Array& array, PyObject* value) const {
  const Expected& expected = callee_.expected[index];
  const Type& given = array.element.type;
  refuse_complex_for_real(given, callee_.signature->parameters[index].type);
  check_elements(expected, array, value);
  // C++ knows no formats, and would not let single ones pass for a vector of them.
  return expected.has_format() && given.size == 1 ? Type{Scalar::uint8, 1} : given;
}

void Call::take_array(std::size_t index, const Array& array, PyObject* value) {
  const Parameter& parameter = callee_.signature->parameters[index];
  if (array.read_only && !parameter.read_only) throw Unsuitable{"a read-only array"};
  // An empty array may have no memory, and so no device.
  const bool elsewhere = array.index >= 0 && array.bytes != 0 && array.index != callee_.index;
  if (array.space != Space::host &&
      (array.space != callee_.space || array.space == Space::other || elsewhere)) {
    throw Unsuitable{"an array on " + whereabouts(array) + ", and this function is on " +
                     callee_.device->id()};
  }
  if (array.data == nullptr && array.bytes != 0) {
    throw Unsuitable{"a value of type " + type_name(value) +
                     " that has a size and no memory; "
                     "pass the array that holds its elements, such as a DTensor's to_local()"};
  }
  Argument& argument = arguments_[index];
  argument.kind = Kind::buffer;
  argument.type = checked_type(index, array, value);
  argument.data = array.data;
  argument.bytes = array.bytes;

  const std::uintptr_t alignment = callee_.expected[index].alignment();
  const bool misaligned = is_misaligned(array.data, alignment);
  // The copy of an empty array would be a null pointer, which a launch takes for no array.
  const bool stays = callee_.space == Space::host && array.bytes == 0;
  if (array.space == Space::host && array.bytes != Argument::unknown_length && !stays) {
    if (host_arrays_.empty()) host_arrays_.reserve(arguments_.size() - index);
    host_arrays_.push_back({index,
                            {static_cast<std::byte*>(array.data), array.bytes},
                            alignment,
                            !parameter.read_only});
    needs_copies_ = needs_copies_ || misaligned || callee_.space != Space::host;
  } else if (misaligned && array.bytes != 0) {
    throw Unsuitable{"an array that is not aligned to " + std::to_string(alignment) +
                     " bytes; make a copy that is"};
  }
}

void Call::plan_copies() {
  const auto any = [](const HostArray&) { return true; };
  const auto misaligned = [](const HostArray& array) {
    return is_misaligned(array.bytes.data(), array.alignment);
  };
  const bool has_addresses = callee_.space != Space::other;
  const auto clash =
      copies_.plan(host_arrays_, callee_.space == Space::host ? +misaligned : +any, has_addresses);
  if (!clash) return;
  fail(clash->second,
       "an array that overlaps part of \"" + callee_.signature->parameters[clash->first].name +
           (has_addresses ? "\", at a distance at which they cannot both be aligned"
                          : "\", which their copies on " + callee_.device->id() + " would not"));
}

bool Call::align_fully() {
  const auto is_less = [](const HostArray& array) {
    return is_misaligned(array.bytes.data(), std::max(array.alignment, Copies::full_alignment));
  };
  if (callee_.space != Space::host || std::ranges::none_of(host_arrays_, is_less) ||
      copies_.plan(host_arrays_, is_less, true))
    return false;
  copies_.make(*callee_.device, arguments_);
  return true;
}

void Call::copy_back() const {
  if (copies_.empty()) return;
  Stream(*callee_.device, stream()).synchronize();
  copies_.copy_back();
}

}  // namespace ktune::python
