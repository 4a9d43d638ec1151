#include "python/native/memory.hpp"

#include <ktune/error.hpp>

#include "python/native/arrays.hpp"
#include "python/native/bindings.hpp"
#include "python/native/transfers.hpp"

namespace ktune::python {
namespace {

using Origin = TypedMemory::Origin;

template <class Make>
std::shared_ptr<const Owned<Memory>> share(const Make& make) {
  return std::make_shared<const Owned<Memory>>(without_gil(make));
}

void allocate_memory(TypedMemory* self, const Device& device, std::size_t count, nb::handle dtype) {
  const Element element = element_of(dtype.ptr());
  const auto whole = share([&] { return Memory(device, count, element.type.size); });
  const std::size_t bytes = (*whole)->size();
  new (self) TypedMemory{whole, (*whole)->native(), bytes, 0, bytes, element};
}

void refer_to_address(TypedMemory* self, const Device* device, std::uintptr_t address,
                      std::size_t count, nb::handle dtype, bool is_workspace) {
  const Element element = element_of(dtype.ptr());
  const std::size_t bytes = count * element.type.size;
  void* const start = reinterpret_cast<void*>(address);
  const auto whole =
      device == nullptr ? nullptr : share([&] { return Memory::adopt(*device, start, bytes); });
  new (self) TypedMemory{whole,
                         start,
                         bytes,
                         0,
                         bytes,
                         element,
                         is_workspace ? Origin::workspace : Origin::application};
}

void take_part(TypedMemory* self, const TypedMemory& parent, std::size_t offset, std::size_t count,
               nb::handle dtype) {
  const Element element = element_of(dtype.ptr());
  const std::size_t bytes = count * element.type.size;
  if (offset > parent.bytes || bytes > parent.bytes - offset)
    throw InputError("a slice cannot reach past the end of its buffer");
  // An empty one needs no handle of its own.
  new (self) TypedMemory{
      parent.whole, parent.start, parent.whole_bytes, bytes == 0 ? 0 : parent.offset + offset,
      bytes,        element,      parent.origin};
}

std::uintptr_t native_of(const TypedMemory& self) {
  if (self.whole && self.offset != 0) return reinterpret_cast<std::uintptr_t>(self.own().native());
  return reinterpret_cast<std::uintptr_t>(self.start) + self.offset;
}

struct PinnedBytes {
  Owned<Pinned<std::byte>> bytes;
};

}  // namespace

Memory& TypedMemory::own() const {
  if (!whole) throw InputError("a view has no device; Buffer.adopt() gives an address one");
  if (bytes == whole_bytes) return **whole;
  if (!part) {
    auto made = share([&] { return (*whole)->part(offset, bytes); });
    // Another thread may have been quicker, and be using its own.
    if (!part) part = std::move(made);
  }
  return **part;
}

void bind_memory(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<TypedMemory>(module, "Memory")
      .def("__init__", take_part)
      .def("__init__", allocate_memory)
      .def("__init__", refer_to_address, "device"_a.none(), "address"_a, "count"_a, "dtype"_a,
           "is_workspace"_a)
      .def("_copy", copy_memory)
      .def("_transfer", transfer_memory, "array"_a, "to_host"_a, "stream"_a.none())
      .def("_copy_from", copy_on_device)
      .def_prop_ro("_device",
                   [](const TypedMemory& self) {
                     return self.whole ? nb::cast(Device((*self.whole)->device())) : nb::none();
                   })
      .def_prop_ro("nbytes", [](const TypedMemory& self) { return self.bytes; })
      .def_prop_ro("native", native_of);

  nb::class_<PinnedBytes>(module, "PinnedBytes")
      .def("__init__",
           [](PinnedBytes* self, const Device& device, std::size_t count) {
             new (self)
                 PinnedBytes{Owned(without_gil([&] { return Pinned<std::byte>(device, count); }))};
           })
      .def_prop_ro("address", [](const PinnedBytes& self) {
        return reinterpret_cast<std::uintptr_t>(self.bytes->data());
      });
}

}  // namespace ktune::python
