#include "python/native/copies.hpp"

#include <algorithm>
#include <functional>

namespace ktune::python {

const HostArray& Copies::Group::strictest() const {
  return *std::ranges::max_element(arrays, {}, &HostArray::alignment);
}

std::optional<std::pair<const Argument*, const Argument*>> Copies::plan(
    std::span<HostArray> arrays, bool (*is_unfit)(const HostArray&), bool has_addresses) {
  groups_.clear();
  // An empty array overlaps nothing.
  std::ranges::sort(arrays, {}, [](const HostArray& array) {
    return std::pair(array.bytes.empty(), array.address());
  });
  for (std::size_t first = 0, end = 0; first < arrays.size(); first = end) {
    const std::uintptr_t start = arrays[first].address();
    std::size_t size = arrays[first].bytes.size();
    for (end = first + 1;
         end < arrays.size() && !arrays[end].bytes.empty() && arrays[end].address() < start + size;
         ++end)
      size = std::max(size, arrays[end].address() - start + arrays[end].bytes.size());
    Group group{arrays.subspan(first, end - first), size};
    if (std::ranges::none_of(group.arrays, is_unfit)) continue;

    const HostArray& anchor = group.strictest();
    const auto misfit = std::ranges::find_if(group.arrays, [&](const HostArray& array) {
      const std::uintptr_t distance = array.address() - anchor.address();
      return (has_addresses ? distance % array.alignment : distance) != 0;
    });
    if (misfit == group.arrays.end()) {
      groups_.push_back(std::move(group));
    } else if (std::ranges::any_of(group.arrays, &HostArray::written)) {
      return std::minmax(anchor.argument, misfit->argument, std::less());
    } else {
      for (const HostArray& array : group.arrays)
        groups_.push_back({{&array, 1}, array.bytes.size()});
    }
  }
  return std::nullopt;
}

void Copies::make(const Device& device) {
  for (Group& group : groups_) {
    const HostArray& anchor = group.strictest();
    const std::size_t offset = group.offset_of(anchor);
    const bool may_shift = group.size != 0 && (offset != 0 || anchor.alignment > full_alignment);
    Memory& memory = group.memory.emplace(device, group.size + (may_shift ? anchor.alignment : 0));
    if (may_shift)
      group.shift =
          -(reinterpret_cast<std::uintptr_t>(memory.native()) + offset) % anchor.alignment;
    memory.write({group.arrays.front().bytes.data(), group.size}, group.shift);
    for (const HostArray& array : group.arrays) {
      Argument& argument = *array.argument;
      argument = Argument(memory, argument.type);
      argument.data =
          static_cast<std::byte*>(memory.native()) + group.shift + group.offset_of(array);
      argument.bytes = array.bytes.size();
    }
  }
}

void Copies::copy_back() const {
  for (const Group& group : groups_) {
    if (!group.memory) continue;
    const Memory& memory = *group.memory;
    for (const HostArray& array : group.arrays) {
      if (array.written) memory.read(array.bytes, group.shift + group.offset_of(array));
    }
  }
}

}  // namespace ktune::python
