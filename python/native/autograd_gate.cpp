// What an operator of ktune.torch has under PyTorch's Autograd key. It lets a call that needs
// nothing of autograd straight through, and leaves the others to ktune/torch/_autograd.py.

#include <algorithm>

#include "python/native/bindings.hpp"
#include "python/native/quick_call.hpp"

namespace ktune::python {
namespace {

struct AutogradGate {
  nb::object run;         ///< Takes the inputs.
  nb::object general;     ///< Takes the dispatch keys, and then the inputs.
  nb::set direct;         ///< The sets of keys, as numbers, that lead straight to the device.
  nb::dict forward_mode;  ///< The variables of torch.autograd.forward_ad.
  nb::object is_grad_enabled;
};

bool needs_no_gradient(const AutogradGate& gate, std::span<PyObject* const> inputs) {
  static PyObject* const requires_grad = PyUnicode_InternFromString("requires_grad");
  static PyObject* const level = PyUnicode_InternFromString("_current_level");
  if (nb::cast<long>(gate.forward_mode[nb::handle(level)]) >= 0) return false;
  const auto may_need_one = [](PyObject* value) {
    if (PyLong_Check(value) || PyFloat_Check(value) || value == Py_None || PyList_Check(value))
      return false;
    return quick_family(value) == nullptr ||
           nb::getattr(value, nb::handle(requires_grad)).is(Py_True);
  };
  return std::ranges::none_of(inputs, may_need_one) || gate.is_grad_enabled().is(Py_False);
}

PyObject* pass_gate(PyObject* self, PyObject* const* given, Py_ssize_t count) noexcept try {
  static PyObject* const raw_repr = PyUnicode_InternFromString("raw_repr");
  const auto& gate = instance<AutogradGate>(self);
  if (count > 0 && needs_no_gradient(gate, {given + 1, given + count})) {
    const nb::object keys = nb::steal(PyObject_CallMethodNoArgs(given[0], raw_repr));
    if (!keys.is_valid()) return nullptr;
    if (gate.direct.contains(keys))
      return PyObject_Vectorcall(gate.run.ptr(), given + 1, count - 1, nullptr);
  }
  return PyObject_Vectorcall(gate.general.ptr(), given, count, nullptr);
} catch (...) {
  set_python_error();
  return nullptr;
}

}  // namespace

void bind_autograd_gate(nb::module_& module) {
  static PyMethodDef methods[] = {{"enter", as_method(pass_gate), METH_FASTCALL, nullptr}, {}};
  static PyType_Slot slots[] = {{Py_tp_methods, methods}, {}};
  nb::class_<AutogradGate>(module, "AutogradGate", nb::type_slots(slots))
      .def(nb::init<nb::object, nb::object, nb::set, nb::dict, nb::object>());
}

}  // namespace ktune::python
