#pragma once

// The shape of a launch, from Python's values.

#include <ktune/function.hpp>
#include <span>

#include "python/native/runtime.hpp"

namespace ktune::python {

/// Takes a range, or a grid and a block, off the front of the values.
Launch take_shape(std::span<PyObject* const>& values);
/// Applies `shared=` or `cluster=`. Returns false for any other keyword.
bool take_shape_keyword(PyObject* name, PyObject* value, Launch& shape);

}  // namespace ktune::python
