// The part of Call that takes dicts, dataclasses, tuples and lists apart.

#include <algorithm>
#include <memory>

#include "python/native/call.hpp"
#include "python/native/options.hpp"

namespace ktune::python {
namespace {

/// A step's argument is searched no further for arrays. Its launches still show those that they
/// use.
constexpr int deepest_untyped = 8;
constexpr Py_ssize_t longest_untyped = 256;

ktune::Field* fields_of(const Argument& argument) {
  return static_cast<ktune::Field*>(const_cast<void*>(argument.data));
}

std::string_view name_in(nb::handle name) {
  if (!PyUnicode_Check(name.ptr())) return {};
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(name.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

/// What the library has no field for, it will refuse by name.
const Place& part_for(const Place& parent, std::string_view name, std::size_t index) {
  static const Place unknown(Place::Kind::unknown, {});
  static const Place anything(Place::Kind::anything, {});
  if (parent.kind == Place::Kind::anything) return anything;
  const std::span<const Place> parts = parent.parts();
  if (parent.kind == Place::Kind::array) return name.empty() ? parts.front() : unknown;
  // Fields are mostly given in order.
  if (index < parts.size() && (name.empty() || parts[index].name == name)) return parts[index];
  const auto found = std::ranges::find(parts, name, &Place::name);
  return found == parts.end() ? unknown : *found;
}

bool may_be_array(PyObject* value, const Family& family) {
  // Bytes, NumPy's scalars and ctypes' structures are more likely to be passed by value.
  if (family.kind == Family::Kind::numpy) return !is_numpy_scalar(value);
  if (family.kind != Family::Kind::other) return true;
  if (family.element.details != nullptr || PyUnicode_Check(value) || PyDict_Check(value) ||
      PyList_CheckExact(value) || PyTuple_CheckExact(value))
    return false;
  return PyObject_CheckBuffer(value) != 0 || nb::hasattr(value, "__cuda_array_interface__") ||
         nb::hasattr(value, "__dlpack__");
}

}  // namespace

bool Call::take_fields(Slot& slot) {
  const nb::handle value(slot.value);
  const auto make_room = [&](std::size_t count) {
    auto* fields = std::pmr::polymorphic_allocator<ktune::Field>(&arena_).allocate(count);
    std::uninitialized_value_construct_n(fields, count);
    *slot.argument = Argument(std::span<const ktune::Field>(fields, count));
  };
  const Family family = PyDict_CheckExact(slot.value) ? Family() : family_of(slot.value);
  if (PyDict_CheckExact(slot.value) || family.is_mapping) {
    const nb::object dict = PyDict_CheckExact(slot.value)
                                ? nb::borrow(value)
                                : nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(value);
    const auto count = static_cast<std::size_t>(PyDict_GET_SIZE(dict.ptr()));
    make_room(count);
    PyObject* name = nullptr;
    PyObject* item = nullptr;
    Py_ssize_t position = 0;
    for (std::size_t i = 0; i < count && PyDict_Next(dict.ptr(), &position, &name, &item) != 0;
         ++i) {
      if (slot.place->kind != Place::Kind::anything && name_in(name).empty())
        throw Unsuitable{"a dict whose key " + std::string(nb::repr(name).c_str()) + " is no name"};
      take_field(slot, i, nb::borrow(name), nb::borrow(item));
    }
  } else if (family.field_names != nullptr &&
             (slot.place->kind != Place::Kind::array || !PyTuple_Check(slot.value))) {
    const auto names = nb::borrow<nb::tuple>(family.field_names);
    make_room(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      const nb::object name = names[i];
      take_field(slot, i, name, value.attr(name));
    }
  } else if (PyTuple_Check(slot.value) || PyList_Check(slot.value)) {
    const nb::tuple items(value);
    make_room(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) take_field(slot, i, {}, items[i]);
  } else {
    return false;
  }
  return true;
}

void Call::take_field(const Slot& parent, std::size_t index, nb::object name, nb::object value) {
  ktune::Field& field = fields_of(*parent.argument)[index];
  if (name.is_valid()) field.name = name_in(name);
  const Place& place = part_for(*parent.place, field.name, index);
  const bool is_item = parent.place->kind == Place::Kind::array && place.layout != nullptr;
  FieldSlot& slot = field_slots_.emplace_front();
  slot.place = &place;
  slot.value = value.ptr();
  slot.argument = &field.value;
  slot.parent = &parent;
  slot.index = static_cast<std::uint32_t>(index);
  slot.offset = parent.offset + (is_item ? slot.index * place.layout->type.size : place.offset);
  slot.held_value = std::move(value);
  slot.held_name = std::move(name);
  take(slot);
  current_ = &parent;
}

void Call::take_untyped(Slot& slot) {
  PyObject* const value = slot.value;
  const bool is_anything = slot.place->kind == Place::Kind::anything;
  if (is_number(value)) {
    // A step's function is handed its own containers, so tuning cannot vary the numbers in them.
    if (is_anything && slot.parent != nullptr) {
      *slot.argument = nullptr;
      return;
    }
    return forgiving(slot, [&] {
      slot.argument->type = write_as_it_is(value, slot.number.data());
      slot.argument->data = slot.number.data();
    });
  }
  forgiving(slot, [&] {
    if (value == Py_None || may_be_array(value, family_of(value))) return take_buffer(slot);
    int depth = 0;
    for (const Slot* above = slot.parent; above != nullptr; above = above->parent)
      depth += above->value == value ? deepest_untyped : 1;  // A container may hold itself.
    const bool is_long = is_anything && PyObject_LengthHint(value, 0) > longest_untyped;
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    if (depth < deepest_untyped && !is_long && take_fields(slot)) return;
    if (!is_anything && PyObject_CheckBuffer(value) != 0) return take_bytes(slot);
    // The library has the better message for a field that the structure lacks.
    if (is_anything || slot.parent == nullptr || slot.parent->place->layout != nullptr) {
      *slot.argument = nullptr;
      return;
    }
    throw Unsuitable{"a value of type " + type_name(value) + ", which is no number or array"};
  });
}

std::string Call::path_of(const Slot& slot) {
  if (slot.parent == nullptr) return slot.place->name;
  std::string path = path_of(*slot.parent);
  std::string_view name = fields_of(*slot.parent->argument)[slot.index].name;
  if (name.empty()) name = slot.place->name;
  if (name.empty()) return path + '[' + std::to_string(slot.index) + ']';
  if (!path.empty()) path += '.';
  return path.append(name);
}

}  // namespace ktune::python
