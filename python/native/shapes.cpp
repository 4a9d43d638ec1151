#include "python/native/shapes.hpp"

#include <ktune/error.hpp>
#include <string>

#include "python/native/bindings.hpp"

namespace ktune::python {
namespace {

nb::handle grid_type;
nb::handle block_type;

std::uint64_t read_count(PyObject* value, const char* what) {
  const Py_ssize_t count = PyNumber_AsSsize_t(value, PyExc_OverflowError);
  if (count >= 0) return count;
  PyErr_Clear();
  throw InputError(std::string(what) + " takes whole numbers, 0 or more, not " +
                   nb::repr(value).c_str());
}

template <class Counts>
Counts read_extent(PyObject* value, const char* what) {
  if (!PyTuple_Check(value) && !PyList_Check(value)) return Counts(read_count(value, what));
  const nb::tuple counts{nb::handle(value)};
  if (counts.empty() || counts.size() > 3)
    throw InputError(std::string(what) + " has 1 to 3 dimensions, not " + nb::repr(value).c_str());
  Counts extent;
  extent.dimensions = static_cast<std::uint32_t>(counts.size());
  for (std::size_t axis = 0; axis < counts.size(); ++axis)
    extent[axis] = read_count(counts[axis].ptr(), what);
  return extent;
}

}  // namespace

void find_shape_types() {
  grid_type = from_package("geometry", "Grid").release();
  block_type = from_package("geometry", "Block").release();
}

Launch take_shape(std::span<PyObject* const>& values) {
  if (values.empty()) throw InputError("a launch needs a range, or a Grid and a Block");
  const std::span all = values;
  const auto is = [&](std::size_t index, nb::handle type) {
    return index < all.size() && nb::handle(all[index]).type().is(type);
  };
  if (!is(0, grid_type) && !is(0, block_type)) {
    values = all.subspan(1);
    return read_extent<Range>(all[0], "a range");
  }
  if (!is(0, grid_type) || !is(1, block_type))
    throw InputError("an explicit shape is a Grid and then a Block");
  values = all.subspan(2);
  return {read_extent<Grid>(all[0], "a grid"), read_extent<Block>(all[1], "a block")};
}

bool take_shape_keyword(PyObject* name, PyObject* value, Launch& shape) {
  if (PyUnicode_CompareWithASCIIString(name, "shared") == 0) {
    shape.shared_bytes = read_count(value, "`shared`");
  } else if (PyUnicode_CompareWithASCIIString(name, "cluster") != 0) {
    return false;
  } else if (value != Py_None) {
    shape = shape.cluster(read_extent<Grid>(value, "a cluster"));
  }
  return true;
}

}  // namespace ktune::python
