#pragma once

// What an interceptor knows of a launch, whatever the vendor.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ktune::plugin::intercept {

using Extents = std::array<std::uint32_t, 3>;

struct Geometry {
  Extents grid{};
  Extents block{};
  std::uint32_t shared_bytes = 0;
};

/// Where a parameter lies among a launch's arguments.
struct Slot {
  std::size_t offset = 0;
  std::size_t size = 0;
};

struct Span {
  std::uintptr_t address = 0;
  std::uint64_t bytes = 0;
};

struct Variable {
  std::string name;  ///< As the source has it, with no blanks.
  Span span;
};

/// All that is stored of a launch, but for the contents of memory.
struct Launch {
  std::string backend;
  std::string model;
  Geometry geometry;
  Extents cluster{};  ///< 0 unless the launch itself asks for one.
  bool cooperative = false;
  bool overlap = false;
  std::uint64_t code_bytes = 0;  ///< Of the kernel, or 0 if that is not known.
  std::vector<Slot> slots;
  std::string arguments;
  std::vector<Variable> variables;
};

/// The memory of a device that is at rest.
class Memory {
 public:
  virtual ~Memory() = default;

  virtual std::optional<Span> allocation_at(std::uintptr_t address) const = 0;
  virtual std::string read(const Span& span) const = 0;
};

}  // namespace ktune::plugin::intercept
