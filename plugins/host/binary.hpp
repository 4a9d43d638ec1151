#pragma once

#include <ktune/plugin.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::plugin::host {

constexpr std::uint32_t max_block_threads = 1024;
constexpr std::size_t max_shared_bytes = std::size_t{256} << 10;
/// The most stack that one function of a CUDA or HIP source may use, as on a GPU.
constexpr std::size_t max_frame_bytes = std::size_t{512} << 10;

/// What the compiled code says of a kernel.
struct KernelFacts {
  std::int64_t shared_bytes = 0;
  std::int64_t max_threads = max_block_threads;

  ktune_resources resources() const;
};

/// What the plugin hands out as a binary: an ELF shared object, followed by what must be known
/// without loading it, and a checksum. The dynamic loader crashes on a damaged file.
struct Binary {
  std::string_view shared_object;
  std::string target;
  std::vector<KernelFacts> kernels;  ///< In the order of the entries.

  std::string pack() const;
  /// The result refers to `bytes`. Fails as KTUNE_ERROR_INVALID.
  static Binary unpack(std::string_view bytes);
};

/// The name under which a shared object exports a kernel's __ktune::Entry.
std::string entry_symbol(std::size_t index);

}  // namespace ktune::plugin::host
