#pragma once

#include <ktune/plugin.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace ktune::detail {

/// What the widest OpenCL type needs.
inline constexpr std::uint64_t local_array_alignment = 128;

/// Where OpenCL C is translated, a kernel takes each __local array as an offset into dynamic shared
/// memory. This puts a complete launch in that form, and leaves any other as it is. It writes to
/// the launch's two arrays, which may then point into `offsets`: room for one for each argument.
inline void place_local_arrays(const ktune_plugin& plugin, ktune_launch& launch,
                               std::uint64_t* offsets) {
  if ((plugin.languages & KTUNE_LANGUAGE_OPENCL) != 0) return;
  // Far beyond any device, and too small for a sum to wrap.
  constexpr std::uint64_t too_large = std::uint64_t{1} << 48;
  std::uint64_t end = 0;
  for (std::uint32_t i = 0; i < launch.argument_count; ++i) {
    if (launch.arguments[i] != nullptr) continue;
    offsets[i] = (end + local_array_alignment - 1) / local_array_alignment * local_array_alignment;
    end = offsets[i] + std::min<std::uint64_t>(launch.argument_sizes[i], too_large);
    const_cast<void**>(launch.arguments)[i] = &offsets[i];
    const_cast<std::size_t*>(launch.argument_sizes)[i] = sizeof offsets[i];
  }
  launch.shared_bytes = std::max(launch.shared_bytes, end);
}

}  // namespace ktune::detail
