// Function and Plan. Their launches are plain CPython methods, which take no tuple or dict.

#include <nanobind/stl/string.h>

#include "python/native/bindings.hpp"
#include "python/native/call.hpp"
#include "python/native/checks.hpp"
#include "python/native/options.hpp"
#include "python/native/results.hpp"
#include "python/native/shapes.hpp"
#include "python/native/transfers.hpp"

namespace ktune::python {
namespace {

using namespace nb::literals;

struct Planned {
  Callee callee;
  Owned<Plan> plan;
  void* stream;
  nb::object stream_owner;
};

/// Returns false, having launched nothing, unless it is a QuickCall that the library takes.
template <class Start>
bool launch_quickly(const Callee& callee, Objects values, const Start& start) {
  QuickCall call;
  if (!call.take(callee.quick, callee.home, values)) return false;
  try {
    run_released([&] { start(call.stream(), call.arguments()); });
  } catch (const InputError&) {
    return false;
  }
  call.after_launch();
  return true;
}

PyObject* launch_function(PyObject* self, PyObject* const* given, Py_ssize_t count,
                          PyObject* keywords) noexcept try {
  const auto& callee = instance<Callee>(self);
  Objects values(given, count);
  Launch shape = take_shape(values);
  std::optional<void*> stream;
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
    PyObject* name = PyTuple_GET_ITEM(keywords, i);
    if (PyUnicode_CompareWithASCIIString(name, "stream") == 0) {
      stream = stream_in(given[count + i], *callee.home.device);
    } else if (!take_shape_keyword(name, given[count + i], shape)) {
      throw InputError("there is no option `" + read_text(name, "keyword") +
                       "`: a launch takes `stream`, `shared` and `cluster`, and its arguments by "
                       "position");
    }
  }
  const auto start = [&](void* current, Arguments arguments) {
    shape.stream = stream.value_or(current);
    callee.function->launch_with(shape, arguments);
  };
  if (launch_quickly(callee, values, start)) Py_RETURN_NONE;
  ArrayUse use(callee.home, stream);
  Call call(callee, values, use);
  shape.stream = use.stream();
  run_released([&] {
    call.with_copies([&] { callee.function->launch_with(shape, call.arguments()); });
    call.copy_back();
  });
  use.after_launch(use.stream());
  Py_RETURN_NONE;
} catch (...) {
  set_python_error();
  return nullptr;
}

template <bool timed>
PyObject* launch_plan(PyObject* self, PyObject* const* given, Py_ssize_t count) noexcept try {
  const auto& planned = instance<Planned>(self);
  const bool fixed = !planned.stream_owner.is_none();
  const auto start = [&](void* current, Arguments arguments) {
    planned.plan->on(fixed ? planned.stream : current).launch_with(arguments);
  };
  if (!timed && launch_quickly(planned.callee, Objects(given, count), start)) Py_RETURN_NONE;
  ArrayUse use(planned.callee.home, fixed ? std::optional(planned.stream) : std::nullopt);
  Call call(planned.callee, Objects(given, count), use);
  double milliseconds = 0;
  run_released([&] {
    const Plan plan = planned.plan->on(use.stream());
    call.with_copies([&] {
      if constexpr (timed) {
        milliseconds = plan.time_with(call.arguments());
      } else {
        plan.launch_with(call.arguments());
      }
    });
    call.copy_back();
  });
  use.after_launch(use.stream());
  return timed ? PyFloat_FromDouble(milliseconds) : Py_NewRef(Py_None);
} catch (...) {
  set_python_error();
  return nullptr;
}

Objects objects_in(const nb::args& values) {
  return {PySequence_Fast_ITEMS(values.ptr()), values.size()};
}

nb::object tune_function(const Callee& callee, const nb::args& given, const nb::kwargs& keywords) {
  Errand errand;
  Objects values = objects_in(given);
  Launch shape = take_shape(values);
  nb::dict others;
  for (const auto& [name, value] : keywords) {
    if (!take_shape_keyword(name.ptr(), value.ptr(), shape)) others[name] = value;
  }
  ArrayUse use(callee.home, stream_in(keywords.get("stream", nb::none()), *callee.home.device));
  Call call(callee, values, use);
  without_gil([&] {
    // On this thread, since a thread's default stream is its own.
    Stream(*callee.home.device, use.stream()).synchronize();
    call.make_copies();
  });
  Keys keys(others);
  TuneOptions options = read_tune_options(keys, errand);
  Checks checks(call, values, *callee.home.device,
                [&](std::string_view path) { return scalar_at(*callee.signature, path); });
  checks.read(keys, callee.expected, options, errand);
  TuneResult result;
  errand.run([&] { result = callee.function->tune_with(options, shape, call.arguments()); });
  return to_python(result);
}

Planned plan_function(const Callee& callee, const nb::args& given, nb::handle sizes,
                      nb::handle stream, nb::handle shared, nb::handle cluster) {
  Objects values = objects_in(given);
  Launch shape = take_shape(values);
  if (!values.empty()) throw InputError("plan() takes a shape, and the plan takes the arguments");
  shape.stream = stream_in(stream, *callee.home.device).value_or(nullptr);
  take_shape_keyword(nb::str("shared").ptr(), shared.ptr(), shape);
  take_shape_keyword(nb::str("cluster").ptr(), cluster.ptr(), shape);
  const Values named = read_values(sizes, "sizes");
  return {Callee(*callee.function, callee.kernel),
          Owned(without_gil([&] { return callee.function->plan(shape, named); })), shape.stream,
          nb::borrow(stream)};
}

void bind_plan(nb::module_& module) {
  static PyMethodDef methods[] = {
      {"launch", as_method(launch_plan<false>), METH_FASTCALL,
       "launch($self, /, *args)\n--\n\nStarts the kernel with the plan's configuration."},
      {"time", as_method(launch_plan<true>), METH_FASTCALL,
       "time($self, /, *args)\n--\n\nLaunches, waits, and returns the milliseconds it took."},
      {}};
  static PyType_Slot slots[] = {{Py_tp_methods, methods}, {}};
  nb::class_<Planned>(module, "Plan", nb::type_slots(slots),
                      "A launch whose configuration is fixed.")
      .def_prop_ro("grid", [](const Planned& self) { return to_python(self.plan->grid()); })
      .def_prop_ro("block", [](const Planned& self) { return to_python(self.plan->block()); })
      .def_prop_ro("cluster", [](const Planned& self) { return to_python(self.plan->cluster()); })
      .def_prop_ro("config", [](const Planned& self) { return to_python(self.plan->config()); })
      .def_prop_ro("shared_bytes", [](const Planned& self) { return self.plan->shared_bytes(); })
      .def_prop_ro("tuned", [](const Planned& self) { return self.plan->tuned(); })
      .def_prop_ro("resources",
                   [](const Planned& self) { return to_python(self.plan->resources()); })
      .def_prop_ro(
          "native",
          [](const Planned& self) { return reinterpret_cast<std::uintptr_t>(self.plan->native()); })
      .def("__repr__", [](const Planned& self) {
        return "<ktune.Plan " + to_string(self.plan->config()) +
               (self.plan->tuned() ? ", tuned>" : ", default>");
      });
}

}  // namespace

void bind_functions(nb::module_& module) {
  bind_plan(module);

  static PyMethodDef methods[] = {
      {"launch", as_method(launch_function), METH_FASTCALL | METH_KEYWORDS,
       "launch($self, range, /, *args, stream=None, shared=0, cluster=None)\n--\n\n"
       "Starts the kernel with the tuned configuration nearest to this size, or the default."},
      {}};
  static PyType_Slot slots[] = {{Py_tp_methods, methods}, {}};
  nb::class_<Callee>(module, "Function", nb::type_slots(slots),
                     "A kernel that is ready to run on one device.")
      .def("tune", tune_function, "Finds and records the fastest configuration, on copies.")
      .def("plan", plan_function, "shape"_a, "sizes"_a = nb::none(), "stream"_a = nb::none(),
           "shared"_a = 0, "cluster"_a = nb::none(),
           "Fixes the configuration that launch() would use.")
      .def("write_variable", write_variable, "name"_a, "value"_a,
           "Sets a __constant__ or __device__ variable to an array of its type.")
      .def("read_variable", read_variable, "name"_a, "out"_a,
           "Fills an array from such a variable.")
      .def("__deepcopy__", itself)
      .def_prop_ro("signature", [](const Callee& self) { return to_python(*self.signature); })
      .def_prop_ro("resources",
                   [](const Callee& self) { return to_python(self.function->resources()); })
      .def_prop_ro("device", [](const Callee& self) { return *self.home.device; })
      .def("__repr__", [](const Callee& self) {
        return "<ktune.Function " + self.signature->name + " on " + self.home.device->id() + '>';
      });
}

}  // namespace ktune::python
