// The usual call of an operator of ktune.torch. ktune/torch/_runner.py has the rules, and serves
// all other calls.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "python/native/bindings.hpp"
#include "python/native/copies.hpp"
#include "python/native/quick_call.hpp"

namespace ktune::python {
namespace {

using Indices = std::vector<std::size_t>;

/// The values of a call are the inputs, and then what each rule makes.
struct Shortcut {
  static constexpr std::size_t most_values = 64;

  Indices tensors;   ///< The inputs that must be contiguous. The first is on the launch's device.
  Indices optional;  ///< Those of them that may be None.
  std::vector<std::pair<nb::object, Indices>> rules;
  Indices arguments;
  Indices outputs;
  nb::dict launchers;  ///< By the index of a GPU, or -1.
  nb::object general;
  nb::object explain;  ///< Takes the inputs that a launch has refused. It may raise a better error.
};

/// Owns what the rules make.
class CallValues {
 public:
  CallValues(PyObject* const* inputs, std::size_t count) : inputs_(count), count_(count) {
    std::copy_n(inputs, count, values_.begin());
  }
  CallValues(const CallValues&) = delete;
  CallValues& operator=(const CallValues&) = delete;
  ~CallValues() {
    while (count_ > inputs_) Py_DECREF(values_[--count_]);
  }

  PyObject* operator[](std::size_t index) const { return values_[index]; }
  /// Adds what the function returns for some of the values. False if it raises an exception.
  bool add(PyObject* function, const Indices& needs) {
    std::array<PyObject*, Shortcut::most_values> picked;
    for (std::size_t i = 0; i < needs.size(); ++i) picked[i] = values_[needs[i]];
    values_[count_] = PyObject_Vectorcall(function, picked.data(), needs.size(), nullptr);
    if (values_[count_] == nullptr) return false;
    ++count_;
    return true;
  }

 private:
  std::size_t inputs_;
  std::size_t count_;
  std::array<PyObject*, Shortcut::most_values> values_;
};

/// Null if the inputs need more than the rules, or this is the first call on their device.
PyObject* launcher_for(const Shortcut& own, PyObject* const* inputs, bool& is_aligned) {
  long gpu = -1;
  for (const std::size_t& index : own.tensors) {
    if (inputs[index] == Py_None && std::ranges::count(own.optional, index) != 0) continue;
    const Family* family = quick_family(inputs[index]);
    DlTensor tensor;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    if (family == nullptr || family->exchange->describe(inputs[index], &tensor) != 0 ||
        tensor.packed_count() < 0) {
      PyErr_Clear();
      return nullptr;
    }
    is_aligned = is_aligned && !is_misaligned(tensor.data + tensor.offset, Copies::full_alignment);
    if (&index == own.tensors.data() && tensor.device_type != dl_cpu) gpu = tensor.device_index;
  }
  return PyDict_GetItem(own.launchers.ptr(), nb::int_(gpu).ptr());
}

PyObject* run_operator(PyObject* self, PyObject* const* inputs, Py_ssize_t count) noexcept try {
  const auto& own = instance<Shortcut>(self);
  const auto general = [&] {
    return PyObject_Vectorcall(own.general.ptr(), inputs, count, nullptr);
  };
  bool is_aligned = true;
  PyObject* const launcher = count + own.rules.size() < Shortcut::most_values
                                 ? launcher_for(own, inputs, is_aligned)
                                 : nullptr;
  if (launcher == nullptr) return general();
  CallValues values(inputs, count);
  for (const auto& [make, needs] : own.rules) {
    if (!values.add(make.ptr(), needs)) return nullptr;
  }
  if (!values.add(launcher, own.arguments)) {
    nb::python_error error;
    if (error.matches(from_package("errors", "InputError"))) {
      if (!is_aligned) return general();
      if (!nb::steal(PyObject_Vectorcall(own.explain.ptr(), inputs, count, nullptr)).is_valid())
        return nullptr;
    }
    error.restore();
    return nullptr;
  }
  if (own.outputs.empty()) Py_RETURN_NONE;
  if (own.outputs.size() == 1) return Py_NewRef(values[own.outputs.front()]);
  PyObject* const all = PyTuple_New(std::ssize(own.outputs));
  for (Py_ssize_t i = 0; all != nullptr && i < std::ssize(own.outputs); ++i)
    PyTuple_SET_ITEM(all, i, Py_NewRef(values[own.outputs[i]]));
  return all;
} catch (...) {
  set_python_error();
  return nullptr;
}

}  // namespace

void bind_operators(nb::module_& module) {
  static PyMethodDef methods[] = {{"run", as_method(run_operator), METH_FASTCALL, nullptr}, {}};
  static PyType_Slot slots[] = {{Py_tp_methods, methods}, {}};
  nb::class_<Shortcut>(module, "Shortcut", nb::type_slots(slots))
      .def(nb::init<Indices, Indices, std::vector<std::pair<nb::object, Indices>>, Indices, Indices,
                    nb::dict, nb::object, nb::object>());
}

}  // namespace ktune::python
