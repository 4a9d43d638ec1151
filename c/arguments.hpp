#pragma once

// From the arguments and shapes of <ktune/ktune.h> to the library's.

#include <alloca.h>

#include <array>
#include <memory_resource>

#include "c/host_arrays.hpp"
#include "c/objects.hpp"
#include "c/types.hpp"

namespace ktune::c {

/// The kinds that only ktune.f90 makes.
inline constexpr std::int32_t refused_arg = -1;       ///< `data` is the reason, as text.
inline constexpr std::int32_t device_array_arg = -2;  ///< A view that is an address, and no handle.

/// There is no device within a step's body.
Launch launch_from(const ktune_shape_t* shape, const Device* device);

/// The same, with the usual shape in line.
[[gnu::always_inline]] inline Launch quick_launch_from(const ktune_shape_t* shape,
                                                       const Device* device) {
  const ktune_shape_t& given = need_struct(shape, "shape");
  const auto [x, y, z] = given.extent;
  if (given.block_dimensions != 0 || given.dimensions < 1 || given.dimensions > 3 ||
      (x | y | z) < 0 || given.shared_bytes != 0 ||
      (given.cluster[0] | given.cluster[1] | given.cluster[2]) != 0)
    return launch_from(shape, device);
  Launch launch(Range(x, given.dimensions > 1 ? y : 1, given.dimensions > 2 ? z : 1));
  launch.range.dimensions = given.dimensions;
  launch.stream = native_stream(given.stream, *device);
  return launch;
}

/// Throws a Misuse, whose message goes after the argument's name, unless its kind can be read.
void check_arg(const ktune_arg_t& arg);

/// Converts an argument that needs no knowledge of its parameter, and is right. Else gives false.
[[gnu::always_inline]] inline bool convert_plain(const ktune_arg_t& arg, Argument& to) {
  if (arg.struct_size != sizeof arg) return false;
  if (arg.kind == KTUNE_ARG_BUFFER) {
    const auto* buffer = static_cast<const ktune_buffer_t*>(arg.data);
    if (buffer == nullptr || buffer->sort != Handle::Sort::buffer) return false;
    to = buffer->argument;
    return true;
  }
  if (!is_type(arg.type)) return false;
  to.type = type_from(arg.type);
  to.members = members_of(to.type);
  if (arg.kind == KTUNE_ARG_NUMBER) {
    to.data = &arg.number;
    return to.type.size != 0 && to.type.size <= sizeof arg.number;
  }
  to.data = arg.data;
  if (arg.kind == KTUNE_ARG_VALUE) return arg.data != nullptr && to.type.size != 0;
  if (arg.kind != KTUNE_ARG_VIEW) return false;
  to.kind = Parameter::Kind::buffer;
  to.bytes = Argument::unknown_length;
  if (arg.count == KTUNE_UNKNOWN_COUNT) return true;
  return !__builtin_mul_overflow(arg.count, element_size(arg.type), &to.bytes) &&
         to.bytes <= PTRDIFF_MAX;
}

/// Whether it is an array whose elements may be taken as unsigned. It is known to be right.
inline bool has_any_sign(const ktune_arg_t& arg) {
  if (arg.kind == KTUNE_ARG_NUMBER || arg.kind == KTUNE_ARG_VALUE) return false;
  const ktune_type_t type = arg.kind == KTUNE_ARG_BUFFER
                                ? static_cast<const ktune_buffer_t*>(arg.data)->facts.type
                                : arg.type;
  return (type & KTUNE_ANY_SIGN) != 0;
}

/// The arguments of one call, of any kinds. It allocates only for copies, and for long lists.
class ArgumentList {
 public:
  /// With `no_host_arrays`, one is refused for that reason.
  ArgumentList(const Callee& callee, const ktune_arg_t* args, std::size_t count,
               const char* no_host_arrays = nullptr);

  Arguments list() const { return list_; }
  std::span<const ktune_buffer_t* const> buffers() const { return buffers_; }
  /// After a launch: waits if there are host arrays, and brings their results back.
  void finish(void* stream) const { host_arrays_.finish(stream); }

 private:
  Argument convert_fields(const ktune_arg_t* args, std::size_t count, int depth);
  void convert(const ktune_arg_t& arg, const Wanted& wanted, int depth, Argument& to);
  void convert_array(const ktune_arg_t& arg, const Wanted& wanted, Argument& to);

  const Callee& callee_;
  const char* no_host_arrays_;
  std::array<std::byte, 8192> room_;
  std::pmr::monotonic_buffer_resource arena_{room_.data(), room_.size()};
  // In braces, the pointer would become an Argument.
  std::pmr::vector<Argument> list_ = std::pmr::vector<Argument>(&arena_);
  std::pmr::vector<const ktune_buffer_t*> buffers_{&arena_};
  HostArrays host_arrays_{callee_, &arena_};
  std::size_t index_ = 0;        ///< Of the argument that is being converted.
  const char* field_ = nullptr;  ///< The name of the part of it, if that has one.
};

template <class Start>
[[gnu::noinline]] void launch_with_list(const Callee& callee, const ktune_arg_t* args,
                                        std::size_t count, void* stream, const Start& start) {
  const ArgumentList arguments(callee, args, count);
  start(arguments.list());
  arguments.finish(stream);
}

/// Calls `start` with the converted arguments. The usual ones cost no more than C++'s.
template <class Start>
void launch_with(const Callee& callee, const ktune_arg_t* args, std::size_t count, void* stream,
                 const Start& start) {
  if (args == nullptr || count > 256 || callee.takes_names) [[unlikely]]
    return launch_with_list(callee, args, count, stream, start);
  auto* list = static_cast<Argument*>(alloca(count * sizeof(Argument)));
  for (std::size_t i = 0; i < count; ++i) {
    if (!convert_plain(args[i], *std::construct_at(list + i)) || has_any_sign(args[i])) [[unlikely]]
      return launch_with_list(callee, args, count, stream, start);
  }
  start(Arguments(list, count));
}

}  // namespace ktune::c
