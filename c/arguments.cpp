#include "c/arguments.hpp"

namespace ktune::c {
namespace {

constexpr std::size_t most_arguments = 65536;
constexpr int deepest_field = 32;

template <class Extent>
Extent extent_from(const std::int64_t (&axes)[3], std::int32_t dimensions) {
  if (dimensions == 1) return Extent(axes[0]);
  if (dimensions == 2) return Extent(axes[0], axes[1]);
  if (dimensions == 3) return Extent(axes[0], axes[1], axes[2]);
  refuse("shape", "must be integers in one to three dimensions");
}

/// Makes signed elements unsigned, if that is what the parameter has. So is a half to the host.
void take_sign(const Type& wanted, Type& given) {
  const auto twin = static_cast<Scalar>(static_cast<int>(given.scalar) + 1);
  const bool is_half = wanted.scalar == Scalar::float16 || wanted.scalar == Scalar::bfloat16;
  if (given.scalar <= Scalar::int64 && static_cast<int>(given.scalar) % 2 == 0 &&
      given.scalar != Scalar::other && twin == (is_half ? Scalar::uint16 : wanted.scalar))
    given.scalar = twin;
}

}  // namespace

Launch launch_from(const ktune_shape_t* shape, const Device* device) {
  const ktune_shape_t& given = need_struct(shape, "shape");
  Launch launch = given.block_dimensions == 0
                      ? Launch(extent_from<Range>(given.extent, given.dimensions))
                      : Launch(extent_from<Grid>(given.extent, given.dimensions),
                               extent_from<Block>(given.block, given.block_dimensions));
  if (given.shared_bytes > PTRDIFF_MAX) refuse("shape", "has a negative amount of shared memory");
  launch.shared_bytes = given.shared_bytes;
  if (given.stream != nullptr) {
    if (device == nullptr) refuse("shape", "has a stream; give that to the step");
    launch.stream = native_stream(given.stream, *device);
  }
  const auto [x, y, z] = given.cluster;
  if ((x | y | z) == 0) return launch;
  return launch.cluster(Grid(x == 0 ? 1 : x, y == 0 ? 1 : y, z == 0 ? 1 : z));
}

void check_arg(const ktune_arg_t& arg) {
  if (arg.struct_size != sizeof arg)
    throw Misuse("has the struct_size " + std::to_string(arg.struct_size) +
                 "; make it with ktune_int, ktune_buffer or the like");
  if (arg.kind == refused_arg && arg.data != nullptr)
    throw Misuse(static_cast<const char*>(arg.data));
  if (!is_type(arg.type))
    throw Misuse("has the type " + std::to_string(arg.type) + ", which is no ktune_type_t");
}

ArgumentList::ArgumentList(const Callee& callee, const ktune_arg_t* args, std::size_t count,
                           const char* no_host_arrays)
    : callee_(callee), no_host_arrays_(no_host_arrays) {
  if (count > most_arguments) refuse("count", "is more than any kernel takes");
  if (count != 0) need(args, "args");
  try {
    if (callee.takes_names) {
      list_.push_back(convert_fields(args, count, 0));
    } else {
      list_.resize(count);
      for (; index_ < count; ++index_)
        convert(args[index_], callee.wanted(index_, nullptr), 0, list_[index_]);
    }
  } catch (const Misuse& fault) {
    const std::string field = field_ == nullptr ? "" : std::string(" in \"") + field_ + '"';
    throw Misuse(callee.label(index_) + field + ' ' + fault.what());
  }
  host_arrays_.place();
}

Argument ArgumentList::convert_fields(const ktune_arg_t* args, std::size_t count, int depth) {
  if (count != 0 && args == nullptr) throw Misuse("has fields at a null pointer");
  if (count > most_arguments || depth > deepest_field) throw Misuse("has too many fields");
  Field* const fields = std::pmr::polymorphic_allocator<Field>(&arena_).allocate(count);
  const char* const outer = field_;
  for (std::size_t i = 0; i < count; ++i) {
    if (depth == 0) index_ = i;
    check_arg(args[i]);
    field_ = args[i].name;
    if (depth == 0 && field_ == nullptr)
      throw Misuse("has no name, and a manifest's step takes its arguments by name");
    Field& field = *std::construct_at(fields + i, Field{field_ == nullptr ? "" : field_, {}});
    convert(args[i], depth == 0 ? callee_.wanted(i, field_) : callee_.unknown, depth, field.value);
    field_ = outer;
  }
  return std::span<const Field>(fields, count);
}

void ArgumentList::convert_array(const ktune_arg_t& arg, const Wanted& wanted, Argument& to) {
  const Section section(arg);
  if (wanted.is_value && wanted.type.size == section.bytes() && wanted.type.size != 0 &&
      (wanted.type.scalar == to.type.scalar ||
       (wanted.type.scalar == Scalar::other && to.type.size == 1))) {
    // An array stands for a vector such as float4, or holds a structure's bytes.
    auto* lanes = static_cast<std::byte*>(arena_.allocate(section.bytes()));
    section.gather(lanes);
    to.data = lanes;
    to.type = wanted.type;
    return;
  }
  if (no_host_arrays_ != nullptr) throw Misuse(std::string("is a host array, ") + no_host_arrays_);
  host_arrays_.add(section, wanted, index_, to);
}

void ArgumentList::convert(const ktune_arg_t& arg, const Wanted& wanted, int depth, Argument& to) {
  check_arg(arg);
  ktune_arg_t view = arg;
  view.kind = KTUNE_ARG_VIEW;
  if (convert_plain(arg.kind == device_array_arg ? view : arg, to)) {
    if (arg.kind == device_array_arg && callee_.space == Callee::Space::handles)
      throw Misuse("is an address, and " + callee_.device->id() + " takes only its own buffers");
    if (has_any_sign(arg)) take_sign(wanted.type, to.type);
    if (arg.kind == KTUNE_ARG_BUFFER)
      buffers_.push_back(static_cast<const ktune_buffer_t*>(arg.data));
    return;
  }
  switch (arg.kind) {
    case KTUNE_ARG_HOST:
    case KTUNE_ARG_SECTION:
      to.data = nullptr;
      if (has_any_sign(arg)) take_sign(wanted.type, to.type);
      return convert_array(arg, wanted, to);
    case KTUNE_ARG_FIELDS:
      to = convert_fields(static_cast<const ktune_arg_t*>(arg.data), arg.count, depth + 1);
      return;
    case KTUNE_ARG_LOCAL:
      to = Local{bytes_of(arg.type, arg.count, "count")};
      return;
    case KTUNE_ARG_BUFFER:
      throw Misuse("is to be a buffer, but " +
                   fault_of(static_cast<const Handle*>(arg.data), Handle::Sort::buffer));
    case KTUNE_ARG_NUMBER:
    case KTUNE_ARG_VALUE:
      throw Misuse("is a value that is null, or whose type has a wrong size");
    case KTUNE_ARG_VIEW:
    case device_array_arg:
      throw Misuse("has a length that is negative, or beyond any memory");
    default:
      throw Misuse("has the kind " + std::to_string(arg.kind) + ", which is no KTUNE_ARG_*");
  }
}

}  // namespace ktune::c
