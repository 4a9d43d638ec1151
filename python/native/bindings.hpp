#pragma once

// The parts of the module. ktune/_native.pyi gives their types and says what each does.

#include <ktune/device.hpp>
#include <ktune/error.hpp>

#include "python/native/runtime.hpp"

namespace ktune::python {

void bind_devices(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_marks(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_autograd_gate(nb::module_& module);
void bind_steps(nb::module_& module);
void find_shape_types();

/// From a Device, a DeviceInfo, a selection, a PyOpenCL queue, or None for the default.
Device read_device(nb::handle value);

/// The __deepcopy__ of what never changes, or is a handle, so that a model which holds one can be
/// copied.
inline nb::object itself(nb::handle self, nb::handle /*memo*/) { return nb::borrow(self); }

/// For a PyMethodDef.
template <class Method>
PyCFunction as_method(Method method) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(method));
}

template <class T>
T& instance(PyObject* self) {
  if (!nb::inst_ready(self)) throw InputError("only get() and plan() make functions and plans");
  return *nb::inst_ptr<T>(self);
}

}  // namespace ktune::python
