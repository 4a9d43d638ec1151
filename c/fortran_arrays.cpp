// Copies of Fortran's arrays, which have types and may have gaps. Only ktune.f90 calls these.

#include <algorithm>

#include "c/arguments.hpp"

using namespace ktune;
using namespace ktune::c;

namespace {

/// A scalar or an array that is to be copied.
class Contents {
 public:
  Contents(const ktune_arg_t& arg, const char* name) : arg_(arg), section_(section_of(name)) {}

  Type type() const { return type_from(arg_.type); }
  std::size_t bytes() const { return section_.bytes(); }

  std::span<const std::byte> gather() {
    if (section_.has_gaps()) section_.gather(room().data());
    return room();
  }

  template <class Read>
  void fill(const Read& read) {
    read(room());
    if (section_.has_gaps()) section_.scatter(packed_.data());
  }

 private:
  Section section_of(const char* name) const {
    try {
      check_arg(arg_);
      if (arg_.kind == KTUNE_ARG_VALUE) return Section(ktune_host(arg_.type, arg_.data, 1));
      if (arg_.kind == KTUNE_ARG_HOST || arg_.kind == KTUNE_ARG_SECTION) return Section(arg_);
      throw Misuse("must be a number, a structure or an array");
    } catch (const Misuse& fault) {
      refuse(name, fault.what());
    }
  }

  std::span<std::byte> room() {
    if (section_.has_gaps()) packed_.resize(bytes());
    return {section_.has_gaps() ? packed_.data() : section_.first(), bytes()};
  }

  const ktune_arg_t& arg_;
  Section section_;
  std::vector<std::byte> packed_;
};

/// Integers of one size are alike, since Fortran has no unsigned ones, and so are 16-bit numbers.
bool are_alike(Scalar a, Scalar b) {
  return a == b || a == Scalar::other || b == Scalar::other ||
         (lane_size(a) == lane_size(b) &&
          (lane_size(a) <= 2 || (a <= Scalar::uint64 && b <= Scalar::uint64)));
}

void check_variable(const Signature& signature, std::string_view name, Type given) {
  const auto variable = std::ranges::find(signature.variables, name, &DeviceVariable::name);
  if (variable == signature.variables.end()) return;
  const Layout* layout = &signature.layouts.at(variable->layout);
  while (layout->kind == Layout::Kind::array) layout = &signature.layouts.at(layout->element);
  if (!are_alike(layout->type.scalar, given.scalar))
    refuse(name, "holds " + layout->name + ", and was given another type or kind");
}

/// How gfortran's C descriptor starts.
struct GnuDescriptor {
  struct Axis {
    std::ptrdiff_t lower_bound, extent, stride;
  };
  void* first;
  std::size_t element_bytes;
  int version;
  std::int8_t rank, attribute;
  std::int16_t type;
  Axis axes[KTUNE_MAX_RANK];
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

ktune_error_t* ktune_fortran_create_buffer(const ktune_device_t* device, const ktune_arg_t* array,
                                           ktune_buffer_t** buffer) {
  return guard("ktune_buffer%create", [&] {
    *buffer = nullptr;
    Contents contents(*array, "contents");
    const std::size_t size = element_size(array->type);
    Memory memory(need(device, "device").device, contents.bytes() / size, size);
    memory.write(contents.gather());
    *buffer = make<ktune_buffer_t>(std::move(memory), array->type);
  });
}

ktune_error_t* ktune_fortran_copy_buffer(ktune_buffer_t* buffer, std::int64_t offset,
                                         const ktune_arg_t* array, bool is_read) {
  return guard(is_read ? "ktune_buffer%read" : "ktune_buffer%write", [&] {
    Contents contents(*array, "array");
    const Type own = need(buffer, "buffer").argument.type;
    if (contents.bytes() != 0 && own != contents.type())
      refuse("array", "has another type or kind than the buffer");
    if (offset < 0) refuse("first", "must be an integer of at least 1");
    const std::size_t start = bytes_of(buffer->facts.type, offset, "first");
    if (!is_read) return buffer->memory.write(contents.gather(), start);
    contents.fill([&](std::span<std::byte> to) { buffer->memory.read(to, start); });
  });
}

ktune_error_t* ktune_fortran_copy_variable(const ktune_function_t* function, const char* name,
                                           const ktune_arg_t* value, bool is_read) {
  return guard(is_read ? "ktune_function%read_variable" : "ktune_function%write_variable", [&] {
    Contents contents(*value, "value");
    const Function& own = need(function, "function").function;
    check_variable(own.signature(), name, contents.type());
    if (!is_read) return own.write_variable(name, contents.gather());
    contents.fill([&](std::span<std::byte> to) { own.read_variable(name, to); });
  });
}

/// Fills in `first` and the strides, and gives the size of an element.
std::size_t ktune_fortran_read_gnu_descriptor(const void* array, ktune_section_t* section) {
  const auto* descriptor = static_cast<const GnuDescriptor*>(array);
  section->first = descriptor->first;
  if (descriptor->first == nullptr) return 0;
  for (int axis = 0; axis < descriptor->rank; ++axis)
    section->strides[axis] = descriptor->axes[axis].stride;
  return descriptor->element_bytes;
}
}
#pragma GCC visibility pop
