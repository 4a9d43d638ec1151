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

/// What a GPU needs of a pointer to such elements, or it faults.
std::uintptr_t alignment_of(const Type& type) {
  return type.scalar == Scalar::other ? 1 : std::clamp(type.size & -type.size, 1U, 16U);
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
    for (index = 0; index < values.size(); ++index) {
      if (slots_[index].needs_dlpack)
        take_array(index, describe_dlpack(values[index], this->stream(), slots_[index].lease));
    }
  } catch (const Unsuitable& unsuitable) {
    fail(index, unsuitable.given);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    fail(index,
         "a value of type " + type_name(values[index]) + ": " + nb::str(error.value()).c_str());
  }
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
  const bool has_lanes = type.scalar != Scalar::other;
  if (has_lanes && type.size == bytes_in(type.scalar)) {
    argument.type = write_number(value, type.scalar, slot.number.data());
    argument.data = slot.number.data();
  } else if (has_lanes && (PyTuple_Check(value) || PyList_Check(value) || PyComplex_Check(value))) {
    void* lanes = arena_.allocate(type.size);
    write_vector(value, type, static_cast<std::byte*>(lanes));
    argument.type = type;
    argument.data = lanes;
  } else if (PyObject_CheckBuffer(value) != 0) {
    const Py_buffer& view = slot.lease.take(value);
    const auto bytes = static_cast<std::size_t>(view.len);
    if (type.size != 0 && bytes != type.size)
      throw Unsuitable{std::to_string(bytes) + " bytes, not " + std::to_string(type.size)};
    if (has_lanes && nb::hasattr(value, "dtype")) {
      const nb::object dtype = nb::getattr(value, "dtype");
      const Scalar given = element_of(dtype.ptr()).scalar;
      if (given != Scalar::other && given != type.scalar)
        throw Unsuitable{std::string("numbers of type ") + nb::str(dtype).c_str()};
    }
    void* aligned = arena_.allocate(bytes);
    std::copy_n(static_cast<const std::byte*>(view.buf), bytes, static_cast<std::byte*>(aligned));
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
    refuse_complex_for_real(buffer.element, callee_.signature->parameters[index].type);
    arguments_[index] = Argument(*buffer.memory, buffer.element);
    return;
  }
  const std::optional<Array> array = describe_array(value, family, slots_[index].lease);
  slots_[index].needs_dlpack = !array;
  if (!array) return;
  take_array(index, *array);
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

void Call::take_array(std::size_t index, const Array& array) {
  const Parameter& parameter = callee_.signature->parameters[index];
  if (array.read_only && !parameter.read_only) throw Unsuitable{"a read-only array"};
  refuse_complex_for_real(array.element, parameter.type);
  Argument& argument = arguments_[index];
  argument.kind = Kind::buffer;
  argument.type = array.element;
  argument.bytes = array.bytes;
  if (array.space == Space::host && callee_.space != Space::host) return plan_copy(index, array);

  // An empty array may have no memory, and so no device.
  const bool elsewhere = array.space != Space::host && array.index >= 0 && array.bytes != 0 &&
                         array.index != callee_.index;
  if (array.space != callee_.space || array.space == Space::other || elsewhere) {
    throw Unsuitable{"an array on " + whereabouts(array) + ", and this function is on " +
                     callee_.device->id()};
  }
  const std::uintptr_t alignment = alignment_of(parameter.type);
  if ((reinterpret_cast<std::uintptr_t>(array.data) & (alignment - 1)) != 0 && array.bytes != 0 &&
      array.element.scalar == parameter.type.scalar)
    throw Unsuitable{"an array that is not aligned to " + std::to_string(alignment) + " bytes"};
  argument.data = array.data;
}

void Call::plan_copy(std::size_t index, const Array& array) {
  const std::span host(static_cast<std::byte*>(array.data), array.bytes);
  const bool written = !callee_.signature->parameters[index].read_only;
  Copy* same = nullptr;
  for (Copy& copy : copies_) {
    if (copy.host.data() == host.data() && copy.host.size() == host.size()) {
      same = &copy;
    } else if ((written || copy.written) &&
               std::max(host.data(), copy.host.data()) <
                   std::min(host.data() + host.size(), copy.host.data() + copy.host.size())) {
      throw Unsuitable{"an array that overlaps part of \"" +
                       callee_.signature->parameters[copy.arguments.front()].name +
                       "\", which their copies on " + callee_.device->id() + " would not"};
    }
  }
  if (same == nullptr) same = &copies_.emplace_back(Copy{host});
  same->arguments.push_back(index);
  same->written = same->written || written;
}

void Call::copy_to_device() {
  for (Copy& copy : copies_) {
    Memory& memory = copy.memory.emplace(*callee_.device, copy.host.size());
    memory.write(copy.host);
    for (const std::size_t index : copy.arguments)
      arguments_[index] = Argument(memory, arguments_[index].type);
  }
}

void Call::copy_back(void* stream) {
  if (copies_.empty()) return;
  Stream(*callee_.device, stream).synchronize();
  for (const Copy& copy : copies_) {
    if (copy.written && copy.memory) copy.memory->read(copy.host);
  }
}

}  // namespace ktune::python
