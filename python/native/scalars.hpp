#pragma once

// Python's numbers as a kernel's parameters hold them.

#include <cstddef>
#include <ktune/signature.hpp>
#include <string>

#include "python/native/runtime.hpp"

namespace ktune::python {

/// An argument that its parameter cannot take. Whoever knows the parameter makes it an InputError.
struct Unsuitable {
  std::string given;  ///< What follows "but was given".
};

/// The size of the largest number.
inline constexpr std::size_t most_scalar_bytes = 16;

std::size_t bytes_in(Scalar scalar);

/// Writes a number for a parameter, and returns the type written. An integer may be written at full
/// width, since its parameter's may depend on the configuration, and the launch checks that it
/// fits.
Type write_number(PyObject* value, Scalar scalar, std::byte* to);

/// NumPy's, of any type.
bool is_numpy_scalar(PyObject* value);
/// Python's or NumPy's truth value, integer or real. A member of an enumeration is not one.
bool is_number(PyObject* value);
/// Writes such a number as a bool, a 64-bit integer or a double, and returns which.
Type write_as_it_is(PyObject* value, std::byte* to);
/// The reverse.
nb::object read_number(const Type& type, const void* from);

/// Writes a vector such as float4 from a tuple, a list or a complex number. It takes `count`
/// numbers, or as many as the type has room for.
void write_vector(PyObject* value, const Type& type, std::size_t count, std::byte* to);

}  // namespace ktune::python
