#include "c/host_arrays.hpp"

#include <algorithm>

#include "c/handle.hpp"

namespace ktune::c {

void HostArrays::add(const Section& section, const Wanted& wanted, std::size_t index,
                     Argument& argument) {
  argument.kind = Parameter::Kind::buffer;
  argument.bytes = section.bytes();
  if (section.bytes() == 0) return;
  Array array{section, &argument, index, wanted.alignment, wanted.may_write};
  if (callee_.space == Callee::Space::host) {
    array.is_constant = array.may_write && is_constant(section.first());
  } else {
    // Within OpenACC's host_data or OpenMP's use_device_addr, an array has its device's address.
    const Reach reach = reach_of(section.first(), array.may_write);
    array.is_on_device = reach == Reach::none;
    array.is_constant = reach == Reach::reads;
  }
  if (array.is_on_device && callee_.space == Callee::Space::handles)
    throw Misuse("is not in the host's memory, and " + callee_.device->id() + " has no addresses");
  if (array.is_on_device && section.has_gaps())
    throw Misuse("is on the device, so it must be contiguous");
  argument.data = array.packed = section.first();
  arrays_.push_back(array);
}

std::byte* HostArrays::gather(const Section& section, std::size_t alignment) {
  auto* packed = static_cast<std::byte*>(
      arrays_.get_allocator().resource()->allocate(section.bytes(), alignment));
  section.gather(packed);
  return packed;
}

void HostArrays::pack(Array& array) {
  bool is_shared = false;
  std::size_t alignment = 1;
  for (const Array& other : arrays_) {
    const bool is_twin = other.section.is_same_as(array.section);
    if (is_twin && other.packed != other.section.first()) array.packed = other.packed;
    if (is_twin) alignment = std::max(alignment, other.alignment);
    is_shared = is_shared || (!is_twin && other.may_write && other.section.meets(array.section));
  }
  if (array.packed == array.section.first()) array.packed = gather(array.section, alignment);
  if (is_shared && array.may_write) array.before = gather(array.section, 1);
  array.argument->data = array.packed;
}

void HostArrays::copy_together(std::span<Array> group, std::size_t bytes) {
  const std::uintptr_t start = group.front().start();
  const Array& strictest = *std::ranges::max_element(group, {}, &Array::alignment);
  const std::size_t shift = callee_.space == Callee::Space::handles
                                ? 0
                                : (start - strictest.start()) % strictest.alignment;
  Memory& whole = copies_.emplace_front(*callee_.device, shift + bytes);
  whole.write({group.front().packed, bytes}, shift);
  for (Array& array : group) {
    const std::size_t offset = shift + (array.start() - start);
    try {
      array.copy =
          offset == 0 ? &whole : &copies_.emplace_front(whole.part(offset, array.section.bytes()));
    } catch (const InputError& error) {
      throw Misuse(callee_.label(array.index) + " overlaps argument " +
                   std::to_string(group.front().index + 1) + ", but " + error.what());
    }
    array.argument->data = array.copy->native();
    array.argument->owner = callee_.device;
  }
}

void HostArrays::place() {
  for (Array& array : arrays_) {
    if (array.section.has_gaps()) pack(array);
  }
  std::ranges::sort(arrays_, {}, &Array::start);
  const auto needs_copy = [&](const Array& array) {
    if (callee_.space != Callee::Space::host) return !array.is_on_device;
    return array.is_constant || array.start() % array.alignment != 0;
  };
  for (auto first = arrays_.begin(), end = first; first != arrays_.end(); first = end) {
    std::size_t bytes = 0;
    for (; end != arrays_.end() && (end == first || end->start() < first->start() + bytes); ++end)
      bytes = std::max(bytes, end->start() - first->start() + end->section.bytes());
    const std::span<Array> group(first, end);
    if (std::ranges::none_of(group, needs_copy)) continue;
    if (std::ranges::any_of(group, &Array::may_write)) {
      copy_together(group, bytes);
      continue;
    }
    // Where nothing is written, no kernel can tell that they overlap.
    for (Array& array : group) copy_together({&array, 1}, array.section.bytes());
  }
}

void HostArrays::finish(void* stream) const {
  if (arrays_.empty()) return;
  if (callee_.space != Callee::Space::host) Stream(*callee_.device, stream).synchronize();
  for (const Array& array : arrays_) {
    if (array.may_write && !array.is_constant && array.copy != nullptr)
      array.copy->read({array.packed, array.section.bytes()});
  }
  for (const Array& array : arrays_) {
    if (array.may_write && !array.is_constant && array.section.has_gaps())
      array.section.scatter(array.packed, array.before);
  }
}

}  // namespace ktune::c
