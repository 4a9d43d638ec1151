#pragma once

#include <cstddef>
#include <ktune/function.hpp>
#include <vector>

#include "compile/argument_options.hpp"

namespace ktune::detail {

/// A flat list of arguments that owns its values. It can be moved, and not copied.
struct FlatArguments {
  FlatArguments() = default;
  FlatArguments(FlatArguments&&) = default;
  FlatArguments& operator=(FlatArguments&&) = default;

  std::vector<Argument> list;
  std::vector<std::byte> room;
};

inline std::span<const Field> fields_in(const Argument& argument) {
  return {static_cast<const Field*>(argument.data), argument.bytes};
}

/// Turns a kernel's arguments into a flat list, with an item for each of its flat parameters.
/// Structures that are given by field are checked and put together. A descriptor's item is the
/// buffer that it is to describe, null if that is another argument, or a value if the caller has
/// made it. Thread-safe.
class ArgumentTrees {
 public:
  /// All three must outlive it. Without a device, buffers are not checked to be on that.
  ArgumentTrees(const Definition& definition, const Signature& signature, const Device* device);

  const Definition& definition() const { return definition_; }
  const Signature& signature() const { return signature_; }
  const std::vector<FlatParameter>& parameters() const { return parameters_; }
  /// Whether the arguments are their own flat list.
  bool is_flat() const { return is_flat_; }
  std::size_t room_bytes() const { return room_bytes_; }

  /// There is an argument for each parameter. The list refers to them and to `room`. Allocates
  /// nothing.
  void flatten(Arguments given, Argument* flat, std::byte* room) const;

  /// Zeros and null pointers.
  FlatArguments blank() const;
  /// Checks and copies an argument for the flat parameter `index`.
  void set(FlatArguments& arguments, std::size_t index, const Argument& given) const;
  /// To be called when all are set.
  void complete(FlatArguments& arguments) const { connect_descriptors(arguments.list.data()); }
  /// All three.
  FlatArguments copy(Arguments given) const;

 private:
  class Assembly;

  /// Makes the parameter a value in the room, all zeros.
  std::byte* clear(std::size_t parameter, Argument* flat, std::byte* room) const;
  /// Sets the fields that lie within these bytes of a structure from what that holds.
  void spread(std::size_t parameter, std::uint32_t begin, std::uint32_t end, Argument* flat) const;
  void connect_descriptors(Argument* flat) const;

  const Definition& definition_;
  const Signature& signature_;
  const Device* device_;
  std::vector<FlatParameter> parameters_;
  // For each parameter:
  std::vector<std::vector<std::size_t>> fields_;
  std::vector<std::size_t> places_in_room_;
  /// Those with a recipe, and whether that follows the configuration.
  std::vector<std::pair<std::size_t, bool>> descriptors_;
  std::size_t room_bytes_ = 0;
  bool is_flat_ = true;
};

}  // namespace ktune::detail
