// Device, Stream and Event.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "python/native/arrays.hpp"
#include "python/native/bindings.hpp"
#include "python/native/field.hpp"
#include "python/native/options.hpp"
#include "python/native/results.hpp"

namespace ktune::python {
namespace {

using namespace nb::literals;

std::uintptr_t as_integer(void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }
void* as_handle(std::uintptr_t integer) { return reinterpret_cast<void*>(integer); }

Device select_device(const std::string& selection, const std::optional<std::string>& precision) {
  return without_gil([&] {
    return precision ? Device::select(selection, parse_precision(*precision))
                     : Device::select(selection);
  });
}

nb::list all_devices() {
  nb::list devices;
  for (const Device& device : without_gil(Device::all)) devices.append(nb::cast(device));
  return devices;
}

Device adopt_device(const std::string& backend, std::uintptr_t context, std::uintptr_t device,
                    std::uintptr_t stream) {
  const Native native{as_handle(context), as_handle(device), as_handle(stream)};
  return without_gil([&] { return Device::adopt(backend, native); });
}

void set_cache_config(const Device& device, nb::object name) {
  const auto config = static_cast<CacheConfig>(
      Field{std::move(name), "config"}.among({"none", "shared", "l1", "equal"}));
  without_gil([&] { device.set_cache_config(config); });
}

nb::object handles_of(const Device& device) {
  const Native native = without_gil([&] { return device.native(); });
  return from_package("results", "Native")(as_integer(native.context), as_integer(native.device),
                                           as_integer(native.stream));
}

void make_stream(Owned<Stream>* self, nb::handle where, nb::handle native) {
  const Device device = read_device(where);
  const std::optional<void*> handle = stream_in(native, device);
  new (self) Owned(without_gil([&] { return handle ? Stream(device, *handle) : Stream(device); }));
}

void make_event(Owned<Event>* self, nb::handle where) {
  const Stream stream = nb::isinstance<Owned<Stream>>(where)
                            ? *nb::cast<const Owned<Stream>&>(where)
                            : Stream(read_device(where), nullptr);
  new (self) Owned(without_gil([&] { return Event(stream); }));
}

void bind_streams(nb::module_& module) {
  nb::class_<Owned<Event>>(module, "Event",
                           "The moment at which a stream finishes the work that it has so far.")
      .def("__init__", make_event, "stream"_a)
      .def("done",
           [](const Owned<Event>& self) { return without_gil([&] { return self->done(); }); })
      .def("synchronize",
           [](const Owned<Event>& self) { without_gil([&] { self->synchronize(); }); })
      .def(
          "milliseconds_since",
          [](const Owned<Event>& self, const Owned<Event>& start) {
            return without_gil([&] { return self->milliseconds_since(*start); });
          },
          "start"_a, "Waits for both, and gives the time between them by the device's clock.")
      .def_prop_ro("native", [](const Owned<Event>& self) { return as_integer(self->native()); });

  nb::class_<Owned<Stream>>(module, "Stream", "A queue whose launches run in order.")
      .def("__init__", make_stream, "device"_a, "native"_a = nb::none(), nb::keep_alive<1, 3>(),
           "Creates a stream, or refers to another library's.")
      .def_prop_ro("device", [](const Owned<Stream>& self) { return Device(self->device()); })
      .def_prop_ro("native", [](const Owned<Stream>& self) { return as_integer(self->native()); })
      .def("synchronize",
           [](const Owned<Stream>& self) { without_gil([&] { self->synchronize(); }); })
      .def(
          "wait",
          [](const Owned<Stream>& self, const Owned<Event>& event) {
            without_gil([&] { self->wait(*event); });
          },
          "event"_a, "Makes the stream's later work wait for the event.");
}

}  // namespace

Device read_device(nb::handle value) {
  if (nb::isinstance<Device>(value)) return nb::cast<Device>(value);
  if (nb::hasattr(value, "int_ptr"))
    return nb::cast<Device>(from_package("_opencl", "device_of")(value));
  return select_device(value.is_none() ? "" : read_text(nb::getattr(value, "id", value), "device"),
                       std::nullopt);
}

void bind_devices(nb::module_& module) {
  nb::class_<Device>(module, "Device", "A GPU or CPU that runs kernels.")
      .def_static("select", select_device, "selection"_a = "", "precision"_a = nb::none(),
                  "By a selection such as `cuda:0` or `gpu,host`, or else by KTUNE_DEVICE.")
      .def_static("all", all_devices, "Every device of every back end, opened in this process.")
      .def_static("adopt", adopt_device, "backend"_a, nb::kw_only(), "context"_a = 0,
                  "device"_a = 0, "stream"_a = 0, "The device behind the application's handles.")
      .def_prop_ro("info", [](const Device& self) { return to_python(self.info()); })
      .def_prop_ro("id", [](const Device& self) { return to_python(self.id()); })
      .def_prop_ro("name", [](const Device& self) { return to_python(self.name()); })
      .def_prop_ro("target", [](const Device& self) { return to_python(self.target()); })
      .def_prop_ro("native", handles_of)
      .def(
          "synchronize", [](const Device& self) { without_gil([&] { self.synchronize(); }); },
          "Waits for all launches, and raises DeviceError if one faulted.")
      .def("free_bytes",
           [](const Device& self) { return without_gil([&] { return self.free_bytes(); }); })
      .def(
          "set_blocking",
          [](const Device& self, bool blocking) {
            without_gil([&] { self.set_blocking(blocking); });
          },
          "blocking"_a, "Whether waits put the thread to sleep, rather than spin.")
      .def("set_cache_config", set_cache_config, "config"_a)
      .def("release", [](const Device& self) { without_gil([&] { self.release(); }); })
      .def(
          "__eq__", [](const Device& self, const Device& other) { return self == other; },
          nb::is_operator())
      .def("__hash__", [](const Device& self) { return nb::hash(to_python(self.id())); })
      .def("__repr__",
           [](const Device& self) {
             return to_python("<ktune.Device " + self.id() + ", " + self.name() + '>');
           })
      .def("_repr_html_",
           [](const Device& self) { return to_python(self.info()).attr("_repr_html_")(); });
  module.def("read_device", read_device);
  bind_streams(module);
}

}  // namespace ktune::python
