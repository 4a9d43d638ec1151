#include "plugins/opencl/compiler.hpp"

#include <fmt/format.h>

#include <span>

#include "plugins/common/options.hpp"
#include "plugins/opencl/discovery.hpp"
#include "plugins/opencl/nvidia.hpp"
#include "plugins/opencl/pocl.hpp"
#include "plugins/opencl/program.hpp"
#include "plugins/opencl/work_group.hpp"

namespace ktune::plugin::opencl {
namespace {

/// Kept for the worker's life: a driver sets up its compiler once for each context.
cl_context compiling_context(const Device& device) {
  static auto* contexts = new std::map<cl_device_id, Owned<cl_context>>;
  Owned<cl_context>& context = (*contexts)[device.id];
  if (!context) context = create_context(device);
  return context.get();
}

/// The one string that a driver takes, and splits again by rules of its own.
std::string joined_options(const ktune_compile_request& request) {
  refuse_file_options(request, clang_file_options);
  const std::span options(request.options, request.option_count);
  for (const std::string_view option : options) {
    if (option.find_first_of(" \"'\\") != std::string_view::npos) {
      refuse_option(option, "OpenCL drivers disagree about blanks, quotes and backslashes");
    }
  }
  return fmt::format("{}", fmt::join(options, " "));
}

}  // namespace

Compiled compile(const ktune_compile_request& request) {
  if (request.language != KTUNE_LANGUAGE_OPENCL) {
    throw Failure(KTUNE_ERROR_UNSUPPORTED, "the OpenCL back end compiles only OpenCL C");
  }
  const Device& device = device_for(request.target);
  Binary binary;
  binary.target = device.target;
  binary.options = joined_options(request);
  if (request.fast_math != 0) binary.options += " -cl-fast-relaxed-math";
  if (request.max_registers != 0 && device.driver == Driver::nvidia)
    binary.options += fmt::format(" -cl-nv-maxrregcount={}", request.max_registers);
  const Sources sources = Sources::of(request);
  if (device.driver == Driver::pocl_cpu) binary.sources = sources;

  const auto lock = device.serialize();
  const Program program =
      Program::from_source(compiling_context(device), device, sources, binary.options);
  Compiled compiled;
  compiled.log = sources.relocate(program.log());
  if (device.driver == Driver::nvidia) binary.registers = nvidia::take_registers(compiled.log);
  for (const ktune_entry* entry : std::span(request.entries, request.entry_count)) {
    const Owned<cl_kernel> kernel = program.create_kernel(entry->name);
    if (!kernel) {
      throw Failure(KTUNE_ERROR_COMPILE,
                    fmt::format("the source has no kernel \"{}\"", entry->name));
    }
    // First, for the driver counts the trial's __local arguments as the kernel's own memory.
    compiled.resources.push_back(resources_of(kernel.get(), device, binary));
    if (const auto real =
            real_max_threads(compiling_context(device), device, kernel.get(), sources))
      compiled.resources.back().max_threads = binary.max_threads[entry->name] = *real;
  }
  binary.code = program.code();
  compiled.binary = binary.pack();
  return compiled;
}

std::string specialize(const ktune_specialize_request& request) {
  const Device& device = device_for(request.target);
  Binary binary = Binary::unpack(request.binary, request.binary_size);
  const std::size_t known = binary.blocks.size();
  if (device.driver == Driver::pocl_cpu) {
    for (std::size_t i = 0; i < 3 * request.block_count; i += 3) {
      binary.blocks.insert({request.blocks[i], request.blocks[i + 1], request.blocks[i + 2]});
    }
  }
  if (binary.blocks.size() > known) {
    binary.code = pocl::specialized_code(compiling_context(device), device, binary);
  }
  return binary.pack();
}

}  // namespace ktune::plugin::opencl
