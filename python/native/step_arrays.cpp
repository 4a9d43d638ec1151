#include "python/native/step_arrays.hpp"

#include <algorithm>

namespace ktune::python {
namespace {

std::uintptr_t start_of(std::span<std::byte> bytes) {
  return reinterpret_cast<std::uintptr_t>(bytes.data());
}

bool contains(std::span<std::byte> outer, std::span<std::byte> inner) {
  return start_of(outer) <= start_of(inner) &&
         start_of(inner) + inner.size() <= start_of(outer) + outer.size();
}

}  // namespace

StepArrays::Copy* StepArrays::overlapping(std::span<std::byte> bytes) {
  const auto found = std::ranges::find_if(made_, [&](const Copy& copy) {
    return start_of(copy.host) < start_of(bytes) + bytes.size() &&
           start_of(bytes) < start_of(copy.host) + copy.host.size();
  });
  return found == made_.end() || bytes.empty() ? nullptr : &*found;
}

void StepArrays::add(std::span<HostArray> arrays) {
  if (!copies_) return;
  std::ranges::sort(arrays, {}, &HostArray::address);
  for (std::size_t first = 0, end = 0; first < arrays.size(); first = end) {
    const std::uintptr_t start = arrays[first].address();
    std::size_t size = arrays[first].bytes.size();
    for (end = first + 1; end < arrays.size() && arrays[end].address() < start + size; ++end)
      size = std::max(size, arrays[end].address() - start + arrays[end].bytes.size());
    const std::span host(arrays[first].bytes.data(), size);
    if (size != 0 && overlapping(host) == nullptr) made_.push_back({host});
  }
}

void StepArrays::place(const HostArray& array) {
  Argument& argument = *array.argument;
  if (!copies_) {
    is_less_aligned_ = is_less_aligned_ ||
                       array.address() % std::max(array.alignment, Copies::full_alignment) != 0;
  } else if (array.bytes.empty()) {
    argument.data = nullptr;
    argument.owner = use_.home.device;
  } else {
    Copy* const copy = overlapping(array.bytes);
    if (copy == nullptr || !contains(copy->host, array.bytes)) {
      throw Unsuitable{
          "a host array that overlaps part of an earlier one; make the whole array an argument of "
          "the step"};
    }
    if (!copy->memory) {
      copy->memory = std::make_unique<Owned<Memory>>(without_gil([&] {
        Memory memory(*use_.home.device, copy->host.size());
        memory.write(copy->host);
        return memory;
      }));
    }
    argument.data = use_.part((*copy->memory)->native(), copy->host.size(),
                              array.address() - start_of(copy->host), array.bytes.size());
    argument.owner = use_.home.device;
    const auto covers = [&](std::span<std::byte> known) { return contains(known, array.bytes); };
    if (array.written && std::ranges::none_of(copy->written, covers))
      copy->written.push_back(array.bytes);
  }
  if (has_addresses(use_.home.space)) require_alignment(argument.data, array.alignment);
}

void StepArrays::copy_again() const {
  for (const Copy& copy : made_) {
    if (copy.memory) (*copy.memory)->write(copy.host);
  }
}

void StepArrays::copy_back(void* stream) const {
  if (std::ranges::all_of(made_, [](const Copy& copy) { return copy.written.empty(); })) return;
  Stream(*use_.home.device, stream).synchronize();
  for (const Copy& copy : made_) {
    for (const std::span<std::byte> bytes : copy.written)
      (*copy.memory)->read(bytes, start_of(bytes) - start_of(copy.host));
  }
}

}  // namespace ktune::python
