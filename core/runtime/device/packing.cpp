#include "core/runtime/device/packing.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

namespace ktune::detail {

void ArgumentPacker::write_field(std::byte* structure, const ArgumentPlace& place,
                                 const Argument& argument) {
  const bool is_value = argument.kind == Parameter::Kind::value;
  const std::size_t size =
      std::min<std::size_t>(place.size, is_value ? argument.type.size : sizeof(void*));
  if (size != 0)
    std::memcpy(structure + place.offset,
                is_value ? argument.data : static_cast<const void*>(&argument.data), size);
}

std::byte* ArgumentPacker::take_room(std::size_t parameter, std::size_t size) {
  pointers_[parameter] = free_;
  sizes_[parameter] = size;
  return std::exchange(free_, free_ + aligned(size));
}

std::byte* ArgumentPacker::changeable(std::size_t parameter) {
  const auto* given = static_cast<const std::byte*>(pointers_[parameter]);
  if (!std::less()(given, start_) && std::less()(given, free_)) return start_ + (given - start_);
  return static_cast<std::byte*>(
      std::memcpy(take_room(parameter, sizes_[parameter]), given, sizes_[parameter]));
}

void ArgumentPacker::set(std::size_t index, const ArgumentPlace& place, const Argument& argument) {
  if (place.holder < 0) return set_parameter(index, argument);
  write_field(changeable(place.holder), place, argument);
}

void ArgumentPacker::set_descriptor(std::size_t index, const ArgumentPlace& place,
                                    Descriptors& descriptors, const DescriptorShape& shape,
                                    const void* address, void* stream) {
  descriptors.write(
      shape, const_cast<void*>(address), stream,
      place.holder < 0 ? take_room(index, place.size) : changeable(place.holder) + place.offset);
}

}  // namespace ktune::detail
