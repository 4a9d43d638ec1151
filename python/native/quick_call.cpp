#include "python/native/quick_call.hpp"

#include <memory>

namespace ktune::python {
namespace {

std::uint8_t dlpack_code_of(Scalar scalar) {
  if (scalar == Scalar::boolean) return dl_bool;
  if (scalar == Scalar::bfloat16) return dl_bfloat;
  if (scalar >= Scalar::float16) return dl_float;
  return static_cast<int>(scalar) % 2 == static_cast<int>(Scalar::int8) % 2 ? dl_int : dl_uint;
}

bool lies_at_home(const DlTensor& tensor, const Family& family, const Home& home) {
  if (tensor.device_type == dl_cpu) return home.space == Space::host;
  return (tensor.device_type == dl_cuda || tensor.device_type == dl_rocm) &&
         home.space == family.space && tensor.device_index == home.index;
}

}  // namespace

std::vector<QuickPlace> quick_places(std::span<const Place> places) {
  std::vector<QuickPlace> quick;
  for (const Place& place : places) {
    const Scalar scalar = place.type.scalar;
    if ((place.kind != Place::Kind::number && place.kind != Place::Kind::pointer) ||
        scalar == Scalar::other || scalar == Scalar::long_double ||
        place.type.size != bytes_in(scalar) || quick.size() == QuickCall::most_arguments)
      return {};
    quick.push_back({place.type, place.is_pointer, place.is_written_at(0), dlpack_code_of(scalar)});
  }
  return quick;
}

const Family* quick_family(PyObject* value) {
  // A tensor and a parameter.
  static constinit std::array<std::pair<PyTypeObject*, Family>, 2> known{};
  for (auto& [type, family] : known) {
    if (type == Py_TYPE(value)) return &family;
    if (type != nullptr) continue;
    family = family_of(value);
    if (family.kind != Family::Kind::torch || family.exchange == nullptr) break;
    type = reinterpret_cast<PyTypeObject*>(Py_NewRef(Py_TYPE(value)));
    return &family;
  }
  return nullptr;
}

bool QuickCall::take(std::span<const QuickPlace> places, const Home& home,
                     std::span<PyObject* const> values) {
  if (places.size() != values.size()) return false;
  const Family* family = nullptr;
  for (; count_ < values.size(); ++count_) {
    const QuickPlace& place = places[count_];
    PyObject* const value = values[count_];
    Argument& argument = *std::construct_at(&arguments_[count_]);
    if (!place.is_pointer) {
      if (!PyLong_CheckExact(value) && !PyFloat_CheckExact(value) && !PyBool_Check(value))
        return false;
      auto* number = reinterpret_cast<std::byte*>(&numbers_[count_]);
      try {
        argument.type = write_number(value, place.type.scalar, number);
      } catch (const Unsuitable&) {
        return false;
      }
      argument.data = number;
      continue;
    }
    argument.kind = Parameter::Kind::buffer;
    if (value == Py_None) continue;
    family = quick_family(value);
    DlTensor tensor;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    if (family == nullptr) return false;
    if (family->exchange->describe(value, &tensor) != 0) {
      PyErr_Clear();
      return false;
    }
    const std::int64_t count = tensor.packed_count();
    // One element may await its negation, and a tensor with no memory has a low address.
    if (count <= 1 || tensor.code != place.code || tensor.bits != 8 * place.type.size ||
        tensor.lanes != 1 || reinterpret_cast<std::uintptr_t>(tensor.data) <= UINT32_MAX ||
        !lies_at_home(tensor, *family, home))
      return false;
    argument.type = place.type;
    argument.data = tensor.data + tensor.offset;
    argument.bytes = static_cast<std::size_t>(count) * place.type.size;
    if (place.is_written) written_[written_count_++] = value;
  }
  if (family == nullptr) return false;
  note_writes_ = family->note_writes;
  if (home.space != Space::host) stream_ = current_stream(*family, home.index);
  return true;
}

}  // namespace ktune::python
