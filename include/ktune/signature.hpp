#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <ktune/export.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace ktune {

// The numbers of these enumerations are stored in caches: never change one.

enum class Language : std::uint8_t { cuda = 1, hip = 2, opencl = 4, c = 8, cxx = 16 };

/// As a manifest spells it.
KTUNE_API std::string_view to_string(Language language);

enum class Scalar : std::uint8_t {
  other = 0,  ///< A structure, a pointer, void, or a type that could not be read.
  boolean = 1,
  int8 = 2,
  uint8 = 3,
  int16 = 4,
  uint16 = 5,
  int32 = 6,
  uint32 = 7,
  int64 = 8,
  uint64 = 9,
  float16 = 10,
  bfloat16 = 11,
  float32 = 12,
  float64 = 13,
  long_double = 14,
};

/// The type of a value, or of a buffer's elements.
struct Type {
  Scalar scalar = Scalar::other;  ///< For a vector such as float4, that of its lanes.
  std::uint32_t size = 0;         ///< In bytes, all lanes together. 0 if void or unknown.

  friend bool operator==(const Type&, const Type&) = default;
};

/// A type in full. Those of a kernel refer to each other by their index in Signature::layouts.
struct Layout {
  enum class Kind : std::uint8_t {
    opaque = 0,  ///< void, a handle, a function, or what is incomplete or could not be read.
    number = 1,  ///< A scalar, or a vector such as float4.
    pointer = 2,
    array = 3,
    structure = 4,
    union_ = 5,
  };
  struct Field {
    std::string name;  ///< Empty for a base class, and for a structure or union without a name.
    std::uint32_t layout = 0;
    std::uint32_t offset = 0;  ///< In bytes. For a bit-field, of the byte with its first bit.
    std::uint32_t bits = 0;    ///< The width of a bit-field, and else 0.
  };

  std::string name;  ///< With no typedef left in it.
  Kind kind = Kind::opaque;
  Type type;
  std::uint32_t alignment = 0;
  std::uint32_t element = 0;  ///< What a pointer points to, or what an array holds.
  std::uint32_t count = 0;    ///< An array's elements, or a number's lanes.
  bool read_only = false;     ///< A pointer to const or __constant elements.
  /// Of a floating type of eight bits or fewer, such as "e4m3". For a descriptor of device memory,
  /// "tensor_map" or "texture".
  std::string format;
  std::vector<Field> fields;
};

/// One parameter of a kernel.
struct Parameter {
  enum class Kind : std::uint8_t {
    value = 0,
    buffer = 1,  ///< A pointer to device memory.
    local = 2,   ///< An OpenCL __local array, of which the caller gives only the size.
    handle = 3,  ///< An OpenCL image, sampler or pipe.
    fields = 4,  ///< Only of an argument: a structure that is given field by field.
  };
  /// What the kernel may do with it. From `steers` on, that is with a number, with any field of a
  /// structure, or with the elements that it reads from a buffer.
  enum Use : std::uint16_t {
    reads = 1,            ///< It reads the buffer's elements, as an atomic update does too.
    writes = 2,           ///< It writes them.
    steers = 4,           ///< An address or the length of a loop depends on it.
    needs_positive = 8,   ///< It reaches a divisor, a loop's step, a root or a logarithm.
    shifts = 16,          ///< It is a number of bits to shift by.
    limits_data = 32,     ///< It is compared with something read from a buffer that steers.
    strides_writes = 64,  ///< It multiplies an index in the address of a write.
    bounds_x = 128,       ///< A guard keeps the index of that axis below something made from it.
    bounds_y = 256,
    bounds_z = 512,
    is_optional = 1024,  ///< The kernel tests whether the buffer is null.
    /// The length of a loop depends on its elements, or they are compared with each other.
    is_ordered = 2048,
    may_be_negative = 4096,  ///< It steers, and the kernel tests its sign or wraps it round.
    is_required = 8192,      ///< Every launch that does anything reaches the buffer.
    unknown_use = reads | writes | steers | needs_positive | shifts | is_ordered,
  };

  std::string name;      ///< Empty if the source gives none.
  std::string spelling;  ///< The type as the source has it: "const real *".
  Kind kind = Kind::value;
  Type type;
  bool read_only = false;    ///< A buffer of const or __constant elements.
  std::uint32_t offset = 0;  ///< Among a GPU's arguments, in bytes.
  std::uint32_t layout = 0;  ///< Of its own type: for a buffer, that is the pointer.
  std::uint16_t uses = unknown_use;
  /// Some address is aligned only if it is a multiple of this, as with a pitch in bytes.
  std::uint16_t multiple = 1;

  /// The same for one number or pointer in a structure that is passed by value.
  struct FieldUse {
    std::uint32_t offset = 0;  ///< From the start of the parameter, in bytes.
    std::uint16_t uses = unknown_use;
    std::uint16_t multiple = 1;
  };
  /// A number that is not listed has the parameter's `uses`, and a pointer has `unknown_use`.
  std::vector<FieldUse> field_uses;
};

/// A __device__, __constant__ or __managed__ variable.
struct DeviceVariable {
  std::string name;  ///< With its namespaces.
  std::uint32_t layout = 0;
  bool is_constant = false;  ///< Kernels cannot write to it.
  bool is_written = true;    ///< This kernel may write to it.
};

/// A place where the source's own host code launches a kernel.
struct SourceLaunch {
  std::string file;
  std::uint32_t line = 0;
  std::string grid;  ///< The expressions between <<< and >>>, as they are written.
  std::string block;
  std::string shared;
  std::array<std::uint32_t, 3> constant_block{};  ///< 0 unless `block` is a constant.
};

/// The blocks for which a kernel is right, as its source shows them. The arrays of four are for x,
/// y, z and the number of threads in all, and have 0 where the source sets no limit.
struct BlockNeeds {
  std::array<std::uint32_t, 4> least{};
  std::array<std::uint32_t, 4> most{};
  std::array<std::uint32_t, 4> multiple{};
  std::array<bool, 3> is_single{};  ///< It cannot tell blocks apart along that axis.
  bool is_square = false;           ///< x and y must be equal.
  std::string doubt;  ///< If the block matters and the source does not show which: the reason.

  friend bool operator==(const BlockNeeds&, const BlockNeeds&) = default;
};

/// What reading the source tells about one kernel.
struct Signature {
  std::string name;  ///< With its namespaces and template arguments: "ns::blur<float>".
  std::string file;
  std::uint32_t line = 0;
  std::vector<Parameter> parameters;
  bool is_template = false;       ///< A template as such. Only its instances can be launched.
  bool is_overloaded = false;     ///< Another kernel has the same name, so it cannot be launched.
  bool cooperates = false;        ///< Its threads use shared memory, barriers or shuffles.
  std::uint32_t max_threads = 0;  ///< From __launch_bounds__. 0 if none.
  std::array<std::uint32_t, 3> required_block{};  ///< From reqd_work_group_size. 0 if none.
  std::array<bool, 3> names_block{};  ///< Whether it depends on block_size_x, _y and _z.
  std::uint32_t dimensions = 1;       ///< The highest dimension whose index it reads.
  /// Of its parameters and variables. Empty for a binary that ktune 0.1 stored, as is all below.
  std::vector<Layout> layouts;
  std::vector<DeviceVariable> variables;  ///< Those that it can reach.
  std::vector<SourceLaunch> launches;
  std::array<std::uint32_t, 3> cluster{};  ///< From __cluster_dims__. 0 if none.
  bool uses_dynamic_shared = false;
  bool reads_grid_size = false;  ///< gridDim, get_global_size or get_num_groups.
  bool syncs_grid = false;
  /// Whether the front end has worked out what follows, and the `uses` of its parameters.
  bool is_analysed = false;
  std::array<bool, 3> reads_index{};  ///< Of its thread or block, along each axis.
  /// Threads beyond the range along that axis would have an effect, so it must not be rounded up.
  std::array<bool, 3> unguarded{};
  /// Where it writes a result depends on how many blocks there are.
  bool writes_per_block = false;
  /// A block needs at least [0] * threads + [1] bytes of dynamic shared memory, or in each __local
  /// argument.
  std::array<std::uint32_t, 2> shared_for_block{};
  BlockNeeds block;
  /// The alignment of the widest type that it casts a pointer to, as for a vector load. 0 if none.
  std::uint32_t widest_access = 0;
  std::array<bool, 3> has_guard{};  ///< Some condition bounds the index in the whole range.
  /// Its loops step by the whole grid along that axis, so fewer blocks do the same work.
  std::array<bool, 3> strides_by_grid{};
  bool tests_cooperation = false;      ///< It asks whether it can wait for its grid.
  bool waits_for_predecessor = false;  ///< It calls cudaGridDependencySynchronize or the like.
};

/// What a compiled kernel needs. -1 wherever the back end cannot tell.
struct Resources {
  std::int64_t registers = -1;     ///< For each thread.
  std::int64_t shared_bytes = -1;  ///< Static, for each block.
  std::int64_t local_bytes = -1;   ///< Stack and spills, for each thread.
  std::int64_t max_threads = -1;   ///< The largest block.
};

}  // namespace ktune
