#include "plugins/host/run/stack.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "plugins/common/failure.hpp"

namespace ktune::plugin::host {
namespace {

/// A whole number of pages of any size, and as much as -fstack-clash-protection assumes.
constexpr std::size_t guard_bytes = std::size_t{64} << 10;
constexpr int install_guard = 102;  // MADV_GUARD_INSTALL, from Linux 6.13.

/// On older kernels each guard costs two of the process's 65530 mappings. Many cores with 1024
/// stacks each would use them all, so stacks beyond this number go without.
std::atomic<int> spare_guards = 16384;

}  // namespace

Stack::Stack(std::size_t size) : size_(size + guard_bytes) {
  void* memory = mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) {
    const int error = errno;
    throw Failure(
        KTUNE_ERROR_OUT_OF_MEMORY,
        fmt::format("no room for the stacks of a block's threads: cannot map {} more bytes: {}",
                    size_, std::strerror(error)));
  }
  base_ = static_cast<char*>(memory);
  madvise(base_, size_, MADV_NOHUGEPAGE);
  if (madvise(base_, guard_bytes, install_guard) == 0) return;
  splits_mapping_ = --spare_guards >= 0 && mprotect(base_, guard_bytes, PROT_NONE) == 0;
  if (!splits_mapping_) ++spare_guards;
}

Stack::~Stack() {
  munmap(base_, size_);
  if (splits_mapping_) ++spare_guards;
}

}  // namespace ktune::plugin::host
