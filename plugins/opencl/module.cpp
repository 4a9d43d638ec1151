#include "plugins/opencl/module.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace ktune::plugin::opencl {
namespace {

Program load(const Context& context, Binary& binary) {
  const Device& device = context.device();
  if (binary.target != device.target) {
    throw Failure(KTUNE_ERROR_INVALID,
                  fmt::format("a binary for {} cannot run on {}", binary.target, device.target));
  }
  return Program::from_code(context.get(), device, std::exchange(binary.code, {}), binary.options);
}

}  // namespace

Function::Function(Context& context, std::string name, Owned<cl_kernel> kernel,
                   const Binary& binary)
    : context_(&context),
      name_(std::move(name)),
      kernel_(std::move(kernel)),
      resources_(resources_of(get(), device(), binary)),
      parameter_count_(query<cl_uint>(api().clGetKernelInfo, get(), CL_KERNEL_NUM_ARGS)) {}

void Function::validate(const ktune_launch& launch) const {
  if (launch.shared_bytes != 0) {
    throw Failure(KTUNE_ERROR_UNSUPPORTED,
                  fmt::format("OpenCL has no dynamic shared memory: give {} a __local parameter, "
                              "and pass its size as that argument",
                              name_));
  }
  if (launch.argument_count != parameter_count_) {
    throw Failure(KTUNE_ERROR_INVALID, fmt::format("{} takes {} arguments, not {}", name_,
                                                   parameter_count_, launch.argument_count));
  }
  // PoCL aborts on too much __local memory, and drops work-groups past 2^32 in all.
  const std::uint64_t most = device().limits.max_shared_bytes;
  std::uint64_t local_bytes = std::max<std::int64_t>(resources_.shared_bytes, 0);
  // NVIDIA's driver runs kernels with larger arrays than it states, and itself refuses the rest.
  if (device().driver == Driver::nvidia) local_bytes = std::min(local_bytes, most);
  for (std::uint32_t i = 0; i < launch.argument_count; ++i) {
    if (launch.arguments[i] == nullptr) local_bytes += std::min(launch.argument_sizes[i], most + 1);
  }
  if (local_bytes > most) {
    throw Failure(KTUNE_ERROR_LAUNCH,
                  fmt::format("{} needs more than the {} bytes of __local memory that {} has",
                              name_, most, device().name));
  }
  if (device().driver == Driver::pocl_cpu &&
      launch.grid[0] * launch.grid[1] > UINT32_MAX / launch.grid[2]) {
    throw Failure(KTUNE_ERROR_LAUNCH, "PoCL runs fewer than 2^32 work-groups in one launch");
  }
}

void Function::enqueue(const ktune_launch& launch, cl_command_queue queue, cl_event* event) {
  validate(launch);
  std::size_t block[3];
  std::size_t items[3];
  for (int axis = 0; axis < 3; ++axis) {
    block[axis] = launch.block[axis];
    items[axis] = launch.grid[axis] * block[axis];
  }
  const Api& cl = api();
  const std::scoped_lock lock(arguments_mutex_);
  for (std::uint32_t i = 0; i < launch.argument_count; ++i) {
    const cl_int status =
        cl.clSetKernelArg(get(), i, launch.argument_sizes[i], launch.arguments[i]);
    if (status != CL_SUCCESS) {
      fail(
          status,
          fmt::format("pass {} bytes as argument {} of {}", launch.argument_sizes[i], i + 1, name_),
          KTUNE_ERROR_INVALID);
    }
  }
  const cl_int status = cl.clEnqueueNDRangeKernel(queue, get(), launch.dimensions, nullptr, items,
                                                  block, 0, nullptr, event);
  if (status != CL_SUCCESS) {
    fail(status, fmt::format("launch {} with a block of {}", name_, fmt::join(block, "x")),
         KTUNE_ERROR_LAUNCH);
  }
}

void Function::launch(const ktune_launch& launch) {
  cl_command_queue queue = context_->queue(launch.stream);
  enqueue(launch, queue, nullptr);
  context_->note_work(queue);
  // A driver may otherwise hold the kernel back until something waits for it.
  check(api().clFlush(queue), "start the kernel", KTUNE_ERROR_FAULT);
}

double Function::time(const ktune_launch& launch, std::uint32_t count) {
  if (count == 0) throw Failure(KTUNE_ERROR_INVALID, "cannot time 0 launches");
  cl_command_queue queue = context_->queue(launch.stream);
  const auto properties =
      query<cl_command_queue_properties>(api().clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  if ((properties & CL_QUEUE_PROFILING_ENABLE) == 0) {
    context_->synchronize(queue);
    queue = context_->spare_queue();
  }
  std::vector<Owned<cl_event>> events(count);
  for (Owned<cl_event>& owner : events) {
    cl_event event = nullptr;
    enqueue(launch, queue, &event);
    owner.reset(event);
  }
  check(api().clFlush(queue), "start the kernel", KTUNE_ERROR_FAULT);
  const std::string action = "finish " + name_;
  context_->wait(events.back().get(), action.c_str());
  double total = 0;
  for (const Owned<cl_event>& event : events) {
    // A driver may mark an earlier command complete only after a later one.
    context_->wait(event.get(), action.c_str());
    total += milliseconds_between(event.get(), CL_PROFILING_COMMAND_START, event.get());
  }
  return total / count;
}

Module::Module(Context& context, Binary binary)
    : context_(&context), binary_(std::move(binary)), program_(load(context, binary_)) {}

Function& Module::function(const std::string& name) {
  const std::scoped_lock lock(functions_mutex_);
  if (const auto found = functions_.find(name); found != functions_.end()) return found->second;
  Owned<cl_kernel> kernel = program_.create_kernel(name.c_str());
  if (!kernel) {
    throw Failure(KTUNE_ERROR_INVALID, fmt::format("the binary has no kernel \"{}\"", name));
  }
  return functions_.try_emplace(name, *context_, name, std::move(kernel), binary_).first->second;
}

}  // namespace ktune::plugin::opencl
