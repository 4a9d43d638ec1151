#include "python/native/transfers.hpp"

#include <algorithm>
#include <array>
#include <ktune/error.hpp>

namespace ktune::python {
namespace {

/// Has `check` look at the array, and then `copy` use its bytes without the GIL.
template <class Check, class Copy>
void transfer(const std::string& subject, nb::handle value, bool written, const Check& check,
              const Copy& copy) {
  PyObject* const object = value.ptr();
  const Family family = family_of(object);
  Lease lease;
  Array array;
  try {
    array = describe_on_host(object, family, lease);
    if (written && array.read_only) throw Unsuitable{"a read-only array"};
    check(array);
  } catch (const Unsuitable& unsuitable) {
    throw InputError(subject + " was given " + unsuitable.given);
  }
  without_gil([&] { copy(std::span(static_cast<std::byte*>(array.data), array.bytes)); });
  if (written && family.note_writes != nullptr) note_writes(family.note_writes, std::array{object});
}

template <class Copy>
void transfer_variable(const Callee& callee, const std::string& name, nb::handle value,
                       bool written, const Copy& copy) {
  const Signature& signature = *callee.signature;
  const auto variable = std::ranges::find(signature.variables, name, &DeviceVariable::name);
  const bool is_known = variable != signature.variables.end();
  const auto check = [&](const Array& array) {
    if (!is_known) return;
    check_elements(callee.variables.try_emplace(&*variable, signature, *variable).first->second,
                   array, value.ptr());
  };
  const std::string type =
      is_known ? ", of type " + signature.layouts.at(variable->layout).name + ',' : "";
  transfer(signature.name + ": the variable \"" + name + '"' + type, value, written, check, copy);
}

Memory& whole_of(const TypedMemory& buffer) { return buffer.whole ? **buffer.whole : buffer.own(); }

/// Gives a function that needs no GIL. It goes by offsets, so it needs no handle for a slice.
auto copier(const TypedMemory& buffer, bool to_host, nb::handle stream) {
  Memory& whole = whole_of(buffer);
  return [&whole, offset = buffer.offset, to_host,
          queue = stream_in(stream, whole.device())](std::span<std::byte> bytes) {
    if (!queue) return to_host ? whole.read(bytes, offset) : whole.write(bytes, offset);
    const Stream on(whole.device(), *queue);
    to_host ? whole.read_async(bytes, on, offset) : whole.write_async(bytes, on, offset);
  };
}

void require_same(const TypedMemory& buffer, const Element& element, std::size_t bytes) {
  const auto name = [](const Element& of) {
    return std::string(nb::str(nb::handle(of.details).attr("name")).c_str());
  };
  if (element.details != buffer.element.details) {
    throw Unsuitable{"an array of " + name(element) + ", and its own elements are " +
                     name(buffer.element)};
  }
  if (bytes != buffer.bytes) {
    throw Unsuitable{"an array of " + std::to_string(bytes) + " bytes, and it has " +
                     std::to_string(buffer.bytes)};
  }
}

}  // namespace

void write_variable(const Callee& callee, const std::string& name, nb::handle value) {
  transfer_variable(callee, name, value, false, [&](std::span<std::byte> bytes) {
    callee.function->write_variable(name, bytes);
  });
}

void read_variable(const Callee& callee, const std::string& name, nb::handle out) {
  transfer_variable(callee, name, out, true, [&](std::span<std::byte> bytes) {
    callee.function->read_variable(name, bytes);
  });
}

void copy_memory(const TypedMemory& buffer, nb::handle array, bool to_host) {
  Lease lease;
  const Py_buffer& view = lease.take(array.ptr());
  if (PyBuffer_IsContiguous(&view, 'C') == 0) throw InputError("the array is not C-contiguous");
  const auto copy = copier(buffer, to_host, nb::none());
  without_gil([&] { copy(std::span(static_cast<std::byte*>(view.buf), view.len)); });
}

void transfer_memory(const TypedMemory& buffer, nb::handle array, bool to_host, nb::handle stream) {
  const auto check = [&](const Array& given) { require_same(buffer, given.element, given.bytes); };
  transfer("a buffer", array, to_host, check, copier(buffer, to_host, stream));
}

void copy_on_device(const TypedMemory& buffer, const TypedMemory& source, nb::handle stream) {
  try {
    require_same(buffer, source.element, source.bytes);
  } catch (const Unsuitable& unsuitable) {
    throw InputError("a buffer was given " + unsuitable.given);
  }
  Memory& to = buffer.own();
  const Memory& from = source.own();
  const Stream on(to.device(), read_stream(stream.ptr(), to.device()));
  without_gil([&] { to.copy_async(from, on); });
}

}  // namespace ktune::python
