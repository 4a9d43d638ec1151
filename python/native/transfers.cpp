#include "python/native/transfers.hpp"

#include <algorithm>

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
  if (written && family.note_writes != nullptr) note_writes(family.note_writes, {&object, 1});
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
  const std::span bytes(static_cast<std::byte*>(view.buf), view.len);
  without_gil([&] { to_host ? buffer.memory->read(bytes) : buffer.memory->write(bytes); });
}

void read_memory(const TypedMemory& buffer, nb::handle out) {
  const auto check = [&](const Array& array) {
    const auto name = [](const Element& element) {
      return std::string(nb::str(nb::handle(element.details).attr("name")).c_str());
    };
    if (array.element.details != buffer.element.details) {
      throw Unsuitable{"an array of " + name(array.element) + ", and its own elements are " +
                       name(buffer.element)};
    }
    if (array.bytes != buffer.memory->size()) {
      throw Unsuitable{"an array of " + std::to_string(array.bytes) + " bytes, and it has " +
                       std::to_string(buffer.memory->size())};
    }
  };
  transfer("a buffer", out, true, check,
           [&](std::span<std::byte> bytes) { buffer.memory->read(bytes); });
}

}  // namespace ktune::python
