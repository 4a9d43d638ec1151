#pragma once

#include <atomic>
#include <cstdint>
#include <exception>

#include "plugins/host/kernel/abi.cuh"

namespace ktune::plugin::host {

/// One launch, whose blocks the OS threads share out among themselves.
class Grid {
 public:
  struct Share {
    std::uint64_t begin, end;
  };

  Grid(const __ktune::Entry& kernel, void* const* values, __ktune::Extent blocks,
       __ktune::Extent threads)
      : entry(kernel), arguments(values), size(blocks), block(threads) {}

  const __ktune::Entry& entry;
  void* const* const arguments;
  const __ktune::Extent size, block;

  std::uint64_t block_count() const { return std::uint64_t{size.x} * size.y * size.z; }

  /// Several shares for each thread, so that one that starts late or is slow holds nobody up.
  void divide_among(unsigned threads) { share_ = block_count() / (threads * 16) + 1; }

  /// The next blocks in linear order. None when all are taken, or the launch has failed.
  Share take() {
    const std::uint64_t count = block_count();
    const std::uint64_t begin = next_.fetch_add(share_, std::memory_order_relaxed);
    if (begin >= count || failed_.load(std::memory_order_relaxed)) return {0, 0};
    return {begin, count - begin < share_ ? count : begin + share_};
  }

  /// Keeps the first error.
  void fail(const std::exception_ptr& error) {
    if (!failed_.exchange(true)) error_ = error;
  }
  /// For when all threads have finished.
  void throw_if_failed() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::uint64_t share_ = 1;
  std::atomic<std::uint64_t> next_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

}  // namespace ktune::plugin::host
