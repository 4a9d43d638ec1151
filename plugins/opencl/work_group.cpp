#include "plugins/opencl/work_group.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace ktune::plugin::opencl {
namespace {

/// A queue whose launches wait for an event that never happens. Cancelling them instead would let
/// the driver give up the whole context, so neither the queue nor the event is ever released.
struct Siding {
  Siding(cl_context context, const Device& device) {
    cl_int status = CL_SUCCESS;
    queue = api().clCreateCommandQueue(context, device.id, 0, &status);
    check(status, "create a command queue");
    never = api().clCreateUserEvent(context, &status);
    check(status, "create an event");
  }

  cl_command_queue queue;
  cl_event never;
};

/// Drivers crash on a null one of these, and cannot be asked for a parameter's type.
bool may_take_handles(const Sources& sources) {
  const auto mentions = [](const std::string& text) {
    return std::ranges::any_of(
        std::array{"image1d_", "image2d_", "image3d_", "sampler_t", "queue_t", "pipe "},
        [&](const char* type) { return text.find(type) != std::string::npos; });
  };
  return !sources.include_folders.empty() || mentions(sources.main) ||
         std::ranges::any_of(sources.headers,
                             [&](const auto& file) { return mentions(file.second); });
}

/// Gives each parameter whatever it takes: a null buffer, a small __local array, or zeros.
bool set_dummy_arguments(cl_kernel kernel) {
  static constexpr std::array<char, 1024> zeros{};
  const auto count = query<cl_uint>(api().clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
  for (cl_uint i = 0; i < count; ++i) {
    const auto takes = [&](std::size_t size, const void* value) {
      return api().clSetKernelArg(kernel, i, size, value) == CL_SUCCESS;
    };
    bool is_set = takes(sizeof(void*), zeros.data()) || takes(sizeof(cl_int), nullptr);
    for (std::size_t size = 1; !is_set && size <= zeros.size(); ++size)
      is_set = takes(size, zeros.data());
    if (!is_set) return false;
  }
  return true;
}

}  // namespace

std::optional<std::uint32_t> real_max_threads(cl_context context, const Device& device,
                                              cl_kernel kernel, const Sources& sources) {
  // NVIDIA's limit follows from the registers, and the simulator runs all that it has queued.
  if (device.driver == Driver::nvidia || device.driver == Driver::oclgrind) return std::nullopt;
  const auto getter = api().clGetKernelWorkGroupInfo;
  const auto required = query<std::array<std::size_t, 3>>(getter, kernel, device.id,
                                                          CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  if (required[0] > 0 || may_take_handles(sources) || !set_dummy_arguments(kernel))
    return std::nullopt;

  static auto* sidings = new std::map<cl_context, Siding>;
  const Siding& siding = sidings->try_emplace(context, context, device).first->second;
  const auto refuses = [&](std::size_t threads) {
    const cl_int status = api().clEnqueueNDRangeKernel(siding.queue, kernel, 1, nullptr, &threads,
                                                       &threads, 1, &siding.never, nullptr);
    return status == CL_INVALID_WORK_GROUP_SIZE || status == CL_INVALID_WORK_ITEM_SIZE ||
           status == CL_OUT_OF_RESOURCES;
  };
  std::size_t refused = std::min<std::size_t>(
      query<std::size_t>(getter, kernel, device.id, CL_KERNEL_WORK_GROUP_SIZE),
      device.limits.max_block[0]);
  // A driver that refuses even one thread objects to something else.
  if (!refuses(refused) || refuses(1)) return std::nullopt;
  std::size_t accepted = 1;
  while (refused - accepted > 1) {
    const std::size_t middle = (accepted + refused) / 2;
    (refuses(middle) ? refused : accepted) = middle;
  }
  return static_cast<std::uint32_t>(accepted);
}

}  // namespace ktune::plugin::opencl
