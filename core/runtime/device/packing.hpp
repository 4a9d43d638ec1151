#pragma once

#include <cstddef>
#include <ktune/argument.hpp>
#include <span>

#include "core/runtime/device/descriptors.hpp"
#include "core/work/arguments/flat_parameters.hpp"

namespace ktune::detail {

/// Puts arguments into the two arrays of a ktune_launch, for launches and trials alike. It refers
/// to the arguments, and copies a structure only in order to change a field. It allocates nothing.
class ArgumentPacker {
 public:
  static constexpr std::size_t alignment = 128;

  /// The room that it may need for these parameters.
  template <class Item, class Owner>
  static std::size_t room_for(const std::vector<Item>& parameters, ArgumentPlace Owner::* place) {
    std::size_t room = alignment;
    for (const Item& each : parameters)
      room += (each.*place).holder < 0 ? aligned((each.*place).size) : 0;
    return room;
  }

  /// The arrays have an item for each parameter.
  ArgumentPacker(const void** pointers, std::size_t* sizes) : pointers_(pointers), sizes_(sizes) {}

  /// For fields and descriptors. It need not be aligned.
  void use_room(std::byte* room) {
    start_ = free_ =
        room + (alignment - reinterpret_cast<std::uintptr_t>(room) % alignment) % alignment;
  }

  void set_parameter(std::size_t index, const Argument& argument) {
    const bool is_value = argument.kind == Parameter::Kind::value;
    const bool is_local = argument.kind == Parameter::Kind::local;
    pointers_[index] = is_value   ? argument.data
                       : is_local ? nullptr
                                  : static_cast<const void*>(&argument.data);
    sizes_[index] = is_value ? argument.type.size : is_local ? argument.bytes : sizeof(void*);
  }

  /// `index` is the argument's in the flat list. A field must follow its structure.
  void set(std::size_t index, const ArgumentPlace& place, const Argument& argument);
  void set_descriptor(std::size_t index, const ArgumentPlace& place, Descriptors& descriptors,
                      const DescriptorShape& shape, const void* address, void* stream);

  /// Writes a number or a buffer's address into a structure.
  static void write_field(std::byte* structure, const ArgumentPlace& place,
                          const Argument& argument);

 private:
  static constexpr std::size_t aligned(std::size_t size) {
    return (size + alignment - 1) / alignment * alignment;
  }

  /// Where a parameter now lies in the room.
  std::byte* take_room(std::size_t parameter, std::size_t size);
  std::byte* changeable(std::size_t parameter);

  const void** pointers_;
  std::size_t* sizes_;
  std::byte* start_ = nullptr;
  std::byte* free_ = nullptr;
};

}  // namespace ktune::detail
