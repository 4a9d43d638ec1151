#pragma once

#include <chrono>

#include "plugins/common/intercept/launch.hpp"
#include "plugins/cuda/intercept/api.hpp"

namespace ktune::plugin::cuda {

/// The current context, once all its work has ended. No stream of it may be capturing a graph.
class RestingDevice : public intercept::Memory {
 public:
  /// Throws if the work has not ended within `patience`, which is then cut short: a kernel may be
  /// waiting for what the program is kept from doing.
  RestingDevice(const InterceptedDriver& driver, CUcontext context, std::chrono::seconds& patience);
  RestingDevice(const RestingDevice&) = delete;
  RestingDevice& operator=(const RestingDevice&) = delete;
  ~RestingDevice() override { driver_.stream_destroy(stream_); }

  std::optional<intercept::Span> allocation_at(std::uintptr_t address) const override;
  std::string read(const intercept::Span& span) const override;
  std::string model() const;

 private:
  const InterceptedDriver& driver_;
  CUstream stream_ = nullptr;
};

}  // namespace ktune::plugin::cuda
