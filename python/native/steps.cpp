// What is behind Step, StepFunction, StepPlan and Launches. ktune/steps.py has the rest.

#include <nanobind/stl/string.h>

#include <ktune/step.hpp>

#include "python/native/bindings.hpp"
#include "python/native/checks.hpp"
#include "python/native/options.hpp"
#include "python/native/results.hpp"
#include "python/native/shapes.hpp"
#include "python/native/step_run.hpp"

namespace ktune::python {
namespace {

using namespace nb::literals;

struct PlannedStep {
  nb::object callee;  ///< It has the device to which `arrays` refers.
  nb::object stream_owner;
  std::shared_ptr<StepArrays> arrays;
  Owned<StepPlan> plan;
};

Objects items_of(const nb::tuple& values) {
  return {PySequence_Fast_ITEMS(values.ptr()), values.size()};
}

void make_step(Step* self, const std::string& name, const nb::list& kernels,
               const nb::dict& keywords) {
  std::vector<Kernel> all;
  for (const nb::handle kernel : kernels) {
    if (!nb::isinstance<Kernel>(kernel))
      throw InputError("`kernels` takes Kernels, not a " + python::type_name(kernel));
    all.push_back(nb::cast<Kernel>(kernel));
  }
  const StepOptions options = read_step_options(keywords);
  new (self) Step(without_gil([&] { return Step(name, all, options, StepBody(StepRun::body)); }));
}

void bind_step(nb::module_& module) {
  nb::class_<Step>(module, "StepBase")
      .def("__init__", make_step)
      .def(nb::init<const Step&>())
      .def("__deepcopy__", itself)
      .def_static("_from_file",
                  [](nb::handle path, const std::string& name) {
                    const std::filesystem::path file = read_path(path, "path");
                    return without_gil([&] { return Step::from_file(file, name); });
                  })
      .def("_with_precision",
           [](const Step& self, const std::string& precision) {
             return without_gil([&] { return self.with(parse_precision(precision)); });
           })
      .def("_with_macros",
           [](const Step& self, const nb::dict& keywords) {
             const Values macros = read_values(keywords, "macros");
             return without_gil([&] { return self.with(macros); });
           })
      .def_prop_ro("name", [](const Step& self) { return to_python(self.name()); })
      .def_prop_ro("kernels", [](const Step& self) {
        nb::list kernels;
        for (const Kernel& kernel : self.kernels()) kernels.append(nb::cast(kernel));
        return kernels;
      });
}

Launches& launches_of(const OpenLaunches& open) {
  if (open.launches == nullptr)
    throw InputError("the step's function has returned, so what it was handed is of no more use");
  return *open.launches;
}

std::string name_of_kernel(nb::handle kernel) {
  return nb::isinstance<Kernel>(kernel) ? nb::cast<const Kernel&>(kernel).name()
                                        : read_text(kernel, "kernel");
}

PyObject* note_launch(PyObject* self, PyObject* const* given, Py_ssize_t count,
                      PyObject* keywords) noexcept try {
  const auto& open = instance<OpenLaunches>(self);
  Launches& launches = launches_of(open);
  if (count == 0) throw InputError("a step's launch needs a kernel, a range and the arguments");
  const std::string name = name_of_kernel(given[0]);
  const Callee& callee = open.run->callee().kernel(name);
  Objects values(given + 1, count - 1);
  Launch shape = take_shape(values);
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
    PyObject* keyword = PyTuple_GET_ITEM(keywords, i);
    if (take_shape_keyword(keyword, given[count + i], shape)) continue;
    throw InputError("there is no option `" + read_text(keyword, "keyword") +
                     "`: a step's launch takes `shared` and `cluster`, and has the step's stream");
  }
  const Call call(callee.signature->name, callee.places, values, open.run->arrays());
  open.run->check_writes(call);
  run_released([&] { launches.launch_with(name, shape, call.arguments()); });
  Py_RETURN_NONE;
} catch (...) {
  set_python_error();
  return nullptr;
}

void bind_launches(nb::module_& module) {
  static PyMethodDef methods[] = {
      {"launch", as_method(note_launch), METH_FASTCALL | METH_KEYWORDS,
       "launch($self, kernel, range, /, *args, shared=0, cluster=None)\n--\n\n"
       "Notes a launch of one of the step's kernels, which is given by its name or as itself."},
      {}};
  static PyType_Slot slots[] = {{Py_tp_methods, methods}, {}};
  nb::class_<OpenLaunches>(module, "Launches", nb::type_slots(slots),
                           "What a step's function launches through. It only takes notes.")
      .def_prop_ro("config",
                   [](const OpenLaunches& self) { return to_python(launches_of(self).config()); })
      .def("__getitem__",
           [](const OpenLaunches& self, const std::string& name) -> nb::object {
             const Launches& launches = launches_of(self);
             const auto found = launches.config().find(name);
             if (found == launches.config().end()) return nb::cast(launches[name]);  // It throws.
             return to_python(Values{*found})[name.c_str()];
           })
      .def(
          "workspace",
          [](nb::handle self, nb::handle shape, nb::handle dtype) {
            static const nb::handle make = from_package("views", "_workspace").release();
            return make(self, shape, dtype);
          },
          "shape"_a, "dtype"_a, "Uninitialised device memory for the launches of this call.")
      .def("_reserve",
           [](const OpenLaunches& self, std::size_t count, nb::handle dtype) {
             Launches& launches = launches_of(self);
             const Type type = element_of(dtype.ptr()).type;
             void* address = nullptr;
             run_released([&] { address = launches.workspace(count, type); });
             return reinterpret_cast<std::uintptr_t>(address);
           })
      .def(
          "signature",
          [](const OpenLaunches& self, nb::handle kernel) {
            return to_python(launches_of(self).signature(name_of_kernel(kernel)));
          },
          "kernel"_a);
}

void launch_step(StepCallee& callee, nb::handle body, const nb::tuple& values, nb::handle stream,
                 std::uint64_t unwritten) {
  const std::optional<void*> given = stream_in(stream, *callee.home().device);
  StepRun::attempt(callee, body, items_of(values), given, [&](StepRun& run) {
    run.protect(unwritten);
    ArrayUse& use = run.arrays().use();
    run.launch([&](const StepFunction& step) {
      step.launch_with(run.call().arguments());
      run.arrays().copy_back(use.stream());
    });
    use.after_launch(use.stream());
  });
}

nb::object plan_step(StepCallee& callee, nb::handle body, const nb::tuple& values,
                     nb::handle stream) {
  const std::optional<void*> given = stream_in(stream, *callee.home().device);
  nb::object planned;
  StepRun::attempt(callee, body, items_of(values), given, [&](StepRun& run) {
    std::optional<Owned<StepPlan>> plan;
    run.launch(
        [&](const StepFunction& step) { plan.emplace(step.plan_with(run.call().arguments())); });
    if (!plan) return;
    planned = nb::cast(
        PlannedStep{nb::find(callee), nb::borrow(stream), run.shared_arrays(), std::move(*plan)});
  });
  return planned;
}

nb::object tune_step(StepCallee& callee, nb::handle body, const nb::tuple& values,
                     nb::handle stream, const nb::dict& keywords, nb::handle expected) {
  const std::optional<void*> given = stream_in(stream, *callee.home().device);
  TuneResult result;
  const auto work = [&](StepRun& run) {
    const Device& device = *callee.home().device;
    // On this thread, since a thread's default stream is its own.
    without_gil([&] { Stream(device, run.arrays().use().stream()).synchronize(); });
    Errand errand;
    Keys keys(keywords);
    TuneOptions options = read_tune_options(keys, errand);
    Checks checks(run.call(), items_of(values), device,
                  [&](std::string_view path) { return callee.scalar_at(path); });
    checks.read(keys, expected, options, errand);
    run.tune(errand, [&](const StepFunction& step) {
      result = step.tune_with(options, run.call().arguments());
    });
  };
  StepRun::attempt(callee, body, items_of(values), given, work, true);
  return to_python(result);
}

template <bool timed>
auto launch_planned(const PlannedStep& self, nb::handle stream) {
  const ArrayUse& use = self.arrays->use();
  void* const queue =
      stream.is_none() ? use.stream_now() : read_stream(stream.ptr(), *use.home.device);
  use.before_launch(queue);
  double milliseconds = 0;
  run_released([&] {
    self.arrays->copy_again();
    const StepPlan plan = self.plan->on(queue);
    if constexpr (timed) {
      milliseconds = plan.time();
    } else {
      plan.launch();
    }
    self.arrays->copy_back(queue);
  });
  use.after_launch(queue);
  if constexpr (timed) return milliseconds;
}

void bind_step_plan(nb::module_& module) {
  nb::class_<PlannedStep>(module, "StepPlan", "A step whose configuration and arguments are fixed.")
      .def("launch", launch_planned<false>, nb::kw_only(), "stream"_a = nb::none(),
           "Starts the launches, on the arrays that the plan was made with.")
      .def("time", launch_planned<true>, nb::kw_only(), "stream"_a = nb::none(),
           "Launches, waits, and returns the milliseconds it took.")
      .def_prop_ro("config", [](const PlannedStep& self) { return to_python(self.plan->config()); })
      .def_prop_ro("tuned", [](const PlannedStep& self) { return self.plan->tuned(); })
      .def_prop_ro("is_graph", [](const PlannedStep& self) { return self.plan->is_graph(); })
      .def("__repr__", [](const PlannedStep& self) {
        return "<ktune.StepPlan " + to_string(self.plan->config()) +
               (self.plan->tuned() ? ", tuned>" : ", default>");
      });
}

}  // namespace

void bind_steps(nb::module_& module) {
  bind_step(module);
  bind_launches(module);
  bind_step_plan(module);
  nb::class_<StepCallee>(module, "StepCallee")
      .def("launch", launch_step, "body"_a.none(), "values"_a, "stream"_a.none(), "unwritten"_a = 0)
      .def("__deepcopy__", itself)
      .def("plan", plan_step, "body"_a.none(), "values"_a, "stream"_a.none())
      .def("tune", tune_step, "body"_a.none(), "values"_a, "stream"_a.none(), "options"_a,
           "expected"_a.none())
      .def("function",
           [](const StepCallee& self, nb::handle kernel) {
             const Callee& own = self.kernel(name_of_kernel(kernel));
             return Callee(*own.function, own.kernel);
           })
      .def_prop_ro("device", [](const StepCallee& self) { return *self.home().device; });
}

}  // namespace ktune::python
