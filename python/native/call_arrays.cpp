// The part of Call that tells which arrays it was given.

#include "python/native/call.hpp"
#include "python/native/results.hpp"

namespace ktune::python {

template <class Visit>
void Call::for_each_array(const Visit& visit) const {
  for (const Slot& slot : slots_) {
    if (slot.has_array()) visit(slot);
  }
  for (const Slot& slot : field_slots_) {
    if (slot.has_array()) visit(slot);
  }
}

nb::list Call::arrays() const {
  const nb::object make = from_package("_references", "Given");
  nb::list all;
  for_each_array([&](const Slot& slot) {
    const Place& place = *slot.place;
    const Slot* top = &slot;
    while (top->parent != nullptr) top = top->parent;
    // This is what the library calls those arguments of a step's function that have no names.
    const bool is_numbered = top->place->kind == Place::Kind::anything && top->place->name.empty();
    const std::string number = is_numbered ? '#' + std::to_string(top->index + 1) : "";
    all.append(make(to_python(number + path_of(slot)), nb::handle(slot.value),
                    reinterpret_cast<std::uintptr_t>(slot.argument->data), slot.argument->bytes,
                    to_python(scalar_names.at(static_cast<std::size_t>(place.type.scalar))),
                    place.kind == Place::Kind::anything || place.is_written_at(slot.offset)));
  });
  return all;
}

std::vector<const void*> Call::written() const {
  std::vector<const void*> starts;
  for_each_array([&](const Slot& slot) {
    if (slot.place->is_written_at(slot.offset)) starts.push_back(slot.argument->data);
  });
  return starts;
}

std::optional<std::string> Call::only_among(const void* address, std::uint64_t indices) const {
  const Slot* found = nullptr;
  bool is_in_another = false;
  for_each_array([&](const Slot& slot) {
    const auto start = reinterpret_cast<std::uintptr_t>(slot.argument->data);
    if (reinterpret_cast<std::uintptr_t>(address) - start >= slot.argument->bytes) return;
    if (slot.index < 64 && (indices >> slot.index & 1) != 0) {
      found = &slot;
    } else {
      is_in_another = true;
    }
  });
  if (found == nullptr || is_in_another) return std::nullopt;
  return path_of(*found);
}

}  // namespace ktune::python
