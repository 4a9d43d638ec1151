#include "plugins/cuda/intercept/resting_device.hpp"

#include <fmt/core.h>

#include <thread>

namespace ktune::plugin::cuda {

RestingDevice::RestingDevice(const InterceptedDriver& driver, CUcontext context,
                             std::chrono::seconds& patience)
    : driver_(driver) {
  using namespace std::chrono_literals;
  constexpr const char* failed = "the program's own work on the device has failed";
  CUevent event = nullptr;
  driver.check(driver.event_create(&event, CU_EVENT_DISABLE_TIMING), failed);
  CUresult result = driver.record_context(context, event);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  if (result == CUDA_SUCCESS) {
    while ((result = driver.event_query(event)) == CUDA_ERROR_NOT_READY &&
           std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(100us);
  }
  driver.event_destroy(event);
  if (result == CUDA_ERROR_NOT_READY)
    throw std::runtime_error(fmt::format("the device's work did not end within {} s",
                                         std::exchange(patience, 1s).count()));
  driver.check(result, failed);
  driver.check(driver.stream_create(&stream_, CU_STREAM_NON_BLOCKING), failed);
}

std::optional<intercept::Span> RestingDevice::allocation_at(std::uintptr_t address) const {
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  if (driver_.address_range(&start, &bytes, address) != CUDA_SUCCESS) return std::nullopt;
  return intercept::Span{start, bytes};
}

std::string RestingDevice::read(const intercept::Span& span) const {
  constexpr const char* failed = "its memory cannot be read";
  // The kernel may be waiting for the host there, and the host would be waiting for the kernel.
  CUmemorytype type = CU_MEMORYTYPE_DEVICE;
  driver_.pointer_attribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, span.address);
  if (type == CU_MEMORYTYPE_HOST)
    throw std::runtime_error(
        "it reaches pinned memory of the host's, for which a copy on the device cannot stand in");
  std::string bytes(span.bytes, '\0');
  driver_.check(driver_.enqueue_copy(reinterpret_cast<CUdeviceptr>(bytes.data()), span.address,
                                     span.bytes, stream_),
                failed);
  driver_.check(driver_.stream_synchronize(stream_), failed);
  return bytes;
}

std::string RestingDevice::model() const {
  CUdevice device = 0;
  std::array<char, 256> name{};
  driver_.context_device(&device);
  driver_.device_name(name.data(), name.size(), device);
  return name.data();
}

}  // namespace ktune::plugin::cuda
