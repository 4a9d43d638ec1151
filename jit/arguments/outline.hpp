#pragma once

// Between the arguments of launches and those of captures and jobs.

#include <ktune/function.hpp>
#include <span>
#include <vector>

#include "jit/arguments/argument_trees.hpp"
#include "tuner/job/job.hpp"

namespace ktune::detail {

/// While a step is tuned, its workspaces have addresses that no memory can have.
inline constexpr std::uintptr_t first_made_up_address = std::uintptr_t{1} << 62U;
inline constexpr unsigned made_up_length_bits = 44;

inline void* made_up_address(std::size_t buffer) {
  return reinterpret_cast<void*>(first_made_up_address + (buffer << made_up_length_bits));
}
inline bool is_made_up(std::uintptr_t address) {
  return address >> 61U == first_made_up_address >> 61U;
}

/// What a workspace holds at the start of a trial. As a real number, it is NaN.
inline constexpr char workspace_byte = '\xFF';

/// The names, the values and the lengths. No buffer has a storage yet, and the structures hold none
/// of the application's addresses.
std::vector<CapturedArgument> outline_arguments(const ArgumentTrees& trees, Arguments flat);

/// For a pointer that cannot be followed, and that the kernel does not go through: makes it a value
/// that is still not null, and leads to nothing of the application's.
void lead_nowhere(CapturedArgument& pointer, std::uintptr_t address);

/// It says which device it was taken on, and nothing else yet.
Capture blank_capture(const Device& device);

/// A job's storages in a device's memory, with the pointers between them.
class LoadedStorages {
 public:
  LoadedStorages(const Device& device, std::vector<std::string> storages,
                 std::span<const Links> links);

  /// What a variable holds, with its pointers.
  std::string variable(const std::string& name, std::string contents) const;
  /// A value or a buffer.
  Argument argument(const CapturedArgument& captured) const;
  /// `bound` starts with an item for each flat parameter.
  FlatArguments arguments(const ArgumentTrees& trees, std::span<const BoundArgument> bound) const;

 private:
  std::vector<Memory> memory_;
  mutable std::vector<Memory> parts_;
  std::vector<void*> addresses_;
  std::span<const Links> links_;
};

}  // namespace ktune::detail
