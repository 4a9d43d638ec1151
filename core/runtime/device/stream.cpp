#include <fmt/core.h>

#include <chrono>
#include <ktune/device.hpp>

#include "base/access.hpp"
#include "core/runtime/device/context.hpp"

namespace ktune {
namespace detail {

/// The plugin's event, or for a plugin without events the time at which the stream was empty.
class EventState {
 public:
  explicit EventState(const Stream& stream) : device(stream.device()) {
    const ktune_plugin& plugin = state().plugin();
    if (plugin.record_event == nullptr) {
      stream.synchronize();
      time = std::chrono::steady_clock::now();
      return;
    }
    const HeldContext context(state());
    ktune_event event = nullptr;
    check(plugin.record_event(context.get(), stream.native(), &event), device.id());
    handle = own_handle(device, event, plugin.release_event);
  }

  DeviceState& state() const { return *Access::state(device); }

  bool happened(bool wait) const {
    std::int32_t result = 1;
    if (handle) {
      check(state().plugin().query_event(state().context(), handle.get(), wait ? 1 : 0, &result),
            device.id());
    }
    return result != 0;
  }

  Device device;
  std::shared_ptr<void> handle;
  std::chrono::steady_clock::time_point time;
};

}  // namespace detail

using namespace detail;

Stream::Stream(const Device& device) : device_(device) {
  DeviceState& state = *Access::state(device);
  const HeldContext context(state);
  ktune_stream stream = nullptr;
  check(state.plugin().create_stream(context.get(), &stream), device.id());
  handle_ = own_handle(device, stream, state.plugin().release_stream);
}

Stream::Stream(Device device, void* native)
    : device_(std::move(device)), handle_(std::shared_ptr<void>(), native) {}

void Stream::synchronize() const {
  DeviceState& state = *Access::state(device_);
  check(state.plugin().synchronize(HeldContext(state).get(), native()), device_.id());
}

void Stream::wait(const Event& event) const {
  const EventState& awaited = *Access::state(event);
  if (!awaited.handle || !share_context(awaited.device, device_)) return event.synchronize();
  DeviceState& state = *Access::state(device_);
  check(state.plugin().follow_event(HeldContext(state).get(), native(), event.native()),
        device_.id());
}

Event::Event(const Stream& stream) : state_(std::make_shared<EventState>(stream)) {}

bool Event::done() const { return state_->happened(false); }
void Event::synchronize() const { state_->happened(true); }
void* Event::native() const { return state_->handle.get(); }

double Event::milliseconds_since(const Event& start) const {
  const Device& device = state_->device;
  if (!share_context(start.state_->device, device)) {
    throw InputError(
        fmt::format("events on {} and {} are in different contexts, and share no clock",
                    start.state_->device.id(), device.id()));
  }
  if (!state_->handle)
    return std::chrono::duration<double, std::milli>(state_->time - start.state_->time).count();
  start.synchronize();
  synchronize();
  DeviceState& state = state_->state();
  double milliseconds = 0;
  check(state.plugin().time_between(state.context(), start.native(), native(), &milliseconds),
        device.id());
  return milliseconds;
}

}  // namespace ktune
