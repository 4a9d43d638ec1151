#include "python/native/scalars.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "python/native/options.hpp"

namespace ktune::python {
namespace {

bool holds_reals(Scalar scalar) { return scalar >= Scalar::float16; }

[[noreturn]] void refuse_type(PyObject* value) {
  if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0)
    throw nb::python_error();
  PyErr_Clear();
  throw Unsuitable{"a value of type " + type_name(value)};
}

[[noreturn]] void refuse_number(PyObject* value, const char* why) {
  PyErr_Clear();
  const nb::object shown = nb::module_::import_("reprlib").attr("repr")(nb::handle(value));
  throw Unsuitable{std::string(nb::str(shown).c_str()) + why};
}

[[noreturn]] void refuse_size(PyObject* value) { refuse_number(value, ", which does not fit"); }

/// NumPy's truth values are not integers, as Python's are.
bool is_numpy_truth(PyObject* value) {
  return std::string_view(Py_TYPE(value)->tp_name).starts_with("numpy.bool");
}

/// Returns int64, or uint64 for a number beyond that.
Scalar write_whole(PyObject* value, std::byte* to) {
  nb::object converted;
  if (!PyLong_Check(value)) {
    converted = nb::steal(is_numpy_truth(value) ? PyNumber_Long(value) : PyNumber_Index(value));
    if (!converted.is_valid()) refuse_type(value);
    value = converted.ptr();
  }
  int beyond = 0;
  auto bits = static_cast<std::uint64_t>(PyLong_AsLongLongAndOverflow(value, &beyond));
  if (beyond != 0) {
    bits = PyLong_AsUnsignedLongLong(value);
    if (PyErr_Occurred() != nullptr) refuse_size(value);
  }
  std::memcpy(to, &bits, sizeof bits);
  return beyond == 0 ? Scalar::int64 : Scalar::uint64;
}

/// Rounds to the nearest, and to even on a tie.
std::uint16_t to_bfloat16(float number) {
  const auto bits = std::bit_cast<std::uint32_t>(number);
  if (std::isnan(number)) return 0x7FC0;
  return static_cast<std::uint16_t>((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

void write_real(PyObject* value, Scalar scalar, std::byte* to) {
  const double number = PyFloat_AsDouble(value);
  if (number == -1 && PyErr_Occurred() != nullptr)
    PyErr_ExceptionMatches(PyExc_OverflowError) != 0 ? refuse_size(value) : refuse_type(value);
  const auto put = [&](auto held, bool infinite, bool zero) {
    if (infinite && !std::isinf(number)) refuse_size(value);
    // A Fraction, a Decimal or a long double may be too small even for a double.
    if (zero && (number != 0 || (!PyFloat_CheckExact(value) && PyObject_IsTrue(value) == 1)))
      refuse_number(value, ", which is so small that it would be 0");
    std::memcpy(to, &held, sizeof held);
  };
  const auto single = static_cast<float>(number);
  if (scalar == Scalar::float32) return put(single, std::isinf(single), single == 0);
  if (scalar == Scalar::float64) return put(number, false, number == 0);
  if (scalar == Scalar::long_double)
    return put(static_cast<long double>(number), false, number == 0);
  std::uint16_t bits = 0;
  if (scalar == Scalar::bfloat16) {
    bits = to_bfloat16(single);
  } else if (PyFloat_Pack2(number, reinterpret_cast<char*>(&bits), PY_LITTLE_ENDIAN) != 0) {
    refuse_size(value);
  }
  put(bits, scalar == Scalar::bfloat16 && (bits & 0x7FFF) == 0x7F80, (bits & 0x7FFF) == 0);
}

void write_lane(PyObject* value, Scalar scalar, std::byte* to) {
  if (holds_reals(scalar)) return write_real(value, scalar, to);
  std::int64_t whole = 0;
  const bool huge = write_whole(value, reinterpret_cast<std::byte*>(&whole)) == Scalar::uint64;
  const bool is_signed = scalar == Scalar::int8 || scalar == Scalar::int16 ||
                         scalar == Scalar::int32 || scalar == Scalar::int64;
  const std::size_t bytes = bytes_in(scalar);
  const std::int64_t above = whole >> (8 * bytes - 1);
  const bool fits = huge ? scalar == Scalar::uint64 : above == 0 || above == (is_signed ? -1 : 1);
  if (!fits) refuse_size(value);
  std::memcpy(to, &whole, bytes);
}

}  // namespace

std::size_t bytes_in(Scalar scalar) {
  constexpr std::array<std::size_t, 15> sizes{
      0, 1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, sizeof(long double)};
  return sizes.at(static_cast<std::size_t>(scalar));
}

Type write_number(PyObject* value, Scalar scalar, std::byte* to) {
  if (!holds_reals(scalar)) {
    const Scalar written = write_whole(value, to);
    std::int64_t whole = 0;
    std::memcpy(&whole, to, sizeof whole);
    // The usual case saves the launch a conversion.
    if (scalar == Scalar::int32 && written == Scalar::int64 && std::in_range<std::int32_t>(whole))
      return {scalar, sizeof(std::int32_t)};
    return {written, sizeof whole};
  }
  write_real(value, scalar, to);
  return {scalar, static_cast<std::uint32_t>(bytes_in(scalar))};
}

bool is_numpy_scalar(PyObject* value) {
  for (const nb::handle base : nb::borrow<nb::tuple>(Py_TYPE(value)->tp_mro)) {
    if (std::string_view(reinterpret_cast<PyTypeObject*>(base.ptr())->tp_name) == "numpy.generic")
      return true;
  }
  return false;
}

bool is_number(PyObject* value) {
  if (PyLong_CheckExact(value) || PyFloat_CheckExact(value) || PyBool_Check(value)) return true;
  if (!is_numpy_scalar(value)) return false;
  const std::string kind = nb::str(nb::handle(value).attr("dtype").attr("kind")).c_str();
  return kind.find_first_of("biuf") == 0;
}

Type write_as_it_is(PyObject* value, std::byte* to) {
  if (PyBool_Check(value) || is_numpy_truth(value)) {
    *to = static_cast<std::byte>(PyObject_IsTrue(value));
    return {Scalar::boolean, 1};
  }
  return write_number(value, PyIndex_Check(value) != 0 ? Scalar::int64 : Scalar::float64, to);
}

nb::object read_number(const Type& type, const void* from) {
  const auto as = [&](auto number) {
    std::memcpy(&number, from, sizeof number);
    return nb::cast(number);
  };
  if (type.scalar == Scalar::boolean) return as(false);
  if (type.scalar == Scalar::float64) return as(0.0);
  return type.scalar == Scalar::uint64 ? as(std::uint64_t{}) : as(std::int64_t{});
}

void write_vector(PyObject* value, const Type& type, std::size_t count, std::byte* to) {
  const nb::handle given(value);
  const nb::tuple lanes = PyComplex_Check(value)
                              ? nb::make_tuple(given.attr("real"), given.attr("imag"))
                              : nb::tuple(given);
  const std::size_t bytes = bytes_in(type.scalar);
  const std::size_t room = type.size / bytes;
  if (lanes.size() != room && lanes.size() != count)
    throw Unsuitable{std::to_string(lanes.size()) + " numbers, not " + std::to_string(count)};
  std::fill_n(to, type.size, std::byte());
  for (std::size_t lane = 0; lane < lanes.size(); ++lane)
    write_lane(lanes[lane].ptr(), type.scalar, to + lane * bytes);
}

}  // namespace ktune::python
