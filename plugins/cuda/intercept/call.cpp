#include "plugins/cuda/intercept/call.hpp"

#include <algorithm>
#include <cstring>
#include <span>

namespace ktune::plugin::cuda {
namespace {

template <class Shape>
void take_shape(const Shape& shape, LaunchCall& call) {
  call.geometry = {{shape.gridDimX, shape.gridDimY, shape.gridDimZ},
                   {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
                   shape.sharedMemBytes};
  call.stream = shape.hStream;
}

template <class Arguments>
const Arguments& take_kernel(const void* arguments, LaunchCall& call) {
  const auto& given = *static_cast<const Arguments*>(arguments);
  call.function = given.f;
  call.parameters = given.kernelParams;
  if constexpr (requires { given.extra; }) call.extra = given.extra;
  return given;
}

}  // namespace

LaunchCall::LaunchCall(CUpti_CallbackId id, const void* arguments) {
  // Each is followed by its twin for a default stream of the thread's own, with the same arguments.
  const auto place = std::ranges::find(launch_calls, id) - launch_calls;
  if (place / 2 == 0) {
    take_shape(take_kernel<cuLaunchKernel_params>(arguments, *this), *this);
  } else if (place / 2 == 1) {
    config = take_kernel<cuLaunchKernelEx_params>(arguments, *this).config;
    if (config != nullptr) take_shape(*config, *this);
  } else {
    take_shape(take_kernel<cuLaunchCooperativeKernel_params>(arguments, *this), *this);
    is_cooperative = true;
  }
  if (place % 2 == 1 && stream == nullptr) stream = CU_STREAM_PER_THREAD;
}

void LaunchCall::pack(const std::vector<intercept::Slot>& slots, std::string& bytes) const {
  bytes.assign(slots.empty() ? 0 : slots.back().offset + slots.back().size, '\0');
  for (std::size_t i = 0; parameters != nullptr && i < slots.size(); ++i) {
    if (parameters[i] != nullptr)
      std::memcpy(&bytes[slots[i].offset], parameters[i], slots[i].size);
  }
  const void* buffer = nullptr;
  std::size_t size = 0;
  for (void** entry = extra; entry != nullptr && *entry != CU_LAUNCH_PARAM_END; entry += 2) {
    if (*entry == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = entry[1];
    if (*entry == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const std::size_t*>(entry[1]);
  }
  if (buffer != nullptr) std::memcpy(bytes.data(), buffer, std::min(size, bytes.size()));
}

void LaunchCall::add_modes(intercept::Launch& launch) const {
  launch.cooperative = is_cooperative;
  if (config == nullptr) return;
  for (const auto& attribute : std::span(config->attrs, config->numAttrs)) {
    const CUlaunchAttributeValue& value = attribute.value;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      launch.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      launch.cooperative = value.cooperative != 0;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
      launch.overlap = value.programmaticStreamSerializationAllowed != 0;
  }
}

}  // namespace ktune::plugin::cuda
