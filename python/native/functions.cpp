// Function and Plan. Their launches are plain CPython methods, which take no tuple or dict.

#include <nanobind/stl/string.h>

#include "python/native/bindings.hpp"
#include "python/native/call.hpp"
#include "python/native/options.hpp"
#include "python/native/results.hpp"
#include "python/native/transfers.hpp"

namespace ktune::python {
namespace {

using namespace nb::literals;
using Objects = std::span<PyObject* const>;

struct Planned {
  Callee callee;
  Owned<Plan> plan;
  void* stream;
  nb::object stream_owner;
};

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

/// Takes a range, or a grid and a block, off the front of the values.
Launch take_shape(Objects& values) {
  if (values.empty()) throw InputError("a launch needs a range, or a Grid and a Block");
  const Objects all = values;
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

std::optional<void*> stream_in(nb::handle value, const Callee& callee) {
  if (value.is_none()) return std::nullopt;
  return read_stream(value.ptr(), *callee.device);
}

template <class T>
const T& instance(PyObject* self) {
  if (!nb::inst_ready(self)) throw InputError("only get() and plan() make functions and plans");
  return *nb::inst_ptr<T>(self);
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
      stream = stream_in(given[count + i], callee);
    } else if (PyUnicode_CompareWithASCIIString(name, "shared") == 0) {
      shape.shared_bytes = read_count(given[count + i], "`shared`");
    } else {
      throw InputError("there is no option `" + read_text(name, "keyword") +
                       "`: a launch takes `stream` and `shared`, and its arguments by position");
    }
  }
  Call call(callee, values, stream);
  shape.stream = call.stream();
  run_released([&] {
    call.with_copies([&] { callee.function->launch_with(shape, call.arguments()); });
    call.copy_back();
  });
  call.note_writes();
  Py_RETURN_NONE;
} catch (...) {
  set_python_error();
  return nullptr;
}

template <bool timed>
PyObject* launch_plan(PyObject* self, PyObject* const* given, Py_ssize_t count) noexcept try {
  const auto& planned = instance<Planned>(self);
  const bool fixed = !planned.stream_owner.is_none();
  Call call(planned.callee, Objects(given, count),
            fixed ? std::optional(planned.stream) : std::nullopt);
  double milliseconds = 0;
  run_released([&] {
    const Plan plan = planned.plan->on(call.stream());
    call.with_copies([&] {
      if constexpr (timed) {
        milliseconds = plan.time_with(call.arguments());
      } else {
        plan.launch_with(call.arguments());
      }
    });
    call.copy_back();
  });
  call.note_writes();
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
  const TuneOptions options = read_tune_options(keywords, *callee.signature, values, errand);
  shape.shared_bytes = read_count(keywords.get("shared", nb::int_(0)).ptr(), "`shared`");
  Call call(callee, values, stream_in(keywords.get("stream", nb::none()), callee));
  // Here, since a thread's default stream is its own.
  without_gil([&] { Stream(*callee.device, call.stream()).synchronize(); });
  TuneResult result;
  errand.run([&] {
    call.make_copies();
    result = callee.function->tune_with(options, shape, call.arguments());
  });
  return to_python(result);
}

Planned plan_function(const Callee& callee, const nb::args& given, nb::handle sizes,
                      nb::handle stream, nb::handle shared) {
  Objects values = objects_in(given);
  Launch shape = take_shape(values);
  if (!values.empty()) throw InputError("plan() takes a shape, and the plan takes the arguments");
  shape.stream = stream_in(stream, callee).value_or(nullptr);
  shape.shared_bytes = read_count(shared.ptr(), "`shared`");
  const Values named = read_values(sizes, "sizes");
  return {Callee(*callee.function),
          Owned(without_gil([&] { return callee.function->plan(shape, named); })), shape.stream,
          nb::borrow(stream)};
}

template <class Method>
PyCFunction as_method(Method method) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(method));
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
      .def_prop_ro("config", [](const Planned& self) { return to_python(self.plan->config()); })
      .def_prop_ro("shared_bytes", [](const Planned& self) { return self.plan->shared_bytes(); })
      .def_prop_ro("tuned", [](const Planned& self) { return self.plan->tuned(); })
      .def_prop_ro("resources",
                   [](const Planned& self) { return to_python(self.plan->resources()); })
      .def("__repr__", [](const Planned& self) {
        return "<ktune.Plan " + to_string(self.plan->config()) +
               (self.plan->tuned() ? ", tuned>" : ", default>");
      });
}

}  // namespace

void bind_functions(nb::module_& module) {
  grid_type = from_package("geometry", "Grid").release();
  block_type = from_package("geometry", "Block").release();
  bind_plan(module);

  static PyMethodDef methods[] = {
      {"launch", as_method(launch_function), METH_FASTCALL | METH_KEYWORDS,
       "launch($self, range, /, *args, stream=None, shared=0)\n--\n\n"
       "Starts the kernel with the tuned configuration nearest to this size, or the default."},
      {}};
  static PyType_Slot slots[] = {{Py_tp_methods, methods}, {}};
  nb::class_<Callee>(module, "Function", nb::type_slots(slots),
                     "A kernel that is ready to run on one device.")
      .def("tune", tune_function, "Finds and records the fastest configuration, on copies.")
      .def("plan", plan_function, "shape"_a, "sizes"_a = nb::none(), "stream"_a = nb::none(),
           "shared"_a = 0, "Fixes the configuration that launch() would use.")
      .def("write_variable", write_variable, "name"_a, "value"_a,
           "Sets a __constant__ or __device__ variable to an array of its type.")
      .def("read_variable", read_variable, "name"_a, "out"_a,
           "Fills an array from such a variable.")
      .def_prop_ro("signature", [](const Callee& self) { return to_python(*self.signature); })
      .def_prop_ro("resources",
                   [](const Callee& self) { return to_python(self.function->resources()); })
      .def_prop_ro("device", [](const Callee& self) { return *self.device; })
      .def("__repr__", [](const Callee& self) {
        return "<ktune.Function " + self.signature->name + " on " + self.device->id() + '>';
      });
}

}  // namespace ktune::python
