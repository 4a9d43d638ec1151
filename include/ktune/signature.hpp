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

/// One parameter of a kernel.
struct Parameter {
  enum class Kind : std::uint8_t {
    value = 0,
    buffer = 1,  ///< A pointer to device memory.
    local = 2,   ///< An OpenCL __local array, of which the caller gives only the size.
    handle = 3,  ///< An OpenCL image, sampler or pipe.
  };

  std::string name;      ///< Empty if the source gives none.
  std::string spelling;  ///< The type as the source has it: "const real *".
  Kind kind = Kind::value;
  Type type;
  bool read_only = false;  ///< A buffer of const or __constant elements.
};

/// What reading the source tells about one kernel.
struct Signature {
  std::string name;  ///< With its namespaces and template arguments: "ns::blur<float>".
  std::string file;
  std::uint32_t line = 0;
  std::vector<Parameter> parameters;
  bool is_template = false;       ///< A template as such. Only its instances can be launched.
  bool is_overloaded = false;     ///< Another function has the same name, so it cannot be launched.
  bool cooperates = false;        ///< Its threads use shared memory, barriers or shuffles.
  std::uint32_t max_threads = 0;  ///< From __launch_bounds__. 0 if none.
  std::array<std::uint32_t, 3> required_block{};  ///< From reqd_work_group_size. 0 if none.
  std::array<bool, 3> names_block{};  ///< Whether it depends on block_size_x, _y and _z.
  std::uint32_t dimensions = 1;       ///< The highest dimension whose index it reads.
};

/// What a compiled kernel needs. -1 wherever the back end cannot tell.
struct Resources {
  std::int64_t registers = -1;     ///< For each thread.
  std::int64_t shared_bytes = -1;  ///< Static, for each block.
  std::int64_t local_bytes = -1;   ///< Stack and spills, for each thread.
  std::int64_t max_threads = -1;   ///< The largest block.
};

}  // namespace ktune
