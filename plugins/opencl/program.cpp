#include "plugins/opencl/program.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <chrono>

#include "plugins/opencl/nvidia.hpp"

namespace ktune::plugin::opencl {

std::string unique_word() {
  return fmt::format("ktune_{}_{}", getpid(),
                     std::chrono::system_clock::now().time_since_epoch().count());
}

Owned<cl_context> create_context(const Device& device) {
  const cl_context_properties properties[] = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device.platform), 0};
  cl_int status = CL_SUCCESS;
  Owned<cl_context> context(
      api().clCreateContext(properties, 1, &device.id, nullptr, nullptr, &status));
  if (status != CL_SUCCESS) fail(status, "open " + device.name, KTUNE_ERROR_UNAVAILABLE);
  return context;
}

Program Program::from_source(cl_context context, const Device& device, const Sources& sources,
                             const std::string& options) {
  // Some drivers' caches go by the main source alone and would miss a changed header, and a hit in
  // NVIDIA's has no log. A comment that never repeats keeps them out. PoCL's goes by the
  // preprocessed text, so it is right and still serves.
  const std::string source = sources.main + "\n\n// " + unique_word() + "\n";
  const char* text = source.c_str();
  cl_int status = CL_SUCCESS;
  Program program(api().clCreateProgramWithSource(context, 1, &text, nullptr, &status), device);
  check(status, "create a program");
  std::string all_options = sources.include_options();
  if (device.driver == Driver::nvidia) all_options.append(" ").append(nvidia::report_option);
  if (!options.empty()) all_options.append(" ").append(options);
  status = program.build(all_options);
  if (status == CL_SUCCESS) return program;

  const std::string log = sources.relocate(program.log());
  if (status == CL_INVALID_BUILD_OPTIONS) {
    throw Failure(KTUNE_ERROR_COMPILE, fmt::format("{} refuses the options \"{}\"\n{}",
                                                   device.driver_name, options, log));
  }
  // NVIDIA's driver gives other statuses for its assembler's errors, so the log decides.
  if (!log.empty()) throw Failure(KTUNE_ERROR_COMPILE, log);
  fail(status, "compile for " + device.name,
       status == CL_BUILD_PROGRAM_FAILURE ? KTUNE_ERROR_COMPILE : KTUNE_ERROR_UNAVAILABLE);
}

Program Program::from_code(cl_context context, const Device& device, std::string_view code,
                           const std::string& options) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(code.data());
  const std::size_t size = code.size();
  cl_int status = CL_SUCCESS;
  Program program(
      api().clCreateProgramWithBinary(context, 1, &device.id, &size, &bytes, nullptr, &status),
      device);
  if (status == CL_SUCCESS) status = program.build(options);
  if (status != CL_SUCCESS) {
    fail(status, "load the binary with " + device.driver_name, KTUNE_ERROR_INVALID);
  }
  return program;
}

cl_int Program::build(const std::string& options) const {
  return api().clBuildProgram(program_.get(), 1, &device_->id, options.c_str(), nullptr, nullptr);
}

std::string Program::log() const {
  return query_text(api().clGetProgramBuildInfo, program_.get(), device_->id, CL_PROGRAM_BUILD_LOG);
}

std::string Program::code() const {
  std::string code(
      query<std::size_t>(api().clGetProgramInfo, program_.get(), CL_PROGRAM_BINARY_SIZES), '\0');
  if (code.empty())
    throw Failure(KTUNE_ERROR_UNSUPPORTED, device_->driver_name + " gives no binary");
  char* destination = code.data();
  check(api().clGetProgramInfo(program_.get(), CL_PROGRAM_BINARIES, sizeof destination,
                               &destination, nullptr),
        "read the program's binary");
  return code;
}

Owned<cl_kernel> Program::create_kernel(const char* name) const {
  cl_int status = CL_SUCCESS;
  Owned<cl_kernel> kernel(api().clCreateKernel(program_.get(), name, &status));
  if (status != CL_INVALID_KERNEL_NAME) check(status, "create a kernel");
  return kernel;
}

ktune_resources resources_of(cl_kernel kernel, const Device& device, const Binary& binary) {
  const auto getter = api().clGetKernelWorkGroupInfo;
  auto resources = sized<ktune_resources>();
  resources.registers = -1;
  resources.shared_bytes = query<cl_long>(getter, kernel, device.id, CL_KERNEL_LOCAL_MEM_SIZE);
  // PoCL 5 answers 0 whatever the kernel declares.
  if (device.driver == Driver::pocl_cpu && resources.shared_bytes == 0) resources.shared_bytes = -1;
  // PoCL and Oclgrind answer with a constant.
  const bool knows_stack = device.limits.type == KTUNE_DEVICE_GPU;
  resources.local_bytes =
      knows_stack ? query<cl_long>(getter, kernel, device.id, CL_KERNEL_PRIVATE_MEM_SIZE) : -1;
  resources.max_threads = static_cast<std::int64_t>(
      query<std::size_t>(getter, kernel, device.id, CL_KERNEL_WORK_GROUP_SIZE));

  const std::string name = query_text(api().clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  if (const auto tried = binary.max_threads.find(name); tried != binary.max_threads.end())
    resources.max_threads = tried->second;
  const auto registers = binary.registers.find(name);
  if (registers != binary.registers.end() && registers->second > 0) {
    resources.registers = registers->second;
    resources.max_threads = nvidia::max_threads(device, registers->second);
  }
  const auto [x, y, z] = query<std::array<std::size_t, 3>>(getter, kernel, device.id,
                                                           CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  if (x * y * z > 0) resources.max_threads = static_cast<std::int64_t>(x * y * z);
  return resources;
}

}  // namespace ktune::plugin::opencl
