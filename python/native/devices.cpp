// Device, Stream and the memory behind Buffer.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "python/native/arrays.hpp"
#include "python/native/bindings.hpp"
#include "python/native/field.hpp"
#include "python/native/results.hpp"
#include "python/native/transfers.hpp"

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

void bind_memory(nb::module_& module) {
  nb::class_<TypedMemory>(module, "Memory")
      .def("__init__",
           [](TypedMemory* self, const Device& device, std::size_t count, nb::handle dtype) {
             const Element element = element_of(dtype.ptr());
             new (self) TypedMemory{
                 Owned(without_gil([&] { return Memory(device, count, element.type.size); })),
                 element};
           })
      .def("_copy", copy_memory)
      .def("_read_into", read_memory)
      .def_prop_ro("device", [](const TypedMemory& self) { return Device(self.memory->device()); })
      .def_prop_ro("nbytes", [](const TypedMemory& self) { return self.memory->size(); })
      .def_prop_ro("native",
                   [](const TypedMemory& self) { return as_integer(self.memory->native()); });
}

}  // namespace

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

  nb::class_<Owned<Stream>>(module, "Stream", "A queue whose launches run in order.")
      .def(
          "__init__",
          [](Owned<Stream>* self, const Device& device) {
            new (self) Owned(without_gil([&] { return Stream(device); }));
          },
          "device"_a)
      .def_prop_ro("device", [](const Owned<Stream>& self) { return Device(self->device()); })
      .def_prop_ro("native", [](const Owned<Stream>& self) { return as_integer(self->native()); })
      .def("synchronize",
           [](const Owned<Stream>& self) { without_gil([&] { self->synchronize(); }); });

  bind_memory(module);
}

}  // namespace ktune::python
