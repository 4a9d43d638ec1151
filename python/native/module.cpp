// The module, with Kernel and Session.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <ktune/results.hpp>

#include "python/native/bindings.hpp"
#include "python/native/callee.hpp"
#include "python/native/options.hpp"
#include "python/native/results.hpp"
#include "python/native/step_callee.hpp"

namespace ktune::python {
namespace {

using namespace nb::literals;
using OwnedSession = Owned<Session>;

/// Those that have had a function, and so may have had a fault. It lives for ever.
nb::handle devices_used;

Kernel kernel_from_file(nb::handle path, const std::string& name, const nb::kwargs& keywords) {
  if (!keywords.empty())
    throw InputError(
        "from_file takes its options from a manifest. To give them here, use from_files");
  const std::filesystem::path file = read_path(path, "path");
  return without_gil([&] { return Kernel::from_file(file, name); });
}

/// An array that `args` gives as `expect` stays in Python, with the kernel and those made from it.
nb::object expected_by(nb::handle kernel) { return nb::getattr(kernel, "_expected", nb::none()); }

template <class Make>
nb::object make_kernel(nb::handle expected, const Make& make) {
  nb::object kernel = nb::cast(without_gil(make));
  if (!expected.is_none()) kernel.attr("_expected") = expected;
  return kernel;
}

nb::object take_expected(const nb::kwargs& keywords) {
  if (!keywords.contains("args")) return nb::none();
  return from_package("_references", "take_expected")(keywords, "args");
}

nb::object kernel_from_files(nb::handle paths, const std::string& entry,
                             const nb::kwargs& keywords) {
  const std::vector<std::filesystem::path> files = read_paths(paths, "paths");
  const nb::object expected = take_expected(keywords);
  const KernelOptions options = read_kernel_options(keywords);
  return make_kernel(expected, [&] { return Kernel::from_files(files, entry, options); });
}

nb::object kernel_from_source(nb::handle text, const std::string& entry,
                              const nb::kwargs& keywords) {
  const std::string source = read_text(text, "text");
  const nb::object expected = take_expected(keywords);
  const KernelOptions options = read_kernel_options(keywords);
  return make_kernel(expected, [&] { return Kernel::from_source(source, entry, options); });
}

void bind_kernel(nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel", nb::dynamic_attr(),
                     "One kernel's source and options. It never changes.")
      .def_static("from_file", kernel_from_file, "path"_a, "name"_a, "options"_a,
                  "A kernel in a file or folder, with what the nearest ktune.toml says of it.")
      .def_static("from_files", kernel_from_files, "paths"_a, "entry"_a, "options"_a,
                  "A kernel in these files joined in order. The options are a manifest's keys.")
      .def_static("from_source", kernel_from_source, "text"_a, "entry"_a, "options"_a,
                  "A kernel in a string. The options are a manifest's keys.")
      .def(
          "with_macros",
          [](const Kernel& self, const nb::kwargs& keywords) {
            const Values macros = read_values(keywords, "macros");
            return make_kernel(expected_by(nb::find(self)), [&] { return self.with(macros); });
          },
          "The same kernel with values of its variants, or further definitions.")
      .def(
          "with_precision",
          [](const Kernel& self, const std::string& precision) {
            return make_kernel(expected_by(nb::find(self)),
                               [&] { return self.with(parse_precision(precision)); });
          },
          "precision"_a, "The same kernel, written in double, in another precision.")
      .def("__deepcopy__", itself)
      .def_prop_ro("name", [](const Kernel& self) { return to_python(self.name()); })
      .def_prop_ro("entry", [](const Kernel& self) { return to_python(self.entry()); })
      .def_prop_ro("file", [](const Kernel& self) { return to_python(self.file()); })
      .def_prop_ro("variant", [](const Kernel& self) { return to_python(self.variant()); })
      .def("__repr__", [](const Kernel& self) {
        return to_python("<ktune.Kernel " + self.name() + " in " + self.file() + '>');
      });
}

Device device_to_use(nb::handle where) {
  Device device = read_device(where);
  devices_used[to_python(device.id())] = nb::cast(Device(device));
  return device;
}

Callee get_function(const OwnedSession& session, const Kernel& kernel, nb::handle where) {
  const Device device = device_to_use(where);
  Callee callee(without_gil([&] { return session->get(kernel, device); }), kernel);
  callee.expected = expected_by(nb::find(kernel));
  return callee;
}

nb::object get_signature(const OwnedSession& session, const Kernel& kernel, nb::handle where) {
  const Device device = read_device(where);
  return to_python(without_gil([&] { return session->signature(kernel, device); }));
}

nb::object get_step(const OwnedSession& session, nb::handle_t<Step> step, nb::handle where) {
  const Device device = device_to_use(where);
  const auto& native = nb::cast<const Step&>(step);
  StepCallee callee(without_gil([&] { return session->get(native, device); }), native,
                    nb::cast<std::vector<std::string>>(step.attr("_names")),
                    step.attr("_body").is_none());
  return from_package("steps", "StepFunction")(nb::cast(std::move(callee)), step);
}

template <class What>
void build_one(const OwnedSession& session, const What& what, const std::string& target) {
  Errand().run([&] { session->build(what, target); });
}

nb::object build_paths(const OwnedSession& session, nb::handle paths, const nb::kwargs& keywords) {
  if (nb::isinstance<Kernel>(paths))
    throw InputError("a Kernel is built for one target: build(kernel, \"cuda:sm_90\")");
  Errand errand;
  const Order<BuildOptions> order = read_build_order(paths, keywords, errand);
  BuildReport report;
  errand.run([&] { report = build(*session, order.project, order.destinations, order.options); });
  return to_python(report);
}

nb::object tune_paths(const OwnedSession& session, nb::handle paths, const nb::kwargs& keywords) {
  Errand errand;
  const Order<TuneOptions> order = read_tune_order(paths, keywords, errand);
  TuneReport report;
  errand.run([&] { report = tune(*session, order.project, order.destinations, order.options); });
  return to_python(report);
}

nb::object export_bundle(const OwnedSession& session, nb::handle file, const nb::kwargs& keywords) {
  const std::filesystem::path path = read_path(file, "file");
  const ExportOptions options = read_export_options(keywords);
  return to_python(without_gil([&] { return export_cache(*session, path, options); }));
}

nb::object import_bundle(const OwnedSession& session, nb::handle file) {
  const std::filesystem::path path = read_path(file, "file");
  return to_python(without_gil([&] { return import_cache(*session, path); }));
}

/// A method that takes nothing and returns a plain value.
template <auto method>
nb::object ask_session(const OwnedSession& session) {
  return to_python(without_gil([&] { return (*session.*method)(); }));
}

void bind_session(nb::module_& module) {
  nb::class_<OwnedSession>(module, "Session", "A cache, its workers, and its functions.")
      .def("__init__",
           [](OwnedSession* self, const nb::kwargs& keywords) {
             const SessionOptions options = read_session_options(keywords);
             new (self) OwnedSession(without_gil([&] { return Session(options); }));
           })
      .def("get", get_function, "kernel"_a, "device"_a = nb::none(),
           "The kernel, ready to launch: from memory, a bundle, the cache or else the compiler.")
      .def("get", get_step, "step"_a, "device"_a = nb::none(), "The same for a step.")
      .def("signature", get_signature, "kernel"_a, "device"_a = nb::none(),
           "The signature that its function would have. Nothing is loaded on the device.")
      .def("build", build_one<Kernel>, "kernel"_a, "target"_a, "Stores a kernel for a target.")
      .def("build", build_one<Step>, "kernel"_a, "target"_a, "The same for a step.")
      .def("build", build_paths, "paths"_a, "options"_a, "Does what `ktune build` does.")
      .def("tune", tune_paths, "paths"_a, "options"_a, "Does what `ktune tune` does.")
      .def(
          "kernel",
          [](const OwnedSession& self, const std::string& name) {
            return without_gil([&] { return self->kernel(name); });
          },
          "name"_a, "A kernel that was built into a bundle or the cache.")
      .def(
          "step",
          [](const OwnedSession& self, const std::string& name) {
            return from_package("steps", "Step").attr("_from")(without_gil([&] {
              return self->step(name);
            }));
          },
          "name"_a, "The same for a manifest's step.")
      .def("export_cache", export_bundle, "file"_a, "options"_a, "Writes a bundle.")
      .def("import_cache", import_bundle, "file"_a, "Merges a bundle into the cache.")
      .def("survey", ask_session<&Session::survey>, "The devices and plugins.")
      .def("records", ask_session<&Session::records>, "The stored winners.")
      .def("stats", ask_session<&Session::stats>, "How many binaries were compiled and found.");
  module.def("default_session",
             [] { return OwnedSession(without_gil([] { return Jit::session(); })); });
}

nb::list write_result_files(nb::handle results, nb::handle file) {
  const std::vector<TuneResult> all = read_tune_results(results);
  const std::filesystem::path path = read_path(file, "file");
  nb::list written;
  for (const std::filesystem::path& each : without_gil([&] { return write_results(all, path); })) {
    const nb::object name =
        nb::module_::import_("os").attr("fsdecode")(nb::bytes(each.c_str(), each.native().size()));
    written.append(nb::module_::import_("pathlib").attr("Path")(name));
  }
  return written;
}

void bind_module(nb::module_& module) {
  // What a notebook or a daemon thread still holds at exit is no leak.
  nb::set_leak_warnings(false);
  start_runtime();
  find_shape_types();
  bind_devices(module);
  bind_memory(module);
  bind_marks(module);
  bind_kernel(module);
  bind_functions(module);
  bind_steps(module);
  bind_operators(module);
  bind_autograd_gate(module);
  bind_session(module);
  module.def("write_results", write_result_files, "results"_a, "file"_a,
             "Writes every trial as .csv, .json (T4) or .html, and returns the paths written.");
  devices_used = nb::dict().release();
  module.attr("devices_used") = devices_used;
  module.attr("version") = KTUNE_VERSION;
}

}  // namespace
}  // namespace ktune::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares it.
NB_MODULE(_native, module) { ktune::python::bind_module(module); }
