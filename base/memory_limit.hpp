#pragma once

#include <cstdint>
#include <optional>

namespace ktune::detail {

/// The most bytes that a file of data may have: half of the machine's memory, or of the process's
/// limit if that is less. Whatever reads one also makes a copy.
std::uint64_t largest_data_file();

/// While this lives, the process can take only 4 GiB more than it has. It is for workers, around
/// reading a source, since a short one can expand without bound.
class MemoryAllowance {
 public:
  MemoryAllowance();
  MemoryAllowance(const MemoryAllowance&) = delete;
  MemoryAllowance& operator=(const MemoryAllowance&) = delete;
  ~MemoryAllowance();

 private:
  std::optional<std::uint64_t> earlier_;  ///< The limit that it lowered.
};

}  // namespace ktune::detail
