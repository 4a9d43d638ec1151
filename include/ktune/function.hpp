#pragma once

#include <array>
#include <cstddef>
#include <ktune/argument.hpp>
#include <ktune/device.hpp>
#include <ktune/export.hpp>
#include <ktune/geometry.hpp>
#include <ktune/signature.hpp>
#include <ktune/tuning.hpp>
#include <ktune/value.hpp>
#include <memory>
#include <span>
#include <string_view>

namespace ktune {

namespace detail {
class FunctionState;
struct PlanState;
struct Access;
}  // namespace detail

using Arguments = std::span<const Argument>;

/// The shape of a launch, and where it goes: `Launch(Range{n}).on(stream).shared(4096)`.
/// Its fields are ktune's own.
struct Launch {
  Range range;
  Grid grid;
  Block block;
  bool explicit_block = false;
  std::array<std::uint8_t, 3> cluster_blocks{};  ///< 0 unless the caller gives them.
  void* stream = nullptr;
  std::size_t shared_bytes = 0;

  /// ktune chooses the configuration.
  Launch(const Range& items) : range(items) {}
  /// The default configuration with this block. Tuning records are ignored.
  Launch(const Grid& blocks, const Block& threads)
      : grid(blocks), block(threads), explicit_block(true) {}

  Launch on(const Stream& queue) const { return on(queue.native()); }
  /// The application's CUstream, hipStream_t or cl_command_queue.
  Launch on(void* native_stream) const {
    Launch launch = *this;
    launch.stream = native_stream;
    return launch;
  }
  /// Dynamic shared memory. The kernel gets more if its manifest's `shared` asks for more.
  Launch shared(std::size_t bytes) const {
    Launch launch = *this;
    launch.shared_bytes = bytes;
    return launch;
  }

  /// The blocks in a cluster, for a kernel that has no `cluster` of its own.
  KTUNE_API Launch cluster(const Grid& blocks) const;
};

/// A launch whose configuration is fixed, for a caller whose buffers or next step depend on it.
/// Later tuning does not change it.
class KTUNE_API Plan {
 public:
  const Grid& grid() const;
  const Block& block() const;
  /// The blocks in a cluster. One, where there are no clusters.
  Grid cluster() const;
  const Values& config() const;
  std::size_t shared_bytes() const;
  /// Whether the configuration came from a tuning record.
  bool tuned() const;
  const Resources& resources() const;
  /// The CUfunction, hipFunction_t or cl_kernel. Null where there is none.
  void* native() const;
  /// The same plan for another stream.
  Plan on(const Stream& queue) const { return on(queue.native()); }
  Plan on(void* native_stream) const {
    Plan plan = *this;
    plan.stream_ = native_stream;
    return plan;
  }

  template <class... Args>
  void launch(const Args&... args) const {
    launch_with(std::array<Argument, sizeof...(Args)>{Argument(args)...});
  }
  /// Launches, waits, and returns the milliseconds between the device's own events.
  template <class... Args>
  double time(const Args&... args) const {
    return time_with(std::array<Argument, sizeof...(Args)>{Argument(args)...});
  }

  void launch_with(Arguments arguments) const;
  double time_with(Arguments arguments) const;

 private:
  friend detail::Access;
  explicit Plan(std::shared_ptr<const detail::PlanState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::PlanState> state_;
  void* stream_ = nullptr;
};

/// A kernel that is ready to run on one device. Thread-safe, and cheap to copy.
class KTUNE_API Function {
 public:
  /// Starts the kernel with the tuned configuration nearest to this size, or else the default.
  /// It may return before the kernel ends. A wrong argument is an InputError that names it.
  template <class... Args>
  void launch(const Launch& shape, const Args&... args) const {
    launch_with(shape, std::array<Argument, sizeof...(Args)>{Argument(args)...});
  }
  template <class... Args>
  void launch(const Grid& grid, const Block& block, const Args&... args) const {
    launch(Launch(grid, block), args...);
  }

  /// Finds and records the fastest configuration that gives the default's results. It works on
  /// copies in another process, so the buffers are untouched.
  template <class... Args>
  TuneResult tune(const Launch& shape, const Args&... args) const {
    return tune(TuneOptions{}, shape, args...);
  }
  template <class... Args>
  TuneResult tune(const TuneOptions& options, const Launch& shape, const Args&... args) const {
    return tune_with(options, shape, std::array<Argument, sizeof...(Args)>{Argument(args)...});
  }

  /// Fixes the configuration that launch() would use. `sizes` gives the kernel's named sizes
  /// that the range does not tell.
  Plan plan(const Launch& shape, const Values& sizes = {}) const;

  /// Sets a __constant__ or __device__ variable, for all the source's kernels and for tuning.
  /// It waits for earlier launches.
  void write_variable(std::string_view name, std::span<const std::byte> bytes) const;
  /// Reads one, as the earlier launches and writes have left it.
  void read_variable(std::string_view name, std::span<std::byte> bytes) const;

  const Signature& signature() const;
  /// Those of the default configuration.
  const Resources& resources() const;
  const Device& device() const;

  void launch_with(const Launch& shape, Arguments arguments) const;
  TuneResult tune_with(const TuneOptions& options, const Launch& shape, Arguments arguments) const;

 private:
  friend detail::Access;
  explicit Function(std::shared_ptr<detail::FunctionState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::FunctionState> state_;
};

}  // namespace ktune
