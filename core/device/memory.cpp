#include <fmt/core.h>

#include <ktune/buffer.hpp>
#include <ktune/units.hpp>
#include <utility>

#include "core/base/access.hpp"
#include "core/device/context.hpp"

namespace ktune {

using namespace detail;

namespace {

void check_bounds(const char* verb, std::size_t bytes, std::size_t offset, std::size_t size) {
  if (offset <= size && bytes <= size - offset) return;
  throw InputError(
      fmt::format("cannot {} {} bytes at offset {}: the buffer has {}", verb, bytes, offset, size));
}

}  // namespace

Memory::Memory(Device device, std::size_t count, std::size_t element_size)
    : device_(std::move(device)) {
  const DeviceInfo& info = device_.info();
  const bool overflows = __builtin_mul_overflow(count, element_size, &size_);
  const auto attempt = [&] {
    return fmt::format(
        "cannot allocate {} on {} ({})",
        overflows ? fmt::format("{} x {} bytes", count, element_size) : format_bytes(size_),
        info.id, info.name);
  };
  if (overflows || size_ > info.max_allocation_bytes) {
    throw PluginFailure(
        KTUNE_ERROR_OUT_OF_MEMORY,
        fmt::format("{}: it has {} of memory, and allows {} in one piece", attempt(),
                    format_bytes(info.memory_bytes), format_bytes(info.max_allocation_bytes)));
  }
  if (size_ == 0) return;
  DeviceState& state = *Access::state(device_);
  if (ktune_error* error = state.plugin().allocate(state.context(), size_, &handle_)) {
    raise(error, attempt());
  }
}

// The device is copied, so that what is left behind is an empty buffer that still works.
Memory::Memory(Memory&& other) noexcept
    : device_(other.device_),  // NOLINT(performance-move-constructor-init)
      size_(std::exchange(other.size_, 0)),
      handle_(std::exchange(other.handle_, nullptr)) {}

Memory& Memory::operator=(Memory&& other) noexcept {
  std::swap(device_, other.device_);
  std::swap(size_, other.size_);
  std::swap(handle_, other.handle_);
  return *this;
}

// NOLINTNEXTLINE(bugprone-exception-escape): a live device's context is open, so nothing throws.
Memory::~Memory() {
  DeviceState& state = *Access::state(device_);
  if (handle_ != nullptr && state.alive()) state.plugin().release_memory(state.context(), handle_);
}

void Memory::write(std::span<const std::byte> from, std::size_t offset) {
  check_bounds("write", from.size(), offset, size_);
  if (from.empty()) return;
  DeviceState& state = *Access::state(device_);
  check(state.plugin().write(state.context(), handle_, offset, from.data(), from.size()),
        device_.id());
}

void Memory::read(std::span<std::byte> to, std::size_t offset) const {
  check_bounds("read", to.size(), offset, size_);
  if (to.empty()) return;
  DeviceState& state = *Access::state(device_);
  check(state.plugin().read(state.context(), to.data(), handle_, offset, to.size()), device_.id());
}

}  // namespace ktune
