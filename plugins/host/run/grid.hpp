#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <exception>

#include "plugins/host/kernel/abi.cuh"

namespace ktune::plugin::host {

/// One launch, whose blocks the OS threads share out among themselves.
///
/// Each thread starts on a stretch of its own, the same in every launch, so that it finds its data
/// in its own cache. It then helps with the others', so that one that is late holds nobody up.
class Grid {
 public:
  struct Share {
    std::uint64_t begin, end;
  };

  /// Where one thread has got to.
  struct Seat {
    unsigned stretch = 0, finished = 0;
  };

  Grid(const __ktune::Entry& kernel, void* const* values, __ktune::Extent blocks,
       __ktune::Extent threads, std::size_t dynamic_bytes);

  const __ktune::Entry& entry;
  void* const* const arguments;
  const __ktune::Extent size, block;
  const std::size_t shared_bytes;

  std::uint64_t block_count() const { return std::uint64_t{size.x} * size.y * size.z; }

  void divide_among(unsigned threads);
  Seat seat_of(unsigned thread) const { return {thread % stretch_count_}; }

  /// Some blocks in linear order. None when all are taken, or the launch has failed.
  Share take(Seat& seat);

  /// Keeps the first error.
  void fail(const std::exception_ptr& error) {
    if (!failed_.exchange(true)) error_ = error;
  }
  /// For when all threads have finished.
  void throw_if_failed() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  struct alignas(64) Stretch {
    std::uint64_t next, end;  ///< Threads change `next` atomically.
  };

  std::uint64_t share_ = 1;
  unsigned stretch_count_ = 1;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
  std::array<Stretch, 128> stretches_;
};

}  // namespace ktune::plugin::host
