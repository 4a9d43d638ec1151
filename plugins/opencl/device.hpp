#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "plugins/opencl/api.hpp"

namespace ktune::plugin::opencl {

/// The drivers that need special handling.
enum class Driver : std::uint8_t { other, pocl_cpu, oclgrind, nvidia };

/// What is known of a device without a context.
struct Device {
  Device(cl_platform_id its_platform, cl_device_id its_id);

  /// Points into this object.
  ktune_device_info info(const char** target_list) const;
  /// As ktune_target_info has them.
  std::string compiler() const;
  std::string predefines() const;

  /// To be held around calls to the driver. It locks only for one that is not thread-safe.
  std::unique_lock<std::recursive_mutex> serialize() const;

  template <class T>
  T get(cl_device_info key) const {
    return query<T>(api().clGetDeviceInfo, id, key);
  }
  std::string text(cl_device_info key) const { return query_text(api().clGetDeviceInfo, id, key); }
  bool has_extension(std::string_view extension) const;

  cl_platform_id platform;
  cl_device_id id;
  Driver driver = Driver::other;
  std::string name;
  std::string vendor;
  std::string driver_name;
  std::string pci_address;
  std::string target;
  std::string extensions;
  std::string platform_name;
  ktune_device_info limits = sized<ktune_device_info>();  ///< Its pointers are null.
};

}  // namespace ktune::plugin::opencl
