#pragma once

#include <string>
#include <string_view>

#include "plugins/opencl/binary.hpp"
#include "plugins/opencl/device.hpp"

namespace ktune::plugin::opencl {

/// An identifier that no build has held before, with which to miss a driver's own cache.
std::string unique_word();

Owned<cl_context> create_context(const Device& device);

/// A built cl_program for one device.
class Program {
 public:
  /// The headers must be in the current folder. Fails as KTUNE_ERROR_COMPILE, with the log.
  static Program from_source(cl_context context, const Device& device, const Sources& sources,
                             const std::string& options);
  static Program from_code(cl_context context, const Device& device, std::string_view code,
                           const std::string& options);

  std::string log() const;
  /// The driver's binary. A driver may finish compiling only now.
  std::string code() const;
  /// Null if there is no such kernel.
  Owned<cl_kernel> create_kernel(const char* name) const;

 private:
  Program(cl_program program, const Device& device) : program_(program), device_(&device) {}
  cl_int build(const std::string& options) const;

  Owned<cl_program> program_;
  const Device* device_;
};

/// Ask before setting arguments: drivers count __local arguments as shared memory too.
ktune_resources resources_of(cl_kernel kernel, const Device& device, const Binary& binary);

}  // namespace ktune::plugin::opencl
