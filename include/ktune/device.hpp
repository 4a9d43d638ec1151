#pragma once

#include <array>
#include <cstdint>
#include <ktune/export.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ktune {

namespace detail {
class DeviceState;
struct Access;
}  // namespace detail

/// What a launch may ask of a device. The defaults stand in where there is only a target.
struct Limits {
  std::uint32_t max_threads = 1024;  ///< In a block.
  std::array<std::uint32_t, 3> max_block{1024, 1024, 1024};
  std::array<std::uint64_t, 3> max_grid{UINT64_MAX, UINT64_MAX, UINT64_MAX};
  std::array<std::uint64_t, 3> max_items{UINT64_MAX, UINT64_MAX, UINT64_MAX};
  std::uint64_t max_shared_bytes = UINT64_MAX;
  bool has_cache_config = false;
  bool has_carveout = false;
  bool has_register_cap = false;
};

struct DeviceInfo {
  std::string id;       ///< "cuda:0", "hip:0", "opencl:0" or "host".
  std::string backend;  ///< "cuda"
  std::uint32_t index = 0;
  std::string name;  ///< The model, by which tuning records are kept.
  std::string vendor;
  std::string driver;
  std::string type;  ///< "gpu", "cpu" or "other".
  std::string pci_address;
  std::vector<std::string> targets;  ///< Whose binaries it loads, best first: "cuda:sm_90", ...
  std::uint64_t memory_bytes = 0;
  std::uint64_t max_allocation_bytes = 0;
  std::uint32_t compute_units = 0;
  std::uint32_t clock_mhz = 0;
  double gflops = 0;  ///< An estimate of the single-precision peak.
  Limits limits;
  bool compiles_for_each_block = false;  ///< The driver does, at a block size's first launch.
  std::uint64_t cache_bytes = 0;         ///< Of its last level of cache. 0 if unknown.
};

struct PluginInfo {
  std::string name;
  std::string path;
  bool usable = false;  ///< It has at least one device.
  std::string reason;   ///< Why not. Such a plugin may still compile for a named target.
};

struct Survey {
  std::vector<DeviceInfo> devices;
  std::vector<PluginInfo> plugins;
};

/// The vendor's handles behind a device. Null where there is none.
struct Native {
  void* context = nullptr;  ///< CUcontext, cl_context
  void* device = nullptr;   ///< CUdevice or the HIP ordinal as an integer, cl_device_id
  void* stream = nullptr;   ///< CUstream, hipStream_t, cl_command_queue
};

/// A GPU or CPU that runs kernels. Copies refer to the same device and context.
class KTUNE_API Device {
 public:
  /// The device that KTUNE_DEVICE names, or else the fastest of the first back end that has one.
  static Device select();
  /// By id ("opencl:0"), or a back end's fastest ("opencl"). Opens no other back end.
  static Device select(std::string_view selector);
  /// Every device of every back end, all opened in this process.
  static std::vector<Device> all();
  /// The device behind the application's own context or stream, which ktune then works in.
  /// They must outlive the Device and all that is made from it.
  static Device adopt(std::string_view backend, const Native& native);

  const DeviceInfo& info() const;
  const std::string& id() const { return info().id; }
  const std::string& name() const { return info().name; }
  /// The target that kernels are compiled for.
  const std::string& target() const { return info().targets.front(); }
  Native native() const;

  /// Waits for all launches, and throws DeviceError if one faulted.
  void synchronize() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend detail::Access;
  explicit Device(std::shared_ptr<detail::DeviceState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::DeviceState> state_;
};

/// A queue whose launches run in order. Copies refer to the same queue.
class KTUNE_API Stream {
 public:
  /// Creates a stream.
  explicit Stream(const Device& device);
  /// Refers to the application's CUstream, hipStream_t or cl_command_queue, without owning it.
  Stream(Device device, void* native);

  void* native() const { return handle_.get(); }
  void synchronize() const;

 private:
  Device device_;
  std::shared_ptr<void> handle_;
};

}  // namespace ktune
